#include "onmt/translate/engine_options.h"

namespace onmt {

void EngineOptions::describe(OptionSet& option) {
  option.section("Models");
  option("model", models,
         "Checkpoints, ours or OpenNMT-py's, or Hugging Face folders; several form an ensemble.");
  option("precision", precision,
         one_of<Precision>({{"fp32", Precision::fp32},
                            {"", Precision::fp32},
                            {"fp16", Precision::fp16},
                            {"bf16", Precision::bf16},
                            {"int8", Precision::int8}}),
         "16 bits are for a GPU. int8 makes a CPU faster; on a GPU it only saves memory, and "
         "computes in bf16.");
  // OpenNMT-py's default is read, but not offered.
  std::erase(option.find("precision")->choices, "");
  option("batch_size", batch_size, at_least(1),
         "Sentences or source tokens that a worker takes at once; by default 30 on a CPU, and 512 "
         "sentences on a GPU.")
      .incidental();
  option("batch_type", batch_type,
         one_of<BatchType>({{"sents", BatchType::sents}, {"tokens", BatchType::tokens}}),
         "What batch_size counts.")
      .incidental();
  option("src_seq_length_trunc", src_seq_length_trunc, at_least(1),
         "Read only this many tokens of a line, with a warning; by default 4096, or all if the "
         "model has an attention_window.");
  transform.describe(option);
  device.describe(option);
  option("gpu", gpu, at_least(-1), "The GPU to use; -1 is the CPU.").incidental();
}

BatchLimit EngineOptions::batch_on(c10::Device where) const {
  if (batch_size || where.is_cpu()) return {batch_type, batch_size.value_or(30)};
  return {BatchType::sents, kSentencesOnGpu};
}

c10::Device EngineOptions::wanted_device() const {
  return device.wanted(gpu >= 0 ? std::optional(gpu) : std::nullopt);
}

c10::ScalarType EngineOptions::dtype() const {
  if (precision == Precision::int8 && !wanted_device().is_cpu()) return c10::kBFloat16;
  return precision == Precision::fp16   ? c10::kHalf
         : precision == Precision::bf16 ? c10::kBFloat16
                                        : c10::kFloat;
}

}  // namespace onmt
