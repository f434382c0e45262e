// cuBLAS and NVML. Their headers are left out, so a function declares only what it uses.
#include "tests/cuda/mock/card.h"

using onmt::mock::Card;

#define ONMT_MAKES_HANDLE(function) \
  int function(void** handle) {     \
    *handle = &Card::get();         \
    return 0;                       \
  }

#define ONMT_QUEUES_GEMM(function)                  \
  int function() {                                  \
    Card::get().queue(#function, /*is_gemm=*/true); \
    return 0;                                       \
  }

extern "C" {

ONMT_MAKES_HANDLE(cublasCreate_v2)
ONMT_MAKES_HANDLE(cublasLtCreate)
ONMT_MAKES_HANDLE(cublasLtMatmulDescCreate)
ONMT_MAKES_HANDLE(cublasLtMatmulPreferenceCreate)
ONMT_MAKES_HANDLE(cublasLtMatrixLayoutCreate)

ONMT_QUEUES_GEMM(cublasGemmEx)
ONMT_QUEUES_GEMM(cublasGemmStridedBatchedEx)
ONMT_QUEUES_GEMM(cublasLtMatmul)
ONMT_QUEUES_GEMM(cublasSgemmStridedBatched)
ONMT_QUEUES_GEMM(cublasSgemm_v2)

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*,
                                   int* algorithms) {
  *algorithms = 1;
  return 0;
}

int nvmlInit_v2() {
  constexpr int kDriverNotLoaded = 9;
  return Card::get().has_quirk("no-nvml") ? kDriverNotLoaded : 0;
}

int nvmlDeviceGetComputeRunningProcesses(void*, unsigned* processes) {
  *processes = 0;
  return 0;
}

int nvmlSystemGetCudaDriverVersion_v2(int* version) { return cudaDriverGetVersion(version); }

}  // extern "C"
