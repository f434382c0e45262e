#include "onmt/formats/opennmt_optimizer.h"

#include <fmt/format.h>

namespace onmt {
namespace {

using pickle::Kind;
using pickle::Value;

// Whether OpenNMT-py gave this tensor a place of its own in the optimiser.
bool is_trained(const std::string& name, const OpenNmtCheckpoint& checkpoint) {
  const auto is_on = [&](const std::string& option) {
    const auto found = checkpoint.options.find(option);
    return found != checkpoint.options.end() && found->second == "true";
  };
  if (name.ends_with(".pe") || name.ends_with(".mask")) return false;  // Buffers.
  if (name == "generator.weight") return !is_on("share_decoder_embeddings");
  if (name.starts_with("generator.")) return true;

  const bool in_encoder = name.starts_with("encoder.");
  const bool stack_frozen = is_on(in_encoder ? "freeze_encoder" : "freeze_decoder");
  if (name.find(".emb_luts.") == std::string::npos) return !stack_frozen;
  if (!in_encoder && is_on("share_embeddings")) return false;
  // Freezing a stack thaws its embeddings, whatever their own option says.
  const std::string side = in_encoder ? "enc" : "dec";
  return stack_frozen || !(is_on("freeze_word_vecs_" + side) || is_on("fix_word_vecs_" + side));
}

// An integer before PyTorch 1.12, a float32 scalar since.
std::int64_t read_updates(const TorchFile& file, const Value& step) {
  if (step.kind() == Kind::integer) return step.integer();
  const TensorView scalar = file.tensor(step);
  const auto updates = ByteCursor(scalar.bytes).read<float>();
  const bool countable = updates >= 0 && updates < 1e18F;
  if (scalar.type != ElementType::float32 || !countable) {
    throw InputError("its step count is not a number");
  }
  return static_cast<std::int64_t>(updates);
}

// The state is keyed by numbers, which the parameter groups list in the model's order.
std::vector<AdamMoments> read_moments(const TorchFile& file, const Value& optimizer,
                                      const OpenNmtCheckpoint& checkpoint) {
  const Value& groups = optimizer["param_groups"];
  if (groups.kind() != Kind::list || groups.items().size() != 1) {
    throw InputError("it is wrapped by Apex or split between optimisers");
  }
  if (checkpoint.tensors.empty()) throw InputError("the weights' order was not saved with it");

  std::vector<const NamedTensorView*> trained;
  for (const NamedTensorView& tensor : checkpoint.tensors) {
    if (is_trained(tensor.name, checkpoint)) trained.push_back(&tensor);
  }
  const auto keys = groups.at(0)["params"].items();
  if (keys.size() != trained.size()) {
    throw InputError(fmt::format("it covers {} parameters, but the model trains {}", keys.size(),
                                 trained.size()));
  }

  std::map<std::int64_t, const Value*> states;
  optimizer["state"].for_each_entry(
      [&](const Value& key, const Value& state) { states[key.integer()] = &state; });
  std::vector<AdamMoments> moments;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto found = states.find(keys[i]->integer());
    if (found == states.end()) continue;  // It has never had a gradient.
    const Value& state = *found->second;
    if (state["exp_avg"].is_none()) throw InputError("it is not Adam's");
    const auto& [name, weights] = *trained[i];
    const AdamMoments& added = moments.emplace_back(AdamMoments{name, file.tensor(state["exp_avg"]),
                                                                file.tensor(state["exp_avg_sq"]),
                                                                read_updates(file, state["step"])});
    if (added.mean.shape != weights.shape || added.square.shape != weights.shape) {
      throw InputError(fmt::format("it does not have the shape of {}", name));
    }
  }
  return moments;
}

}  // namespace

std::optional<OpenNmtOptimizer> read_opennmt_optimizer(const TorchFile& file,
                                                       const OpenNmtCheckpoint& checkpoint) {
  const Value& saved = file.root()["optim"];
  if (saved["training_step"].is_none()) return std::nullopt;
  OpenNmtOptimizer optimizer{.training_step = saved["training_step"].integer()};
  const Value& decay_step = saved["decay_step"];
  optimizer.decay_step = decay_step.is_none() ? optimizer.training_step : decay_step.integer();
  if (saved["optimizer"].is_none()) return optimizer;
  try {
    optimizer.moments = read_moments(file, saved["optimizer"], checkpoint);
  } catch (const InputError& error) {
    // The weights are still good, and translation needs nothing more.
    optimizer.why_no_moments =
        fmt::format("the optimiser's state cannot be used: {}", error.what());
  }
  return optimizer;
}

}  // namespace onmt
