#include "onmt/translate/weights.h"

#include <c10/core/InferenceMode.h>

#include "onmt/base/units.h"
#include "onmt/device/faults.h"
#include "onmt/device/memory_meter.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

std::int64_t bytes_of(const Transformer& model) {
  std::int64_t bytes = 0;
  for (const Parameter& parameter : model.parameters().all()) {
    const ops::Matrix& matrix = parameter.matrix;
    const Tensor packed = matrix.values.is_same(parameter.value) ? Tensor() : matrix.values;
    for (const Tensor& part : {parameter.value, packed, matrix.scales, matrix.sums}) {
      if (part.defined()) bytes += static_cast<std::int64_t>(part.nbytes());
    }
  }
  return bytes;
}

}  // namespace

Weights::Weights(const EngineOptions& options, std::int64_t memory)
    : ensemble_{
          ops::make_backend(options.wanted_device(), options.dtype(), options.device.gpu_kernels)} {
  const c10::InferenceMode without_autograd;
  for (const std::string& path : options.models) {
    SavedModel saved = open_model(path);
    if (description_ && saved.text.vocabularies != description_->text.vocabularies) {
      throw InputError({saved.path},
                       "an ensemble's models must share their vocabularies, and this one's differ "
                       "from those of " +
                           options.models.front());
    }
    add(saved, options.precision == Precision::int8, memory);
    if (!description_) description_ = {saved.path, std::move(saved.options), std::move(saved.text)};
  }
  constexpr std::int64_t kLongestForFullAttention = 4096;
  const bool is_linear = std::ranges::all_of(
      models_, [](const auto& model) { return model->architecture().attention_window > 0; });
  longest_input_ =
      options.src_seq_length_trunc.value_or(is_linear ? kUnlimited : kLongestForFullAttention);
}

void Weights::add(const SavedModel& saved, bool int8, std::int64_t memory) {
  const auto too_large = [&] {
    return InputError(
        {saved.path},
        fmt::format("its weights do not fit in {}; raise -memory_limit, or lower -precision",
                    format_bytes(memory)));
  };
  ops::Backend& backend = ensemble_.backend;
  if (backend.dtype == at::kHalf && saved.text.overflows_fp16()) {
    throw InputError({saved.path}, "this model overflows in fp16; use -precision bf16 or fp32");
  }
  const ModelSpec spec = saved.spec();
  const auto least_bytes = static_cast<std::int64_t>(int8 ? 1 : c10::elementSize(backend.dtype));
  if (bytes_ + Transformer(spec).parameters().count(false) * least_bytes > memory)
    throw too_large();
  backend = ops::checked(backend, sizes_of(spec, /*trains=*/false), memory - bytes_);
  try {
    models_.push_back(load_for_inference(saved, backend, int8));
  } catch (const c10::Error& error) {
    if (is_out_of_memory(error)) throw too_large();
    throw;
  }
  ensemble_.models.push_back(models_.back().get());
  bytes_ += bytes_of(*models_.back());
  if (bytes_ > memory) throw too_large();

  // A pretrained model's makers state a number even where the positions are computed.
  const ModelOptions& model = spec.options;
  const bool learnt =
      model.position_encoding && model.position_encoding_type == PositionTable::learned;
  if (learnt || saved.text.is_pretrained())
    positions_ = std::min<std::int64_t>(positions_, model.max_positions);
}

}  // namespace onmt
