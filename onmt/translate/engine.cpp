#include "onmt/translate/engine.h"

#include <c10/core/InferenceMode.h>

#include "onmt/base/log.h"
#include "onmt/base/units.h"
#include "onmt/checkpoint/trained_tags.h"
#include "onmt/device/faults.h"
#include "onmt/device/memory_meter.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

TextModel text_model_of(const SavedModel& saved, const EngineOptions& options) {
  TextModel text = saved.text;
  if (options.replaces_transforms) text.steps.transforms.clear();
  text.update(options.transform);
  require_known_tags(saved, text.steps);
  if (const auto& pretrained = text.subwords.tgt.pretrained;
      text.is_pretrained() && !pretrained->language_tags.empty()) {
    const auto& [from, into] = text.steps.language;
    if (!into.empty()) {
      log::info("Translating{}{} into {}", from.empty() ? "" : " from ", from, into);
    } else if (pretrained->family == Family::marian) {
      log::warning(
          "{}: it has language tags, so give -tgt_lang, or start each line with one like {}",
          saved.path, pretrained->language_tags.front());
    }
  }
  // OpenNMT-py's files name their subword model but do not hold it.
  const auto trained_with = saved.options.find("src_subword_model");
  const bool lacks_model = saved.text.subwords.src.model.empty() && !text.steps.has_subwords();
  if (lacks_model && trained_with != saved.options.end() &&
      trained_with->second != scalar::print(std::string())) {
    log::warning(
        "{}: it was trained with the subword model {}. Input is taken as already tokenised; for "
        "raw text, give -transforms, -src_subword_model and -tgt_subword_model",
        saved.path, trained_with->second);
  }
  return text;
}

}  // namespace

ops::Backend Engine::open_backend(const EngineOptions& options) {
  const at::Device device =
      options.device.wanted(options.gpu >= 0 ? std::optional(options.gpu) : std::nullopt);
  if (options.precision == Precision::int8 && !device.is_cpu()) {
    throw InputError("-precision int8 runs on the CPU only; use fp16 on a GPU, or -device cpu");
  }
  const at::ScalarType dtype = options.precision == Precision::fp16   ? at::kHalf
                               : options.precision == Precision::bf16 ? at::kBFloat16
                                                                      : at::kFloat;
  open_device(device, dtype, options.device);
  cap_memory(device, options.device);
  return ops::make_backend(device, dtype, options.device.gpu_kernels);
}

Engine::Engine(const EngineOptions& options, const ops::Backend& backend) : ensemble_{backend} {
  const c10::InferenceMode without_autograd;
  for (const std::string& path : options.models) {
    const SavedModel saved = open_model(path);
    if (!codec_) {
      const TextModel text = text_model_of(saved, options);
      codec_.emplace(text);
      markers_ = text.markers();
      search_defaults_ = text.generation.search;
    } else if (saved.text.vocabularies != codec_->vocabularies()) {
      throw InputError(
          {saved.path},
          "an ensemble's models must share their vocabularies, and this one's differ from "
          "those of " +
              options.models.front());
    }
    ensemble_.backend = ops::checked(ensemble_.backend, sizes_of(saved.spec(), /*trains=*/false));
    try {
      models_.push_back(load_for_inference(saved, backend, options.precision == Precision::int8));
    } catch (const c10::Error& error) {
      if (!is_out_of_memory(error)) throw;
      throw InputError(
          {saved.path},
          fmt::format("its weights do not fit in {}; raise -memory_limit, or lower -precision",
                      format_bytes(memory_meter(backend.device).limit())));
    }
    ensemble_.models.push_back(models_.back().get());
    // A pretrained model's makers state a number even where the positions are computed.
    const ModelOptions& model = models_.back()->spec().options;
    const bool learnt =
        model.position_encoding && model.position_encoding_type == PositionTable::learned;
    if (learnt || saved.text.is_pretrained())
      positions_ = std::min<std::int64_t>(positions_, model.max_positions);
  }
  constexpr std::int64_t kLongestForFullAttention = 4096;
  const bool is_linear = std::ranges::all_of(
      models_, [](const auto& model) { return model->spec().options.attention_window > 0; });
  longest_input_ =
      options.src_seq_length_trunc.value_or(is_linear ? kUnlimited : kLongestForFullAttention);
}

SearchRules search_rules(const SearchOptions& options, const TextCodec& codec,
                         const Markers& markers) {
  const Vocabulary& vocabulary = codec.vocabularies().tgt;
  SearchRules rules{options, markers, vocabulary.size()};
  rules.banned = codec.banned();
  rules.unscored_steps = std::ssize(codec.opening());
  for (const std::string& token : options.ignore_when_blocking) {
    if (const auto id = vocabulary.find(token)) {
      rules.may_repeat.push_back(*id);
    } else {
      log::warning("ignore_when_blocking: '{}' is not in the vocabulary", token);
    }
  }
  return rules;
}

}  // namespace onmt
