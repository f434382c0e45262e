#include "onmt/data/data_check.h"
#include "onmt/text/sentencepiece.h"
#include "onmt/text/text_codec.h"
#include "onmt/text/vocabulary_file.h"
#include "tests/data/support.h"

namespace onmt {
namespace {

using testing::as_file;
using testing::babble;
using ::testing::ElementsAre;
using testing::file_bytes;
using ::testing::HasSubstr;
using testing::is_refused;

class Building : public testing::DataTest {
 protected:
  void use_subwords(TransformKind kind) {
    options.transform.transforms = {kind};
    options.transform.sides.src.subword_model = dir / "subwords";
  }

  void use_two_vocabularies() {
    options.vocabulary.share_vocab = false;
    options.vocabulary.files.tgt.path = dir / "vocab.tgt";
  }

  void check() {
    open();
    check_data(*dataset, *text);
  }
};

using Checking = Building;

TEST_F(Building, CountsTrainingTextByFrequencyThenFirstAppearance) {
  add("a", "b a </s>\nc a\n", "x\ny b\n").weight = 5;
  add("valid", "v\n", "v\n");
  build_vocabulary(options, {});
  EXPECT_EQ(file_bytes(dir / "vocab"), "b\t2\na\t2\nc\t1\nx\t1\ny\t1\n");
  use_two_vocabularies();
  build_vocabulary(options, {.overwrite = true, .n_sample = 1});
  EXPECT_EQ(file_bytes(dir / "vocab"), "b\t1\na\t1\n");
  EXPECT_EQ(file_bytes(dir / "vocab.tgt"), "x\t1\n");
}

TEST_F(Building, ThreadsChangeNothing) {
  add("a", as_file(babble(9000, 1)), as_file(babble(9000, 2)));
  configure("transforms: [tokendrop]");
  build_vocabulary(options, {.num_threads = 1});
  const std::string expected = file_bytes(dir / "vocab");
  build_vocabulary(options, {.overwrite = true, .num_threads = 3});
  EXPECT_EQ(file_bytes(dir / "vocab"), expected);
}

TEST_F(Building, FilesInTheWayAreFoundBeforeAnyCorpusIsRead) {
  add("a", "x\n", "y\n").path.tgt = dir / "absent";
  dir.write("vocab", "precious");
  EXPECT_THAT([&] { build_vocabulary(options, {}); }, is_refused("set overwrite"));
  EXPECT_THAT([&] { build_vocabulary(options, {.overwrite = true, .dump_samples = true}); },
              is_refused("save_data"));
  EXPECT_EQ(file_bytes(dir / "vocab"), "precious");
  options.vocabulary.files.src.path = dir / "a.src";
  EXPECT_THAT([&] { build_vocabulary(options, {.overwrite = true}); }, is_refused("is a corpus"));
}

TEST_F(Building, CoversEveryPieceOfASentencePieceModel) {
  add("a", "ka\n", "lo\n");
  use_subwords(TransformKind::sentencepiece);
  dir.write("subwords", testing::babble_model());
  build_vocabulary(options, {});
  EXPECT_THAT(read_vocabulary_file(dir / "vocab"),
              ::testing::UnorderedElementsAreArray(
                  SentencePiece(testing::babble_model(), "model").inventory()));
}

TEST_F(Building, LearnsEitherKindOfSubwordsAndDumpsSamples) {
  const Tokens lines = babble(200);
  add("a", as_file(lines), as_file(lines));
  for (const TransformKind kind : {TransformKind::sentencepiece, TransformKind::bpe}) {
    use_subwords(kind);
    build_vocabulary(options, {.save_data = dir / "run/example",
                               .overwrite = true,
                               .dump_samples = true,
                               .learn_subwords = true,
                               .learn_subwords_size = 50});
    const TextCodec codec(make_text_model(options));
    const Tokens samples = testing::file_lines(dir / "run/sample/a.sample.tgt");
    ASSERT_EQ(samples.size(), lines.size());
    EXPECT_NE(samples, lines);
    for (std::size_t i = 0; i < lines.size(); ++i) {
      ASSERT_EQ(codec.decode(codec.vocabularies().tgt.encode(split_words(samples[i]))), lines[i]);
    }
  }
}

TEST_F(Building, TrainingMakesOnlyWhatIsMissing) {
  add("a", as_file(babble(100, 1)), as_file(babble(100, 2)));
  use_subwords(TransformKind::bpe);
  use_two_vocabularies();
  options.transform.sides.tgt.subword_model = dir / "subwords.tgt";
  open();
  EXPECT_NE(file_bytes(dir / "subwords"), file_bytes(dir / "subwords.tgt"));

  const std::string target = file_bytes(dir / "vocab.tgt");
  std::filesystem::remove(dir / "vocab.tgt");
  dir.write("vocab", "edited\n");
  open();
  EXPECT_EQ(file_bytes(dir / "vocab"), "edited\n");
  EXPECT_EQ(file_bytes(dir / "vocab.tgt"), target);

  std::filesystem::remove(dir / "subwords");
  EXPECT_THAT([&] { open(); }, is_refused("this subword model is missing"));
}

TEST_F(Building, TagsJoinTheVocabularyAndReachTranslationOnlyIfAllCorporaAgree) {
  add("a", "x\n", "y\n").steps = {.prefix = {"<de>", ""}, .suffix = {"<end>", ""}};
  add("b", "x\n", "y\n").steps = {.prefix = {"<fr>", ""}, .suffix = {"<end>", ""}};
  configure("transforms: [prefix, suffix]");
  dir.write("vocab", "x\ny\n");
  open();
  EXPECT_THAT(text->vocabularies.src.decode({4, 5, 6}), ElementsAre("<de>", "<end>", "<fr>"));
  EXPECT_THAT(TextCodec(*text).encode_source("x").tokens, ElementsAre("x", "<end>"));

  dump_samples(*dataset, *text, {.save_data = dir / "example"});
  EXPECT_EQ(file_bytes(dir / "sample/b.sample.src"), "<fr> x <end>\n");
}

TEST_F(Checking, LogsTheRates) {
  add("a", "a b c new\na b c a b\n", "a\na\n");
  dir.write("vocab", "a\nb\nc\n");
  configure("src_seq_length: 4");
  EXPECT_THAT(testing::log_of([&] { check(); }),
              HasSubstr("50.0% dropped; unknown tokens: 25.00% of the source, 0.00%"));
}

TEST_F(Checking, RefusesSwappedVocabularies) {
  add("a", "the dog\n", "der Hund\n");
  use_two_vocabularies();
  check();
  std::swap(options.vocabulary.files.src, options.vocabulary.files.tgt);
  EXPECT_THAT([&] { check(); }, is_refused("swapped"));
}

TEST_F(Checking, RefusesAVocabularyThatDoesNotMatchTheSubwords) {
  add("a", as_file(babble(100)), as_file(babble(100)));
  use_subwords(TransformKind::sentencepiece);
  check();
  dir.write("subwords", learn_sentencepiece({"xyz zyx 123 321"}, 30));
  dir.write("vocab", "▁kalo\n▁mine\n");
  EXPECT_THAT([&] { check(); }, is_refused("another subword model"));
  dir.write("vocab", "kalo\nmine\n");
  EXPECT_THAT([&] { check(); }, is_refused("without the subword transform"));
  dir.write("vocab", "▁kalo\n▁mine\n");
  options.transform = {};
  EXPECT_THAT([&] { check(); }, is_refused("lists no subword transform"));
}

TEST_F(Checking, OnlyWarnsOfWhatMayBeMeant) {
  add("a", "▁ka lo ▁mi ne ▁su tra ▁ing\n", "▁lo\n");
  use_subwords(TransformKind::sentencepiece);
  dir.write("subwords", testing::babble_model());
  configure("src_vocab_size: 6");
  const std::string log = testing::log_of([&] { check(); });
  EXPECT_THAT(log, HasSubstr("cut into subwords already"));
  EXPECT_THAT(log, HasSubstr("may be too tight"));
}

}  // namespace
}  // namespace onmt
