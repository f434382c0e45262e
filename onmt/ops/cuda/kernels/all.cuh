#pragma once

// Every kernel, for NVRTC and for the tests' emulator.
#include "onmt/ops/cuda/kernels/activation.cuh"
#include "onmt/ops/cuda/kernels/adafactor.cuh"
#include "onmt/ops/cuda/kernels/adam.cuh"
#include "onmt/ops/cuda/kernels/attention.cuh"
#include "onmt/ops/cuda/kernels/cached_attention.cuh"
#include "onmt/ops/cuda/kernels/consistency.cuh"
#include "onmt/ops/cuda/kernels/embedding.cuh"
#include "onmt/ops/cuda/kernels/norm.cuh"
#include "onmt/ops/cuda/kernels/updates.cuh"
#include "onmt/ops/cuda/kernels/vocabulary.cuh"
