#include <bit>

#include "onmt/base/random.h"
#include "onmt/checkpoint/checkpoint.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt::testing {
namespace {

constexpr int kSeeds = 100;

// All that a run could save, drawn from a seed.
class AnyCheckpoint {
 public:
  explicit AnyCheckpoint(std::uint64_t seed) : random_(seed), text(vocabulary(), vocabulary()) {
    text.subwords.src.model = bytes(300);
    text.steps.prefix.tgt = bytes(10);
    for (int count = random_.below(6); count > 0; --count) options[quotable()] = quotable();
    for (int count = 1 + random_.below(5); count > 0; --count) {
      Shape shape(1 + random_.below(3));
      for (std::int64_t& size : shape) size = 1 + random_.below(9);
      const Tensor tensor = at::empty(shape);
      // Any bits, so that NaNs, infinities and subnormals are among them.
      for (float& value : std::span(tensor.data_ptr<float>(), tensor.numel())) {
        value = std::bit_cast<float>(static_cast<std::uint32_t>(random_.next()));
      }
      tensors["model/" + quotable()] = tensor;
    }
    if (random_.below(4) == 0) return;
    state = {.step = integer(),
             .optimizer_steps = integer(),
             .seed = integer(),
             .data_cursor = quotable(),
             .loss_scale = number(),
             .steps_at_this_scale = integer(),
             .non_finite_streak = integer(),
             .best_scores = {{"ppl", number()}, {"BLEU", std::numeric_limits<double>::lowest()}},
             .worse_validations = integer(),
             .stalled_validations = integer(),
             .best_step = integer(),
             .best_checkpoint_score = number()};
  }

  void write(const std::string& path) const {
    CheckpointContents contents{.options = options, .text = text, .state = state};
    for (const auto& [name, tensor] : tensors) {
      contents.tensors.push_back(CheckpointTensor::of(name, tensor));
    }
    write_checkpoint(path, contents);
  }

 private:
  std::int64_t integer() { return static_cast<std::int64_t>(random_.next() >> random_.below(64)); }
  double number() { return std::ldexp(random_.uniform() - 0.5, random_.below(200) - 100); }

  std::string bytes(int most) {
    std::string result(random_.below(most + 1), '\0');
    for (char& byte : result) byte = static_cast<char>(random_.next());
    return result;
  }

  // Valid UTF-8 that JSON has to escape, or that looks like the header's own text.
  std::string quotable() {
    static const std::vector<std::string> parts{
        "a", "\"", "\\", "\n", {'\0'}, "ü", "\u2028", "😀", "{", "/", R"("checksum":"xxh3:)"};
    std::string result;
    for (int count = random_.below(6); count > 0; --count) {
      result += parts[random_.below(std::ssize(parts))];
    }
    return result;
  }

  Tokens vocabulary() {
    Tokens tokens{"<unk>", "<blank>", "<s>", "</s>"};
    for (int count = random_.below(20); count > 0; --count) {
      std::string token = bytes(6);
      if (std::ranges::count(tokens, token) == 0) tokens.push_back(std::move(token));
    }
    return tokens;
  }

  RandomStream random_;

 public:
  TextModel text;
  OptionValues options;
  std::map<std::string, Tensor> tensors;
  std::optional<TrainingState> state;
};

TEST(Checkpoint, AnyContentsSurviveToTheBit) {
  const TempDir folder;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    const AnyCheckpoint written(seed);
    written.write(folder / "model");
    const SavedModel saved = read_checkpoint(folder / "model");
    EXPECT_EQ(saved.options, written.options);
    EXPECT_EQ(saved.state, written.state);
    EXPECT_TRUE(saved.text.vocabularies == written.text.vocabularies);
    EXPECT_TRUE(saved.text.steps == written.text.steps);
    EXPECT_EQ(saved.text.subwords.src.model, written.text.subwords.src.model);
    EXPECT_EQ(saved.tensors.size(), written.tensors.size());
    for (const auto& [name, tensor] : written.tensors) {
      const Tensor read = at::empty_like(tensor);
      saved.read(name, read);
      EXPECT_TRUE(read.view(at::kInt).equal(tensor.view(at::kInt))) << name;
    }
  }
}

TEST(Checkpoint, AnyRowsOfAFusedMatrixComeWithTheirAdapters) {
  const TempDir folder;
  const Parameter fused{.name = "w", .shape = {1200, 1000}, .fused_rows = {500, 700}};
  const Tensor weight = at::randn(fused.shape);  // More than is written or read at once.
  const Tensor a = at::randn({2, 1000});
  const Tensor b = at::randn({700, 2});
  const AnyCheckpoint any(1);
  write_checkpoint(folder / "model", {{{"lora_rank", "2"}, {"lora_alpha", "6"}},
                                      any.text,
                                      {CheckpointTensor::of("odd", at::ones({3}, at::kChar)),
                                       CheckpointTensor::of("model/w", weight),
                                       CheckpointTensor::of("model/w.lora_A1", a),
                                       CheckpointTensor::of("model/w.lora_B1", b)}});
  const SavedModel saved = read_checkpoint(folder / "model");
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(saved.tensors.at("model/w")[0].bytes.data()) % 4, 0);
  weight.narrow(0, 500, 700).addmm_(b, a, 1, 3);
  for (const auto& [first, count] : {std::pair{0, 1200}, {3, 10}, {490, 20}, {50, 1150}}) {
    const RowRange rows{at::empty({count, 1000}), first};
    saved.reader(slot::kWeights)(fused, rows);
    EXPECT_TRUE(rows.values.allclose(rows.of(weight), 0, 1e-4)) << first;
  }
}

TEST(Checkpoint, AnyCutOrFlippedBitIsRefusedByName) {
  const TempDir folder;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    AnyCheckpoint(seed).write(folder / "model");
    std::string bytes = file_bytes(folder / "model");
    RandomStream random(seed);
    const std::string cut = folder.write("cut", bytes.substr(0, random.below(std::ssize(bytes))));
    EXPECT_THAT([&] { read_checkpoint(cut); }, IsRefused(cut));
    bytes[random.below(std::ssize(bytes))] ^= static_cast<char>(1 << random.below(8));
    const std::string flipped = folder.write("flipped", bytes);
    EXPECT_THAT([&] { read_checkpoint(flipped); }, IsRefused(flipped));
  }
}

}  // namespace
}  // namespace onmt::testing
