#include "onmt/checkpoint/migration.h"

#include <gmock/gmock.h>
#include <yaml-cpp/yaml.h>

#include "onmt/checkpoint/training_state.h"
#include "onmt/data/cursor.h"

namespace onmt::testing {
namespace {

using ::testing::ElementsAre;

StoredRun migrated(int version, StoredRun run) {
  migrate(version, run);
  return run;
}

TEST(Migration, ATableWhoseHeaderWasNoOptionYetHasNone) {
  const StoredRun run{
      {{"data",
        "{a: {path_tsv: a.tsv}, b: {path_tsv: b.tsv, tsv_header: null}, c: {path_src: c}}"}}};
  const YAML::Node data = YAML::Load(migrated(1, run).options.at("data"));
  EXPECT_FALSE(data["a"]["tsv_header"].as<bool>() || data["a"]["tsv_quotes"].as<bool>());
  EXPECT_TRUE(data["b"]["tsv_header"].IsNull());
  EXPECT_FALSE(data["c"]["tsv_header"].IsDefined());
  EXPECT_EQ(migrated(2, run).options, run.options);
}

TEST(Migration, MergesCutMarksUnlessTheFileSaysThatTheyJoinThem) {
  const StoredRun run = migrated(
      1, {{},
          {{"src_subword_type", "bpe"}, {"tgt_subword_type", "bpe"}, {"tgt_joins_marks", "true"}}});
  EXPECT_TRUE(run.text.contains("src_cuts_marks"));
  EXPECT_FALSE(run.text.contains("tgt_cuts_marks"));
}

TEST(Migration, TheStateKeepsItsScoresAndCounts) {
  const StoredRun run{
      {{"label_smoothing", "0.1"}, {"seed", "3"}},
      {},
      R"({"step": 9, "best_scores": {"BLEU": 20, "ppl of the best scores": -7}, "data_cursor":
          "{\"bucket\":0,\"pairs_consumed\":4,\"positions\":[{\"corpus\":\"a\",\"credit\":0,)"
      R"(\"fingerprint\":1,\"tally\":{\"drops\":[0,0,0,0,5,0],\"kept\":8,\"truncated\":0}}]}"})"};
  const TrainingState state = TrainingState::from_json(migrated(1, run).state);
  EXPECT_EQ(state.step, 9);
  EXPECT_THAT(state.best_scores, ElementsAre(::testing::Pair("BLEU", 20)));
  EXPECT_EQ(state.best_scores_tie_break, -7);
  EXPECT_EQ(state.best_checkpoint_tie_break, std::numeric_limits<double>::lowest());
  EXPECT_THAT(state.contest_options, ElementsAre(::testing::Pair("label_smoothing", "0.1")));
  EXPECT_THAT(DataCursor::from_json(state.data_cursor).positions[0].tally.filtered,
              ElementsAre(::testing::Pair("over the length limit", 5)));
}

}  // namespace
}  // namespace onmt::testing
