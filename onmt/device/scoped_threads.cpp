#include "onmt/device/scoped_threads.h"

#include <ATen/Parallel.h>
#include <omp.h>

// MKL keeps a count of its own, and shares out even a few sines. Null if LibTorch has no MKL.
extern "C" [[gnu::weak]] int MKL_Set_Num_Threads_Local(int threads);

namespace onmt {

// LibTorch gives a thread its count when it is first asked for it, so the asking must come first.
ScopedThreads::ScopedThreads(int threads) : openmp_threads_(at::get_num_threads()) {
  omp_set_num_threads(threads);
  if (MKL_Set_Num_Threads_Local != nullptr) mkl_threads_ = MKL_Set_Num_Threads_Local(threads);
}

ScopedThreads::~ScopedThreads() {
  omp_set_num_threads(openmp_threads_);
  if (MKL_Set_Num_Threads_Local != nullptr) MKL_Set_Num_Threads_Local(mkl_threads_);
}

}  // namespace onmt
