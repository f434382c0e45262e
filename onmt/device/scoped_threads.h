#pragma once

namespace onmt {

// Sets how many threads share the operators that this thread calls, for a scope. Unlike
// at::set_num_threads, it leaves the process's other threads as they are.
class ScopedThreads {
 public:
  explicit ScopedThreads(int threads);
  ~ScopedThreads();
  ScopedThreads(const ScopedThreads&) = delete;
  ScopedThreads& operator=(const ScopedThreads&) = delete;

 private:
  int openmp_threads_;
  int mkl_threads_ = 0;
};

}  // namespace onmt
