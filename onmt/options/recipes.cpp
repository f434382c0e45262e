#include "onmt/options/recipes.h"

#include <array>

namespace onmt {
namespace {

// Transformer Base of Vaswani et al. (2017), with the schedule that OpenNMT-py recommends.
constexpr std::string_view kBase = R"(
encoder_type: transformer
decoder_type: transformer
layers: 6
hidden_size: 512
heads: 8
transformer_ff: 2048
position_encoding: true
dropout: 0.1
attention_dropout: 0.1
param_init: 0
param_init_glorot: true
optim: adam
adam_beta2: 0.998
decay_method: noam
learning_rate: 2
warmup_steps: 8000
label_smoothing: 0.1
max_grad_norm: 0
batch_type: tokens
batch_size: 4096
valid_batch_size: 4096
accum_count: 4
normalization: tokens
)";

constexpr std::string_view kBig = R"(
extends: base
hidden_size: 1024
heads: 16
transformer_ff: 4096
dropout: 0.3
accum_count: 8
)";

// For tens of thousands of pairs, on a CPU.
constexpr std::string_view kTiny = R"(
extends: base
layers: 3
hidden_size: 128
heads: 4
transformer_ff: 512
adam_beta2: 0.98
learning_rate: 1
warmup_steps: 500
batch_size: 2048
valid_batch_size: 2048
accum_count: 1
train_steps: 3000
valid_steps: 500
save_checkpoint_steps: 1000
)";

constexpr std::array<Recipe, 3> kRecipes = {{{"tiny", kTiny}, {"base", kBase}, {"big", kBig}}};

}  // namespace

std::span<const Recipe> recipes() { return kRecipes; }

}  // namespace onmt
