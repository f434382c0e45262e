#pragma once

#include <functional>
#include <string>
#include <vector>

// Times work on the current GPU.
namespace onmt::bench {

// From the first launch to the end of the last kernel. The median of several runs, after a warm-up.
double milliseconds_of(const std::function<void()>& work);

struct KernelTime {
  std::string name;  // One of ours, or an operator of LibTorch. A GEMM's has its operands' sizes.
  int calls = 0;
  double milliseconds = 0;
};

// Runs `work` once, and gives the card's time for each kind of kernel, the longest first. Time in
// which the card waits for the host is left out.
std::vector<KernelTime> kernel_times(const std::function<void()>& work);

}  // namespace onmt::bench
