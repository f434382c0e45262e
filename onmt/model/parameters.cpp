#include "onmt/model/parameters.h"

#include <ATen/ATen.h>

#include <cmath>
#include <numeric>

#include "onmt/base/random.h"
#include "onmt/model/options.h"

namespace onmt {
namespace {

std::int64_t round_up(std::int64_t n, std::int64_t multiple) {
  return (n + multiple - 1) / multiple * multiple;
}

void fill_uniform(const Tensor& into, double bound, RandomStream& random) {
  constexpr std::int64_t kChunk = 4096;  // Small enough not to show in the memory plan.
  std::vector<float> values;
  for (const Tensor& chunk : into.view(-1).split(kChunk)) {
    values.resize(chunk.numel());
    for (float& value : values) value = static_cast<float>((2 * random.uniform() - 1) * bound);
    chunk.copy_(at::from_blob(values.data(), {chunk.numel()}));
  }
}

}  // namespace

std::int64_t Parameter::size() const { return c10::multiply_integers(shape); }

Adapter Parameters::adapt(const Parameter& weight, std::size_t part, const LoraOptions& lora,
                          double bound) {
  const std::vector<std::int64_t>& parts = weight.fused_rows;
  const auto factor = [&](char letter, std::int64_t rows, std::int64_t columns, double within) {
    return &declare({.name = Adapter::name(weight.name, part, letter),
                     .shape = {rows, columns},
                     .factor_bound = within});
  };
  return {factor('A', lora.lora_rank, weight.shape[1], bound),
          factor('B', parts.empty() ? weight.shape[0] : parts[part], lora.lora_rank, 0),
          std::reduce(parts.begin(), parts.begin() + part), lora.scale()};
}

std::int64_t Parameters::count(bool trainable_only) const {
  std::int64_t total = 0;
  for (const Parameter& parameter : all_) {
    if (parameter.trainable || !trainable_only) total += parameter.size();
  }
  return total;
}

void Parameters::allocate_for_training(const ops::Backend& backend) {
  constexpr std::int64_t kAlignment = 64;  // Elements; GPU GEMMs want aligned operands.
  std::int64_t size = 0;
  for (Parameter& parameter : all_) {
    parameter.offset = size;
    if (parameter.trainable) size += round_up(parameter.size(), kAlignment);
  }
  const auto fp32 = at::TensorOptions(backend.device).dtype(at::kFloat);
  master_ = at::zeros({round_up(size, kFlatMultiple)}, fp32);
  working_ = master_.to(backend.dtype);
  for (Parameter& parameter : all_) {
    if (parameter.trainable) {
      parameter.master = parameter.part_of(master_);
      parameter.value = parameter.part_of(working_);
    } else {
      parameter.master = at::zeros(parameter.shape, fp32);
      parameter.value = parameter.master.to(backend.dtype, /*non_blocking=*/false,
                                            /*copy=*/parameter.merged_adapter.has_value());
    }
    parameter.matrix = {.values = parameter.value, .outputs = parameter.shape[0]};
  }
}

void Parameters::allocate_gradients() {
  gradient_ = at::zeros_like(master_);
  for (Parameter& parameter : all_) {
    if (parameter.trainable) parameter.gradient = parameter.part_of(gradient_);
    if (parameter.merged_adapter) parameter.gradient = at::zeros_like(parameter.master);
  }
}

void Parameters::fill(const Reader& read) {
  for (const Parameter& parameter : all_) {
    read(parameter, parameter.master);
    if (!working_.is_same(master_)) parameter.value.copy_(parameter.master);
  }
  merge_table_adapters();
}

void Parameters::refresh() {
  if (!working_.is_same(master_)) working_.copy_(master_);
  merge_table_adapters();
}

void Parameters::merge_table_adapters() const {
  for (const Parameter& table : all_) {
    if (!table.merged_adapter) continue;
    const Adapter& adapter = *table.merged_adapter;
    // The gradient is idle between passes, and gives room for the sum in fp32.
    table.gradient.copy_(table.master)
        .addmm_(adapter.b->master, adapter.a->master, 1, adapter.scale);
    table.value.copy_(table.gradient);
  }
}

void Parameters::load_for_inference(const ops::Backend& backend, bool int8, const Reader& read) {
  for (Parameter& parameter : all_) {
    parameter.trainable = false;
    const Tensor value =
        at::empty(parameter.shape, at::TensorOptions(backend.device).dtype(backend.dtype));
    read(parameter, value);
    if (parameter.multiplied) parameter.matrix = backend.kernels->pack(value, int8);
    if (parameter.indexed || !parameter.multiplied) parameter.value = value;
  }
}

Parameters::Reader random_weights(const Initialisation& initialisation, std::uint64_t seed) {
  return [=](const Parameter& parameter, const Tensor& into) {
    RandomStream random(derive_key_from_text(seed, parameter.name));
    if (parameter.factor_bound) {
      fill_uniform(into, *parameter.factor_bound, random);
    } else if (parameter.indexed && initialisation.embedding_init_std > 0) {
      fill_uniform(into, std::sqrt(3) * initialisation.embedding_init_std, random);
    } else if (!initialisation.param_init_glorot) {
      fill_uniform(into, initialisation.param_init, random);
    } else if (parameter.kind != Parameter::Kind::matrix) {
      into.fill_(parameter.kind == Parameter::Kind::gain ? 1 : 0);
    } else {
      const bool fused = !parameter.fused_rows.empty();
      for (const Tensor& part :
           fused ? into.split_with_sizes(parameter.fused_rows) : std::vector{into}) {
        fill_uniform(part, std::sqrt(6.0 / static_cast<double>(part.size(0) + part.size(1))),
                     random);
      }
    }
  };
}

}  // namespace onmt
