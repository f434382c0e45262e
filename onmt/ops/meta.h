#pragma once

namespace onmt::ops {

// Gives the Meta device those ATen operators that we use and that LibTorch leaves to Python.
void register_meta_kernels();

}  // namespace onmt::ops
