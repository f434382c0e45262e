#include "onmt/text/vocabulary_file.h"
#include "onmt/text/vocabulary_options.h"
#include "tests/support/files.h"
#include "tests/text/support.h"

namespace onmt {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::is_refused;

class VocabularyFile : public ::testing::Test {
 protected:
  Tokens read(const std::string& bytes, int min_count = 0) const {
    return read_vocabulary_file(dir.write("vocab", bytes), min_count);
  }

  Sided<Vocabulary> load(const std::string& bytes, const Sided<Tokens>& specials = {}) {
    options.files.src.path = dir.write("vocab", bytes);
    options.share_vocab = true;
    return load_vocabularies(options, specials);
  }

  testing::TempDir dir;
  VocabularyOptions options{.vocab_size_multiple = 1};
};

TEST_F(VocabularyFile, AnyTokenSurvives) {
  const Tokens parts = {" ",    "\t",   "\n",       "\r",       "\0"s,      "%",      "%41",
                        "7",    "-1.5", "\xc2\xa0", "\xc2\x85", "\u2028",   "\ufeff", "\xff\xfe",
                        "\xc3", "\\",   "escaped",  "ü",        "\x1f\x8b", "a"};
  RandomStream random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Tokens tokens(1 + random.below(12));
    std::vector<CountedToken> entries;
    for (std::string& token : tokens) {
      for (auto n = random.below(4); n > 0; --n) token += parts[random.below(std::ssize(parts))];
      entries.push_back({token, random.below(100)});
    }
    write_vocabulary_file(dir / "vocab", entries);
    ASSERT_EQ(read_vocabulary_file(dir / "vocab"), tokens);
    ASSERT_EQ(unpack_tokens(pack_tokens(tokens)), tokens);
  }
}

TEST_F(VocabularyFile, OrdinaryTokensAreWrittenAsOpenNmtPyWritesThem) {
  write_vocabulary_file(dir / "vocab", {{"▁the", 12}, {"100%", 3}, {"a\\n", 1}});
  EXPECT_EQ(testing::file_bytes(dir / "vocab"), "▁the\t12\n100%\t3\na\\n\t1\n");
}

TEST_F(VocabularyFile, IsReadInEveryFormThatPeopleSave) {
  for (const char* bytes : {"a\t5\n12\t3\n", " a 5\n12   3 \n\n", "\ufeffa\t5\r\n12\t3", "a\n12"}) {
    EXPECT_THAT(read(bytes), ElementsAre("a", "12")) << bytes;
  }
  EXPECT_THAT(read("\xc2\xa0\t9\n\t8\na b\t7\n \t6\n"), ElementsAre("\xc2\xa0", "", "a b", " "));
  EXPECT_THAT(read("a\n\nb\n"), ElementsAre("a", "", "b"));
}

TEST_F(VocabularyFile, MinimumCountAppliesToCountsButNotToScores) {
  EXPECT_THAT(read("a\t3\nb\t1\nc\t2\n", 2), ElementsAre("a", "c"));
  EXPECT_THAT(read("<unk>\t0\n▁a\t-0\nb\t-3.25\n", 2), ElementsAre("<unk>", "▁a", "b"));
}

TEST_F(VocabularyFile, BadLinesAreRefusedByNumber) {
  EXPECT_THAT([&] { read("a\t3\nb\nc\t1\n"); }, is_refused("vocab:2: expected a token"));
  EXPECT_THAT([&] { read("a\t3\n\nc\t1\n"); }, is_refused("vocab:2"));
  EXPECT_THAT([&] { read("a\t3\n\xe4\t1\n"); }, is_refused("vocab:2"));
  EXPECT_THAT([&] { read("a%4\t3\tescaped\n"); }, is_refused("vocab:1"));
  EXPECT_THAT([&] { read("token\tcount\na\t3\nb\t1\n"); }, is_refused("vocab:1: expected a token"));
  EXPECT_THAT([&] { read(""); }, is_refused("empty"));
}

TEST_F(VocabularyFile, SpecialsComeFirstThenTheFileThenFillers) {
  options.files.src.size = 8;
  options.vocab_size_multiple = 5;
  EXPECT_THAT(load("b\t1\na\t9\nc\t5\n", {{"<mask>"}, {"<de>"}}).tgt.tokens(),
              ElementsAre("<unk>", "<blank>", "<s>", "</s>", "<mask>", "<de>", "b", "a",
                          "averyunlikelytoken0", "averyunlikelytoken1"));
}

TEST_F(VocabularyFile, SpecialsInTheFileKeepTheirPlaceAndOutlastTheSizeLimit) {
  options.files.src.size = 5;
  EXPECT_THAT(load("a\n<unk>\nb\n</s>\n").src.tokens(),
              ElementsAre("<blank>", "<s>", "a", "<unk>", "</s>"));
  options.files.src.size = 4;
  EXPECT_THAT([&] { load("a\n"); }, is_refused("src_vocab_size"));
}

TEST_F(VocabularyFile, RepeatsAreNamedAndTakeNoId) {
  EXPECT_THAT(testing::log_of([&] { EXPECT_EQ(load("a\nb\na\nc\n").src.find("c"), 6); }),
              HasSubstr("repeats 'a'"));
}

TEST(Vocabulary, TextNeverBecomesAControlToken) {
  const Vocabulary vocabulary({"<s>", "<blank>", "</s>", "<unk>", "a"});
  EXPECT_THAT(vocabulary.encode(Tokens{"<s>", "<blank>", "</s>", "a", "b"}),
              ElementsAre(3, 3, 3, 4, 3));
  EXPECT_EQ(vocabulary.find("</s>"), 2);
  EXPECT_THAT([] { Vocabulary(Tokens{"a"}); }, is_refused("<unk>"));
}

TEST(Words, OnlyAsciiWhitespaceSeparatesThem) {
  EXPECT_THAT(split_words(" a \t\rb\u00a0c\u2028\vd\0e "s),
              ElementsAre("a", "b\u00a0c\u2028", "d\0e"s));
}

}  // namespace
}  // namespace onmt
