#include "onmt/translate/engine_options.h"

namespace onmt {

void EngineOptions::describe(OptionSet& option) {
  option.section("Models");
  option("model", models,
         "Checkpoints, ours, OpenNMT-py's or Marian's, or Hugging Face's folders or names; several "
         "form an ensemble.");
  option("rerank_model", rerank_model,
         "A folder of CometKiwi, MetricX or a sentence encoder, which chooses among each "
         "sentence's beam_size translations or samples.");
  option("precision", precision,
         one_of<Precision>({{"auto", Precision::automatic},
                            {"fp32", Precision::fp32},
                            {"fp16", Precision::fp16},
                            {"bf16", Precision::bf16},
                            {"int8", Precision::int8},
                            {"int4", Precision::int4}}),
         "auto is fp32 on a CPU, and on a GPU 16 bits that are safe for the model. int8 and int4 "
         "make a CPU faster; on a GPU they only save memory, and compute as auto does.");
  option("batch_size", batch_size, at_least(1),
         "Sentences or source tokens that a worker takes at once. By default, a CPU takes 30 "
         "sentences, or 64 for a model under 8M weights and up to 128 for a language model; a GPU "
         "takes 512.")
      .incidental();
  option("batch_type", batch_type,
         one_of<BatchType>({{"sents", BatchType::sents}, {"tokens", BatchType::tokens}}),
         "What batch_size counts.")
      .incidental();
  option("src_seq_length_trunc", src_seq_length_trunc, at_least(1),
         "Read only this many tokens of a line, with a warning; by default 4096, or all if the "
         "model has an attention_window.");
  transform.describe(option);
  describe_hardware(option);
}

void EngineOptions::describe_hardware(OptionSet& option) {
  device.describe(option);
  option("gpu", gpu, at_least(-1), "The GPU to use; -1 is the CPU.").incidental();
}

BatchLimit EngineOptions::batch_on(c10::Device where, bool is_language_model,
                                   std::int64_t weight_count) const {
  if (!batch_size && where.is_cpu() && is_language_model) return {BatchType::sents, 128};
  // A small model's step is so short that it takes more sentences to hide the step's fixed cost.
  constexpr std::int64_t kSmallModel = 8'000'000;
  if (batch_size || where.is_cpu())
    return {batch_type, batch_size.value_or(weight_count < kSmallModel ? 64 : 30)};
  return {BatchType::sents, kSentencesOnGpu};
}

c10::Device EngineOptions::wanted_device() const {
  return device.wanted(gpu >= 0 ? std::optional(gpu) : std::nullopt);
}

c10::ScalarType EngineOptions::dtype(bool overflows_fp16) const {
  if (precision == Precision::fp16) return c10::kHalf;
  if (precision == Precision::bf16) return c10::kBFloat16;
  const c10::Device where = wanted_device();
  if (precision == Precision::fp32 || where.is_cpu() || device.tf32) return c10::kFloat;
  // The tensor cores take 16 bits. bf16 has fp32's range, so no model overflows in it.
  if (!is_present(where) || has_bf16(where)) return c10::kBFloat16;
  return overflows_fp16 ? c10::kFloat : c10::kHalf;
}

}  // namespace onmt
