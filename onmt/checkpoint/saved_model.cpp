#include "onmt/checkpoint/saved_model.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include "onmt/checkpoint/element_type.h"
#include "onmt/options/problems.h"

namespace onmt {

ModelSpec SavedModel::spec() const {
  ModelSpec spec{.source_vocabulary = text.vocabularies.src.size(),
                 .target_vocabulary = text.vocabularies.tgt.size()};
  OptionSet declared;
  spec.options.describe(declared);
  spec.alignment.describe(declared);
  declared.assign(options, path);
  Problems problems;
  spec.options.resolve(declared, problems);
  problems.throw_errors();
  return spec;
}

void SavedModel::read(const std::string& name, const Tensor& into) const {
  const auto found = tensors.find(name);
  if (found == tensors.end()) throw InputError({path}, "it has no tensor '" + name + "'");

  const Stored& blocks = found->second;
  Shape shape = blocks.front().shape;
  for (const TensorView& block : blocks) {
    const bool stacks = !block.shape.empty() && block.shape.size() == shape.size() &&
                        std::equal(shape.begin() + 1, shape.end(), block.shape.begin() + 1);
    if (!stacks || !scalar_type_of(block.type)) {
      throw InputError({path}, "its tensor '" + name + "' cannot be a weight");
    }
    if (&block != blocks.data()) shape[0] += block.shape[0];
  }
  if (shape != into.sizes()) {
    throw InputError({path}, fmt::format("its tensor '{}' is {}, but the model needs {}", name,
                                         fmt::join(shape, " x "), fmt::join(into.sizes(), " x ")));
  }

  // Piece by piece, so that the file never counts as resident beside its copy.
  constexpr std::int64_t kPieceElements = 1 << 20;
  const std::int64_t piece_rows =
      std::max<std::int64_t>(kPieceElements * shape[0] / into.numel(), 1);
  std::int64_t row = 0;
  for (const TensorView& block : blocks) {
    const Tensor stored = at::from_blob(const_cast<char*>(block.bytes.data()), block.shape,
                                        block.strides, *scalar_type_of(block.type));
    for (const Tensor& piece : stored.split(piece_rows)) {
      into.narrow(0, row, piece.size(0)).copy_(piece);
      row += piece.size(0);
      release(block.bytes);
    }
  }
}

void SavedModel::merge_adapters(const Parameter& weight, const Tensor& into) const {
  const std::vector<Tensor> parts =
      weight.fused_rows.empty() ? std::vector{into} : into.split_with_sizes(weight.fused_rows);
  for (std::size_t index = 0; index < parts.size(); ++index) {
    const auto name = [&](char factor) {
      return slot::name(slot::kWeights, Adapter::name(weight.name, index, factor));
    };
    if (!has(name('A'))) continue;
    LoraOptions lora;
    OptionSet declared;
    lora.describe(declared);
    declared.assign(options, path);

    const Tensor& part = parts[index];
    const Tensor a = at::empty({lora.lora_rank, part.size(1)});
    const Tensor b = at::empty({part.size(0), lora.lora_rank});
    read(name('A'), a);
    read(name('B'), b);
    part.copy_(part.to(at::kCPU).to(at::kFloat).addmm_(b, a, 1, lora.scale()));
  }
}

bool SavedModel::has_adapters() const {
  return std::ranges::any_of(
      tensors, [](const auto& entry) { return entry.first.find(".lora_") != std::string::npos; });
}

OptionValues SavedModel::merged_options() const {
  OptionValues merged = options;
  std::erase_if(merged, [](const auto& entry) { return entry.first.starts_with("lora_"); });
  return merged;
}

Parameters::Reader SavedModel::reader(const char* slot) const {
  return [this, slot](const Parameter& parameter, const Tensor& into) {
    read(slot::name(slot, parameter.name), into);
    merge_adapters(parameter, into);
  };
}

std::unique_ptr<Transformer> load_for_inference(const SavedModel& saved,
                                                const ops::Backend& backend, bool int8) {
  auto model = std::make_unique<Transformer>(saved.spec());
  model->parameters().load_for_inference(backend, int8, saved.reader(slot::kWeights));
  return model;
}

}  // namespace onmt
