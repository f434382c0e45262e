#pragma once

namespace onmt {

// While it lives, this thread does its operators alone. Unlike at::set_num_threads, it leaves the
// process's other threads as they are.
class OneThread {
 public:
  OneThread();
  ~OneThread();
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;

 private:
  int openmp_threads_;
  int mkl_threads_ = 0;
};

}  // namespace onmt
