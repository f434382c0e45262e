#include "onmt/text/text_codec.h"
#include "tests/text/support.h"

namespace onmt {
namespace {

TextModel model_with(const Steps& steps, const SubwordSpec& subwords) {
  const Tokens specials = {"<unk>", "<blank>", "<s>", "</s>"};
  TextModel model(specials, specials);
  model.steps = steps;
  model.subwords = {subwords, subwords};
  return model;
}

TEST(WordNumbers, AreWhatCuttingEachWordAloneGives) {
  using enum TransformKind;
  const SubwordSpec pieces{.model = testing::babble_model()};
  SubwordSpec joined = pieces;
  joined.type = SubwordType::sentencepiece;
  joined.kwargs = "{'joiner_annotate': True}";
  const SubwordSpec merges{.model = "#version: 0.2\nk a\nl o</w>\n"};

  std::vector<std::string> lines = testing::babble(50);
  // SentencePiece splits the first word and removes the third.
  lines.emplace_back("ka\u00a0lo mine \x01 ﬁ 漢字 sulo");
  for (const auto& [kind, subwords] :
       {std::pair{sentencepiece, pieces}, {onmt_tokenize, joined}, {bpe, merges}}) {
    const TextCodec plain(model_with({{kind}}, subwords));
    const auto size = [&](const std::string& text) { return plain.encode_source(text).ids.size(); };
    for (const bool cuts_tags : {false, true}) {
      const std::vector order =
          cuts_tags ? std::vector{prefix, suffix, kind} : std::vector{kind, prefix, suffix};
      const TextCodec codec(model_with({order, {"lomi ne"}, {"traka"}}, subwords));
      for (const std::string& line : lines) {
        const Tokens words = split_words(line);
        std::vector<int> expected(cuts_tags ? size("lomi ne") : 2, -1);
        for (int word = 0; word < std::ssize(words); ++word) {
          expected.insert(expected.end(), size(words[word]), word);
        }
        expected.insert(expected.end(), cuts_tags ? size("traka") : 1, -1);
        EXPECT_EQ(codec.pipeline().word_numbers(codec.encode_source(line).tokens, words, Side::src),
                  expected)
            << join(codec.encode_source(line).tokens);
      }
    }
  }
}

}  // namespace
}  // namespace onmt
