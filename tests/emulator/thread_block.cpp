#include "tests/emulator/thread_block.h"

#include <array>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <vector>

namespace onmt::testing::emulator {
namespace {

using boost::context::fiber;

constexpr unsigned kLanes = 32;

struct Barrier {
  unsigned waiting = 0;
  unsigned releases = 0;
};

struct Warp {
  Barrier barrier;
  // Shuffles alternate between the two, so a fast lane cannot overwrite what a slow one must read.
  std::array<std::array<unsigned, kLanes>, 2> offers{};
};

struct Thread {
  fiber own;  // Empty once it has ended.
  fiber scheduler;
  const Barrier* barrier = nullptr;
  unsigned releases_before = 0;

  bool can_run() const { return own && (!barrier || barrier->releases != releases_before); }
};

struct Block {
  Barrier barrier;
  std::vector<Warp> warps;
  std::vector<Thread> threads;
  unsigned running = 0;

  void wait_at(Barrier& at, std::size_t members) {
    Thread& thread = threads[running];
    thread.barrier = &at;
    thread.releases_before = at.releases;
    if (++at.waiting == members) at = {0, at.releases + 1};
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  // Gives each lane that can run one turn, and says whether any could.
  bool sweep(unsigned warp, bool backwards) {
    bool moved = false;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      running = warp * kLanes + (backwards ? kLanes - 1 - lane : lane);
      Thread& thread = threads[running];
      if (!thread.can_run()) continue;
      thread.own = std::move(thread.own).resume();
      moved = true;
    }
    return moved;
  }
};

Block* block = nullptr;
Barriers* watched = nullptr;

bool is_removed(const std::source_location& place) {
  if (!watched) return false;
  const std::string name = std::filesystem::path(place.file_name()).filename().string() + ":" +
                           std::to_string(place.line());
  watched->met.insert(name);
  return name == watched->removed;
}

}  // namespace

void run_block(unsigned threads, bool backwards, const std::function<void()>& body) {
  static boost::context::pooled_fixedsize_stack stacks(128 << 10);
  const unsigned warps = threads / kLanes;
  Block own{.warps = std::vector<Warp>(warps), .threads = std::vector<Thread>(threads)};
  block = &own;
  for (Thread& thread : own.threads) {
    thread.own = fiber(std::allocator_arg, stacks, [&](fiber&& scheduler) {
      thread.scheduler = std::move(scheduler);
      body();
      return std::move(thread.scheduler);
    });
  }
  for (bool moved = true; std::exchange(moved, false);) {
    for (unsigned warp = 0; warp < warps; ++warp) {
      while (own.sweep(backwards ? warps - 1 - warp : warp, backwards)) moved = true;
    }
  }
  block = nullptr;
  for (const Thread& thread : own.threads) {
    if (!thread.own) continue;
    std::fputs("Some threads wait at a barrier that others never reach\n", stderr);
    std::abort();
  }
}

unsigned thread_index() { return block->running; }

void sync_block(std::source_location place) {
  if (!is_removed(place)) block->wait_at(block->barrier, block->threads.size());
}

void sync_warp(std::source_location place) {
  if (!is_removed(place)) block->wait_at(block->warps[block->running / kLanes].barrier, kLanes);
}

unsigned shuffle_xor(unsigned value, int lane_bits) {
  const unsigned lane = block->running % kLanes;
  Warp& warp = block->warps[block->running / kLanes];
  auto& offers = warp.offers[warp.barrier.releases % 2];
  offers[lane] = value;
  block->wait_at(warp.barrier, kLanes);
  return offers.at(lane ^ lane_bits);
}

void watch_barriers(Barriers* barriers) { watched = barriers; }

}  // namespace onmt::testing::emulator
