// Against the files that OpenNMT-py was run on, and those that it wrote.
#include <gmock/gmock.h>

#include <set>

#include "onmt/data/build_vocabulary.h"
#include "onmt/data/text_setup.h"
#include "onmt/data/training_stream.h"
#include "onmt/text/text_codec.h"
#include "tests/support/files.h"

namespace onmt {
namespace {

using testing::file_lines;

class ReferenceData : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!testing::reference_data("")) GTEST_SKIP() << "ONMT_TEST_DATA is not set";
  }

  static std::string path(const std::string& name) { return *testing::reference_data(name); }

  static DataOptions with_corpus(const std::string& stem, const std::string& model) {
    DataOptions options;
    options.corpora = {{.name = "corpus", .path = {path(stem + ".en"), path(stem + ".de")}}};
    options.transform.transforms = {TransformKind::sentencepiece};
    for (const Side side : kSides) options.transform.sides[side].subword_model = path(model);
    return options;
  }
};

TEST_F(ReferenceData, EveryBatchOfTheTrajectoryIsItsSixteenPairs) {
  DataOptions options = with_corpus("opennmt-py/trajectory/batch", "opennmt-py/variants/spm.model");
  options.vocabulary.files.src.path = path("opennmt-py/trajectory/vocab.en");
  options.vocabulary.files.tgt.path = path("opennmt-py/trajectory/vocab.de");
  options.bucket_size = options.batch_size = 16;
  const Dataset dataset(options);
  const TextModel text = make_text_model(options);

  const TextCodec codec(text);
  const Tokens sources = file_lines(options.corpora[0].path.src);
  const Tokens targets = file_lines(options.corpora[0].path.tgt);
  std::multiset<std::pair<TokenIds, TokenIds>> expected;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    expected.emplace(codec.encode_source(sources[i]).ids, codec.encode_target(targets[i]).ids);
  }
  ASSERT_EQ(expected.size(), 16);

  TrainingStream stream(dataset, text, {});
  for (int step = 0; step < 40; ++step) {
    std::multiset<std::pair<TokenIds, TokenIds>> found;
    const Batch batch = stream.next().value();
    for (const Pair& pair : batch) found.emplace(pair.src, pair.tgt);
    ASSERT_EQ(found, expected);
  }
}

TEST_F(ReferenceData, Multi30kVocabularyIsOpenNmtPysFollowedByTheUnseenPieces) {
  const testing::TempDir dir;
  DataOptions options = with_corpus("multi30k/train", "opennmt-py/multi30k/spm.model");
  options.vocabulary.files.src.path = dir / "vocab";
  options.vocabulary.share_vocab = true;
  options.training_transform.sides.src.seq_length = 100;
  options.training_transform.sides.tgt.seq_length = 100;
  build_vocabulary(options, {});

  const Tokens theirs = file_lines(path("opennmt-py/multi30k/vocab.txt"));
  const Tokens ours = file_lines(dir / "vocab");
  ASSERT_GE(ours.size(), theirs.size());
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (i < theirs.size()) {
      ASSERT_EQ(ours[i], theirs[i]);
    } else {
      ASSERT_TRUE(ours[i].ends_with("\t0")) << ours[i];
    }
  }
}

}  // namespace
}  // namespace onmt
