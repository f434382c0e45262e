#pragma once

#include "onmt/device/cuda.h"
#include "tests/support/models.h"

namespace onmt::testing {

inline const at::Device kMockCard(at::kCUDA, 0);

// The model of config/big.yaml, or with `base` that of config/base.yaml, changed by options.
inline OptionValues shipped_model(OptionValues changes, bool base = false) {
  changes.merge(OptionValues{{"layers", "6"},
                             {"hidden_size", base ? "512" : "1024"},
                             {"heads", base ? "8" : "16"},
                             {"transformer_ff", base ? "2048" : "4096"},
                             {"share_embeddings", "true"},
                             {"share_decoder_embeddings", "true"},
                             {"dropout", "0.3"},
                             {"attention_dropout", "0.1"},
                             {"model_dtype", "bf16"},
                             {"batch_size", "16384"},
                             {"src_seq_length", "256"},
                             {"tgt_seq_length", "256"}});
  return changes;
}

// A model in training on the mock card, where its weights need no values.
struct MockRun {
  static constexpr TokenId kPieces = 32'000;

  explicit MockRun(const OptionValues& options, TokenId vocabulary = kPieces)
      : config(small_config(options)),
        backend(ops::make_backend(kMockCard, config->update.model_dtype, config->device)),
        learner(config->learning(), spec_of(*config, vocabulary), {}, backend) {}

  // Of `pairs` pairs with this many tokens on each side, special tokens included.
  void micro_batch(std::int64_t pairs, std::int64_t length) {
    const Batch batch = MicroBatchShape{pairs, {length, length - 1}}.example();
    learner.learn(*backend.kernels, {batch}, config->learning().mode_at(1, 1), {.smoothing = 0.1F});
  }

  c10::InferenceMode without_autograd;
  std::unique_ptr<TrainConfig> config;
  ops::Backend backend;
  Learner learner;
};

}  // namespace onmt::testing
