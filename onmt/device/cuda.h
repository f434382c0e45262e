#pragma once

#include <cstdint>
#include <string>

#include "onmt/device/memory_meter.h"

// All that we ask of the CUDA runtime. A build without CUDA has no devices.
namespace onmt::cuda {

struct Card {
  std::string name;
  std::int64_t free_bytes = 0;
};

bool is_built();
int device_count();
int driver_release();  // The newest CUDA that the driver runs, as in 12090; 0 without one.
int built_release();
int capability(int index);  // 86 for compute capability 8.6.

// This creates the card's context.
Card describe(int index);

void make_current(int index);

// Some virtual cards cannot, and LibTorch would fail at its first allocation.
bool can_grow_segments(int index);

MemoryMeter& meter(int index);

}  // namespace onmt::cuda
