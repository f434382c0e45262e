#include <cmath>

#include "onmt/text/text_codec.h"
#include "tests/support/files.h"
#include "tests/text/support.h"

namespace onmt {
namespace {

using enum TransformKind;
using ::testing::ElementsAre;
using testing::is_refused;

const Tokens kTokens = {"<unk>", "<blank>", "<s>", "</s>", "a", "b", "c", "d", "<de>"};

class Training : public ::testing::Test {
 protected:
  // Nothing if the pair is dropped.
  std::optional<Example> apply(const Steps& steps, const std::string& src, const std::string& tgt) {
    Example example{split_words(src), split_words(tgt)};
    const Pipeline pipeline = PipelineFactory({}).for_training(steps, options, &vocabularies);
    if (!pipeline.apply(example, random).keeps()) return std::nullopt;
    return example;
  }

  TrainingTransformOptions options;
  Sided<Vocabulary> vocabularies{Vocabulary(kTokens), Vocabulary(kTokens)};
  RandomStream random{1};
};

TEST_F(Training, LengthLimitsCountTheTargetsMarkersAndNeedNoListing) {
  options.sides.src.seq_length = options.sides.tgt.seq_length = 3;
  for (const Steps& steps : {Steps{{filtertoolong}}, Steps{}}) {
    EXPECT_TRUE(apply(steps, "a b c", "a"));
    EXPECT_FALSE(apply(steps, "a b c d", "a"));
    EXPECT_FALSE(apply(steps, "a", "a b"));
  }
}

TEST_F(Training, DefaultLimitHoldsOnlyWhenListed) {
  EXPECT_TRUE(apply({{filtertoolong}}, join(Tokens(192, "a")), join(Tokens(190, "a"))));
  EXPECT_FALSE(apply({{filtertoolong}}, join(Tokens(193, "a")), "a"));
  EXPECT_TRUE(apply({}, join(Tokens(193, "a")), "a"));
}

TEST_F(Training, FilterMeasuresAtItsPlaceInTheList) {
  options.sides.src.seq_length = 1;
  EXPECT_TRUE(apply({{filtertoolong, prefix}, {"<de>", ""}}, "a", "a"));
  EXPECT_FALSE(apply({{prefix, filtertoolong}, {"<de>", ""}}, "a", "a"));
}

TEST_F(Training, NoiseChangesNTokensWithOddsOfExpMinusNTimesTemperature) {
  constexpr double kTemperature = 0.5;
  constexpr int kDraws = 3000;
  options.switchout_temperature = options.tokendrop_temperature = kTemperature;
  options.tokenmask_temperature = kTemperature;
  for (const TransformKind kind : {switchout, tokendrop, tokenmask}) {
    std::array<double, 5> shares{};
    for (int i = 0; i < kDraws; ++i) {
      const Example noisy = apply({{kind}}, "a a a a", "b b").value();
      shares[4 - std::ranges::count(noisy.src, "a")] += 1.0 / kDraws;
      ASSERT_TRUE(std::ranges::none_of(noisy.src, is_control_token));
      ASSERT_GE(std::ranges::count(noisy.tgt, "b"), kind == tokenmask ? 2 : 1);
    }
    double total = 0;
    for (int n = 0; n < 4; ++n) total += std::exp(-n * kTemperature);
    for (int n = 0; n < 4; ++n) EXPECT_NEAR(shares[n], std::exp(-n * kTemperature) / total, 0.03);
    EXPECT_EQ(shares[4], 0);
  }
}

TEST_F(Training, UppercaseTakesItsShareAndStripsAccents) {
  options.upper_corpus_ratio = 0.25;
  const Example plain{{"Größe", "café"}, {"ελληνικά"}};
  const Example capitals{{"GROSSE", "CAFE"}, {"ΕΛΛΗΝΙΚΑ"}};
  int changed = 0;
  for (int i = 0; i < 1000; ++i) {
    const Example result = apply({{uppercase}}, join(plain.src), join(plain.tgt)).value();
    ASSERT_TRUE(result == plain || result == capitals);
    changed += result == capitals;
  }
  EXPECT_NEAR(changed, 250, 45);
}

TEST(TextCodec, HasNoFilterOrNoise) {
  TextModel model(kTokens, kTokens);
  model.steps.transforms = {uppercase, switchout, tokendrop, tokenmask, filtertoolong};
  EXPECT_EQ(TextCodec(model).encode_source(join(Tokens(500, "a"))).ids, TokenIds(500, 4));
}

TEST(TextCodec, OnlyTagsFromTheConfigCanBeControlTokens) {
  TextModel model(kTokens, kTokens);
  model.steps = {{prefix, suffix}, {"</s> <de>", "<de>"}, {"</s>", "d"}};
  const TextCodec codec(model);
  EXPECT_THAT(codec.encode_source("</s> a </s>").ids, ElementsAre(3, 8, 0, 4, 0, 3));
  EXPECT_THAT(codec.encode_source(" \t").ids, ElementsAre());
  EXPECT_THAT(codec.encode_target("a new").tokens, ElementsAre("<de>", "a", "new", "d"));
  EXPECT_THAT(codec.encode_target_start("a").ids, ElementsAre(8, 4));
  EXPECT_EQ(codec.decode(TokenIds{8, 4, 5, 7}), "a b");
}

TEST(TextCodec, OutputHoldsNoLineBreak) {
  const TextCodec codec(TextModel(kTokens, kTokens));
  EXPECT_EQ(codec.decode(Tokens{"a\nb\rc", "d\u2028e\xc2\x85"}), "a b c d e ");
}

TEST(TextModel, FindsMarkersBySpelling) {
  const TextModel model({"<unk>", "<blank>", "a"}, {"<s>", "<blank>", "</s>", "<unk>"}, "</s>");
  EXPECT_EQ(model.special_ids().start, 2);
  EXPECT_EQ(model.special_ids().end, 2);
  EXPECT_EQ(model.special_ids().unknown, 3);
  EXPECT_THAT([] { TextModel(kTokens, kTokens, "<go>"); }, is_refused("lacks '<go>'"));
}

TEST(TextModel, TranslatesRawTextFromItsBlobsAloneUntilFlagsOverride) {
  TextModel::Blobs blobs;
  {
    const testing::TempDir dir;
    TransformOptions options{.transforms = {prefix, sentencepiece}};
    options.sides.src = {.subword_model = dir.write("spm", testing::babble_model()),
                         .subword_vocab = dir.write("allowed", "tra\t5\nka\t1\n"),
                         .vocab_threshold = 2};
    options.sides.tgt.prefix = "ka lo";
    TextModel model(kTokens, kTokens);
    model.update(options);
    blobs = model.to_blobs();
  }
  TextModel model = TextModel::from_blobs(blobs);
  EXPECT_EQ(model.to_blobs(), blobs);
  model.update({});
  const TextCodec codec(model);
  EXPECT_THAT(codec.encode_source("katra").tokens, ElementsAre("▁", "k", "a", "tra"));
  EXPECT_EQ(codec.decode(codec.encode_target("mine  sulo").tokens), "mine sulo");

  model.update({.transforms = {prefix}, .sides = {{.prefix = "<de>"}, {}}});
  EXPECT_THAT(TextCodec(model).encode_source("katra").tokens, ElementsAre("<de>", "katra"));

  blobs["transforms"] = "bart";
  EXPECT_THAT([&] { TextModel::from_blobs(blobs); }, is_refused("'bart'"));
}

TEST(TextModel, ReadsMergesAsPeopleSaveThemAndNamesAMissingModel) {
  const testing::TempDir dir;
  TextModel model(kTokens, {"<unk>", "<s>", "</s>"});
  TransformOptions options{.transforms = {bpe}};
  options.sides.src.subword_model = dir.write("merges", "\ufeff#version: 0.2\r\na b</w>");
  model.update(options);
  EXPECT_THAT([&] { TextCodec{model}; }, is_refused("needs tgt_subword_model"));
  options.sides.tgt = options.sides.src;
  model.update(options);
  EXPECT_THAT(TextCodec(model).encode_source("cab").tokens, ElementsAre("c@@", "ab"));
  options.sides.src.subword_model = options.sides.tgt.subword_model = dir.write("empty", "");
  model.update(options);
  EXPECT_THAT([&] { TextCodec{model}; }, is_refused("a file that is not empty"));
  options.sides.tgt.subword_model = dir / "absent";
  EXPECT_THAT([&] { model.update(options); }, is_refused("absent: there is no such subword model"));
}

}  // namespace
}  // namespace onmt
