#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "onmt/text/text_codec.h"
#include "onmt/text/tokenizer/onmt_tokenizer.h"
#include "tests/support/files.h"
#include "tests/text/support.h"

namespace onmt {
namespace {

std::shared_ptr<const SubwordModel> tokenizer_for(const std::string& kwargs,
                                                  const std::string& subwords) {
  if (subwords == "none")
    return std::make_shared<OnmtTokenizer>(TokenizerSettings::parse(kwargs, "kwargs"));
  const bool merges = subwords == "bpe";
  const char* model =
      merges ? "tests/fixtures/tokenizer/merges" : "tests/fixtures/opennmt-py/spm.model";
  const SubwordSpec spec{.model = testing::file_bytes(testing::source_path(model)),
                         .type = merges ? SubwordType::bpe : SubwordType::sentencepiece,
                         .kwargs = kwargs};
  return spec.load(TransformKind::onmt_tokenize, Side::src);
}

TEST(OnmtTokenizer, EqualsPyonmttokInEveryModeAndBothWays) {
  const auto cases =
      testing::file_lines(testing::source_path("tests/fixtures/tokenizer/cases.jsonl"));
  ASSERT_GT(cases.size(), 100);
  for (const std::string& text : cases) {
    const auto expected = nlohmann::json::parse(text);
    const std::string kwargs = expected["kwargs"];
    const std::string subwords = expected["subwords"];
    SCOPED_TRACE(fmt::format("{} {}", kwargs, subwords));
    const auto tokenizer = tokenizer_for(kwargs, subwords);
    for (std::size_t i = 0; i < expected["lines"].size(); ++i) {
      const std::string line = expected["lines"][i];
      const Tokens tokens = split_fields(expected["tokens"][i].get<std::string>(), '\t');
      EXPECT_EQ(join(tokenizer->encode(split_words(line), {}), "\t"), join(tokens, "\t"));
      // In mode none, we restore spaces that pyonmttok doubles or leaves escaped.
      const bool is_our_own = kwargs.find("'none'") != std::string::npos &&
                              (subwords == "bpe" || line.find("｟") != std::string::npos);
      if (!is_our_own)
        EXPECT_EQ(tokenizer->decode(tokens), expected["joined"][i].get<std::string>());
    }
  }
}

TEST(OnmtTokenizer, LeavesWhatOnlyLooksLikeAnEscapeAlone) {
  const auto tokenizer = tokenizer_for("{'mode': 'space', 'no_substitution': True}", "none");
  EXPECT_EQ(tokenizer->decode(tokenizer->encode({"5％2020"}, {})), "5％2020");
}

// The pieces are pyonmttok 1.38's.
TEST(OnmtTokenizer, AVocabularyRestrictsPiecesAsTheyAreWrittenWithTheirJoiners) {
  const SubwordSpec spec{.model = "#version: 0.2\na b</w>\n",
                         .type = SubwordType::bpe,
                         .kwargs = "{'mode': 'aggressive', 'joiner_annotate': True}",
                         .allowed = Tokens{"ab"}};
  const auto tokenizer = spec.load(TransformKind::onmt_tokenize, Side::src);
  EXPECT_EQ(join(tokenizer->encode({"ab", "ab｟x｠", "(ab"}, {})), "ab ab ￭｟x｠ (￭ ab");
  const SubwordSpec digits{.model = "#version: 0.2\n1 2</w>\n",
                           .type = SubwordType::bpe,
                           .kwargs = spec.kwargs,
                           .allowed = Tokens{"12", "12￭"}};
  EXPECT_EQ(join(digits.load(TransformKind::onmt_tokenize, Side::src)->encode({"12a", "a12"}, {})),
            "12￭ a a ￭1￭ 2");
}

TEST(OnmtTokenizer, CaseMarkupAndLoneJoinersBelongToTheirWords) {
  const Tokens specials = {"<unk>", "<blank>", "<s>", "</s>"};
  TextModel model(specials, specials);
  model.steps.transforms = {TransformKind::onmt_tokenize};
  model.subwords.src.kwargs =
      "{'mode': 'aggressive', 'joiner_annotate': True, 'joiner_new': True, 'case_markup': True}";
  const TextCodec codec(model);
  const std::string line = "The BIG WiFi, too";
  std::vector<int> expected;
  const Tokens words = split_words(line);
  for (int word = 0; word < std::ssize(words); ++word)
    expected.insert(expected.end(), codec.encode_source(words[word]).tokens.size(), word);
  EXPECT_EQ(codec.pipeline().word_numbers(codec.encode_source(line).tokens, words, Side::src),
            expected);
}

}  // namespace
}  // namespace onmt
