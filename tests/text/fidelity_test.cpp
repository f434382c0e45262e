// What the targets say, a model can say.
#include <fmt/format.h>

#include "onmt/base/utf8.h"
#include "onmt/text/text_codec.h"
#include "onmt/text/tokenizer/onmt_tokenizer.h"
#include "tests/support/files.h"
#include "tests/text/support.h"

namespace onmt {
namespace {

using ::testing::ElementsAre;

const Tokens kControlTokens = {"<unk>", "<blank>", "<s>", "</s>"};

// Generated. Each line has something that NFKC, or SentencePiece's trainer, would lose.
const Tokens kFragileLines = {"车满了，我们走路吗？", "40 m² und 10³ Fliesen …",
                              "1½ ｟ph1｠ ﬁn ™ Ⅳ",    "a\u00a0b\u3000c\u200cd\u200be",
                              "cafe\u0301 ｶﾀｶﾅ 한",   "q▅w <s> </s> <unk>"};

// Through the ids of a vocabulary that has only the model's own pieces.
std::string round_trip(const SubwordModel& model, const Vocabulary& vocabulary,
                       const std::string& line) {
  return model.decode(vocabulary.decode(vocabulary.encode(model.encode(split_words(line), {}))));
}

Vocabulary vocabulary_of(const SubwordModel& model) {
  Tokens tokens = model.inventory();
  tokens.emplace_back(kUnknownToken);
  return Vocabulary(tokens);
}

void expect_lines_to_survive(const std::string& bytes, const Tokens& lines) {
  const SentencePiece model(bytes, "model");
  const Vocabulary vocabulary = vocabulary_of(model);
  for (const std::string& line : lines) {
    ASSERT_EQ(round_trip(model, vocabulary, line), join(split_words(line)));
  }
}

TEST(LearntSubwords, KeepEveryCharacter) {
  const std::string bytes = learn_sentencepiece(kFragileLines, 200);
  expect_lines_to_survive(bytes, {kFragileLines.begin(), kFragileLines.end() - 1});
  expect_lines_to_survive(bytes, {"qw <s>  </s> <unk>"});
  expect_lines_to_survive(learn_sentencepiece(kFragileLines, 400, {.byte_fallback = true}),
                          {kFragileLines.back(), "ნაცნობი 🐕"});
}

TEST(LearntSubwords, KeepAnAlphabetThatCrowdsOrExceedsTheModel) {
  for (const auto [size, alphabet] : {std::pair(200, 150), std::pair(1024, 1100)}) {
    Tokens lines = testing::babble(4000);
    for (int i = 0; i < alphabet; ++i) append_utf8(lines[i], U'一' + i);
    expect_lines_to_survive(learn_sentencepiece(lines, size), lines);
  }
}

TEST(LearntSubwords, LearnFromLongLines) {
  const Tokens lines = {join(Tokens(900, "wort")) + " ж", join(Tokens(2000, "字"), "") + "終", "a"};
  expect_lines_to_survive(learn_sentencepiece(lines, 100), lines);
}

TEST(LearntSubwords, NormaliseSplitDigitsAndKeepSymbolsOnRequest) {
  Tokens lines = testing::babble(100);
  for (std::size_t i = 0; i < lines.size(); ++i) lines[i] += fmt::format(" {}2024 m²", i % 7);
  const auto cut = [&](const SentencePieceOptions& options, const char* line) {
    return SentencePiece(learn_sentencepiece(lines, 80, options), "model").encode({line}, {});
  };
  EXPECT_EQ(join(cut({.normalization = SubwordNormalization::nfkc}, "m²"), ""), "▁m2");
  EXPECT_THAT(cut({}, "2024"), ::testing::SizeIs(::testing::Lt(5)));
  EXPECT_THAT(cut({.split_digits = true}, "2024"), ElementsAre("▁", "2", "0", "2", "4"));
  const Tokens pieces = cut({.symbols = {"<b>", "a,\"b"}}, "ka<b>a,\"b");
  EXPECT_THAT(pieces, ::testing::IsSupersetOf({"<b>", "a,\"b"}));
}

TEST(LearntSubwords, KeepAWordThatEndsLikeTheMergeMarker) {
  const std::string line = "mail@@ to @@ me@@@ now";
  const Bpe bpe(learn_bpe(Tokens(5, line), 100), "merges");
  EXPECT_EQ(bpe.decode(bpe.encode(split_words(line), {})), line);
}

TEST(LearntSubwords, KeepAllOfFlores) {
  const auto folder = testing::reference_data("flores");
  if (!folder) GTEST_SKIP() << "needs ONMT_TEST_DATA";
  Tokens lines;
  for (const auto& file : std::filesystem::directory_iterator(*folder)) {
    for (const std::string& line : testing::file_lines(file.path())) {
      lines.push_back(join(split_words(line)));
    }
  }
  ASSERT_EQ(lines.size(), 8 * 1012);
  // The default size has room for every character, and the small one has not.
  for (const int size : {32000, 3000})
    expect_lines_to_survive(learn_sentencepiece(lines, size), lines);
}

TEST(SentencePiece, KeepsALineThatIsCutInParts) {
  const Tokens words = testing::babble(3000);
  const std::string spaced = join(words);
  expect_lines_to_survive(testing::babble_model(), {spaced, join(split_words(spaced), "")});

  const SentencePiece model(testing::babble_model(), "model");
  Tokens by_word;
  for (const std::string& word : words)
    std::ranges::move(model.encode({word}, {}), std::back_inserter(by_word));
  EXPECT_TRUE(model.encode(words, {}) == by_word);
}

TEST(Bpe, LearnsFromAndKeepsAWordThatIsCutInParts) {
  const std::string line = "ka " + join(split_words(join(testing::babble(3000))), "");
  const Bpe bpe(learn_bpe({line}, 50), "merges");
  EXPECT_TRUE(bpe.decode(bpe.encode(split_words(line), {})) == line);
}

TEST(OnmtTokenizer, DecodesBytePieces) {
  const std::string bytes = learn_sentencepiece(testing::babble(100), 300, {.byte_fallback = true});
  for (const char* kwargs : {"{}", "{'spacer_annotate': True}", "{'joiner_annotate': True}"}) {
    const OnmtTokenizer tokenizer(TokenizerSettings::parse(kwargs, "kwargs"),
                                  std::make_unique<SentencePiece>(bytes, "model"));
    const std::string line = "ka 犬 lo犬mi <0xE7>";
    EXPECT_EQ(round_trip(tokenizer, vocabulary_of(tokenizer), line), line) << kwargs;
    EXPECT_EQ(tokenizer.decode({"<0xE7>"}), "\ufffd");
  }
}

// The pieces are pyonmttok 1.38's.
TEST(OnmtTokenizer, KeepsAMarkWithItsLetterUnlessTheModelWasTrainedOtherwise) {
  const testing::TempDir dir;
  TransformOptions options{.transforms = {TransformKind::onmt_tokenize}};
  options.sides.src = {.subword_model = dir.write("merges", "#version: 0.2\nकि ता\n"),
                       .subword_type = SubwordType::bpe};
  TextModel model(kControlTokens, kControlTokens);
  model.update(options);
  TextModel::Blobs blobs = model.to_blobs();
  const auto cut = [&](const char* line) {
    TextModel stored = TextModel::from_blobs(TextModel::from_blobs(blobs).to_blobs());
    stored.update(options);
    return TextCodec(stored).encode_source(line).tokens;
  };
  EXPECT_THAT(cut("किताब"), ElementsAre("किता", "ब"));
  EXPECT_THAT(cut("\u0301e\u0301\u0302ทั้ง"), ElementsAre("\u0301", "e\u0301\u0302", "ทั้", "ง"));
  blobs["src_cuts_marks"] = "true";
  EXPECT_THAT(cut("किताब"), ElementsAre("क", "ि", "त", "ा", "ब"));
}

TEST(Uppercase, LeavesScriptsWithoutCaseAlone) {
  const Pipeline pipeline = PipelineFactory({}).for_training({{TransformKind::uppercase}},
                                                             {.upper_corpus_ratio = 1}, nullptr);
  const Tokens caseless = split_words("कुत्ता दौड़ता สุนัขวิ่ง كَلْب כֶּלֶב がっこう 강아지 a≠b ❤️");
  Example example{split_words("cafe\u0301 Ёж"), caseless};
  RandomStream random(1);
  pipeline.apply(example, random);
  EXPECT_THAT(example.src, ElementsAre("CAFE", "ЕЖ"));
  EXPECT_EQ(join(example.tgt), "कुत्ता दौड़ता สุนัขวิ่ง كَلْب כֶּלֶב がっこう 강아지 A≠B ❤️");
}

// The tokens of a source that are no tag or marker, joined.
std::string text_tokens(const TextModel& model, const std::string& line) {
  const TextCodec codec(model);
  const Tokens tokens = codec.encode_source(line).tokens;
  const std::vector<bool> is_text = codec.text_positions(tokens, line);
  std::string text;
  for (std::size_t i = 0; i < tokens.size(); ++i) text += is_text[i] ? tokens[i] : "";
  return text;
}

TEST(TextCodec, TellsTagsFromTextWhereverTheyWereAdded) {
  using enum TransformKind;
  for (const std::vector<TransformKind>& order :
       {std::vector{sentencepiece, prefix, suffix}, std::vector{prefix, sentencepiece, suffix}}) {
    TextModel model(kControlTokens, kControlTokens);
    model.steps = {order, {"<de>", ""}, {"</s>", ""}};
    model.subwords.src.model = model.subwords.tgt.model = testing::babble_model();
    EXPECT_EQ(text_tokens(model, "kalo mi"), "▁kalo▁mi");
  }
}

TEST(TextCodec, TellsAPretrainedModelsLanguageTagsFromText) {
  const auto text_of = [](const PretrainedText& family, const Sided<std::string>& languages,
                          const std::string& line) {
    TextModel model(kControlTokens, kControlTokens);
    model.steps = {.transforms = {TransformKind::pretrained}, .language = languages};
    model.subwords.src =
        model.subwords.tgt = {.model = testing::babble_model(), .pretrained = family};
    return text_tokens(model, line);
  };
  EXPECT_EQ(text_of({&family_named("nllb"), {"eng_Latn", "deu_Latn"}}, {"eng_Latn", "deu_Latn"},
                    "kalo mi"),
            "▁kalo▁mi");
  EXPECT_EQ(text_of({&family_named("marian"), {">>deu<<"}}, {"", "deu"}, "kalo mi"), "▁kalo▁mi");
  EXPECT_EQ(text_of({&family_named("marian"), {">>deu<<"}}, {}, ">>deu<< kalo mi"), "▁kalo▁mi");
}

}  // namespace
}  // namespace onmt
