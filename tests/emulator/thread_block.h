#pragma once

#include <functional>
#include <set>
#include <source_location>
#include <string>

// Runs a CUDA thread block on one host thread, with a fiber for each of its threads. A warp runs as
// far as it can before the next one starts, and so does each lane within it. That is the worst
// schedule that a GPU may choose, so a missing barrier gives a wrong result every time.
namespace onmt::testing::emulator {

// Calls `body` once for each thread, from the first on or from the last. Aborts if
// some threads wait at a barrier that others never reach.
void run_block(unsigned threads, bool backwards, const std::function<void()>& body);

// What a body may use.
unsigned thread_index();
void sync_block(std::source_location place = std::source_location::current());
void sync_warp(std::source_location place = std::source_location::current());
unsigned shuffle_xor(unsigned value, int lane_bits);

// For tests of the emulator itself. A barrier is named as in "common.cuh:42".
struct Barriers {
  std::set<std::string> met;
  std::string removed;
};

// While it is not null, barriers are recorded there, and the removed one does nothing.
void watch_barriers(Barriers* barriers);

}  // namespace onmt::testing::emulator
