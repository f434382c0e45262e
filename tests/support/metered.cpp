// Linked into a test program, this counts its tensors as our own programs count theirs.
#include "onmt/device/memory_meter.h"

namespace {

[[maybe_unused]] const bool kInstalled = (onmt::install_memory_meters(), true);

}  // namespace
