#include "onmt/formats/opennmt_checkpoint.h"

#include "onmt/formats/safetensors.h"
#include "tests/formats/elements.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onmt {
namespace {

using ::testing::ElementsAre;
using testing::file_bytes;
using testing::IsRefused;
using testing::source_path;

OpenNmtCheckpoint read(const std::string& path_in_tests) {
  return read_opennmt_checkpoint(source_path("tests/" + path_in_tests));
}

TEST(OpenNmtCheckpoint, OptionsBecomeYaml) {
  const auto checkpoint = read("fuzz/seeds/opennmt_checkpoint/zip.pt");
  const std::map<std::string, std::string> expected{{"heads", "2"},
                                                    {"norm_eps", "1e-06"},
                                                    {"dropout", "[0.1, 0]"},
                                                    {"exp", R"("a \"b\"")"},
                                                    {"tied", "true"}};
  EXPECT_EQ(checkpoint.options, expected);
  EXPECT_THAT(checkpoint.target_tokens, ElementsAre("<unk>", "ä", "b"));
  EXPECT_EQ(checkpoint.decoder_start_token, "</s>");
}

TEST(OpenNmtCheckpoint, OldNamesAreBroughtUpToDate) {
  const auto checkpoint = read("fuzz/seeds/opennmt_checkpoint/legacy2.pt");
  std::vector<std::string> names;
  names.reserve(checkpoint.tensors.size());
  for (const auto& [name, tensor] : checkpoint.tensors) names.push_back(name);
  EXPECT_THAT(names, ElementsAre("encoder.layer_norm.weight", "encoder.layer_norm.bias",
                                 "generator.weight", "generator.bias"));
  EXPECT_THAT(checkpoint.optimizer->moments, ::testing::IsEmpty());
  EXPECT_THAT(checkpoint.optimizer->why_no_moments, ::testing::HasSubstr("covers 2 parameters"));
}

TEST(OpenNmtCheckpoint, BothVersionsGiveVocabulariesAndAMomentForEachParameter) {
  for (const std::string name : {"adam", "version2"}) {
    const auto checkpoint = read("fixtures/opennmt-py/" + name + ".pt");
    EXPECT_EQ(checkpoint.before_version_3, name == "version2");
    EXPECT_EQ(checkpoint.target_tokens.at(3), "</s>");
    EXPECT_EQ(find_tensor(checkpoint.tensors, "generator.weight")->shape,
              (Shape{std::ssize(checkpoint.target_tokens), 16}));
    EXPECT_EQ(checkpoint.tensors.front().tensor.shape,
              (Shape{std::ssize(checkpoint.source_tokens), 16}));

    const OpenNmtOptimizer& optimizer = checkpoint.optimizer.value();
    EXPECT_EQ(optimizer.training_step, 301);
    constexpr int kSinusoidTables = 2;
    ASSERT_EQ(optimizer.moments.size(), checkpoint.tensors.size() - kSinusoidTables);
    EXPECT_EQ(optimizer.moments.back().parameter, "generator.bias");
    EXPECT_EQ(optimizer.moments.back().updates, 300);
    EXPECT_THAT(testing::elements<float>(optimizer.moments.back().square),
                ::testing::Each(::testing::Gt(0)));
  }
}

TEST(OpenNmtCheckpoint, HalfPrecisionAndTiedWeightsStayAsSaved) {
  const auto half = read("fixtures/opennmt-py/fp16.pt");
  EXPECT_EQ(find_tensor(half.tensors, "generator.weight")->type, ElementType::float16);
  EXPECT_FALSE(half.optimizer);
  const auto tied = read("fixtures/opennmt-py/biases_tied_gelu.pt");
  EXPECT_EQ(find_tensor(tied.tensors, "generator.weight")->bytes,
            tied.tensors.front().tensor.bytes);
}

TEST(OpenNmtCheckpoint, WeightsSavedApartAreFoundUnderEitherName) {
  for (const char* name : {"m_step_1.safetensors", "m_step_1.00.safetensors"}) {
    const testing::TempDir folder;
    const auto path = folder.write(
        "m_step_1.pt", file_bytes(source_path("tests/fixtures/torch/weights_apart.pt")));
    folder.write("m_step_10.safetensors", "another checkpoint's");
    EXPECT_THAT([&] { read_opennmt_checkpoint(path); }, IsRefused("m_step_1.safetensors"));
    SafetensorsWriter writer(folder / name, {{"generator.bias", ElementType::float32, {1}}}, {});
    writer.append("1234");
    writer.commit();
    EXPECT_EQ(read_opennmt_checkpoint(path).tensors.at(0).tensor.bytes, "1234");
  }
}

TEST(OpenNmtCheckpoint, WhatIsNotSupportedIsRefusedWithTheReason) {
  EXPECT_THAT([] { read("fixtures/torch/features.pt"); },
              IsRefused("features.pt: ", "word features"));
  EXPECT_THAT([] { read("fixtures/torch/lora.pt"); }, IsRefused("lora.pt: ", "LoRA"));
  EXPECT_THAT([] { read("fixtures/torch/zip.pt"); }, IsRefused("not an OpenNMT-py checkpoint"));
  EXPECT_THAT([] { read("fixtures/opennmt-py/spm.model"); }, IsRefused("torch.save"));
}

TEST(OpenNmtCheckpoint, AFlippedWeightOrATruncatedFileIsRefusedByName) {
  const auto checkpoint = read("fixtures/opennmt-py/plain.pt");
  const std::string_view whole = checkpoint.files.front().bytes();
  std::string flipped(whole);
  flipped[checkpoint.tensors.back().tensor.bytes.data() - whole.data()] ^= 1;
  const testing::TempDir folder;
  EXPECT_THAT([&] { read_opennmt_checkpoint(folder.write("a.pt", flipped)); },
              IsRefused("a.pt: ", "damaged"));
  EXPECT_THAT([&] { read_opennmt_checkpoint(folder.write("b.pt", whole.substr(0, 50'000))); },
              IsRefused("b.pt: ", "truncated"));
}

}  // namespace
}  // namespace onmt
