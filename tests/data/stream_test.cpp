#include <barrier>
#include <map>
#include <set>

#include "onmt/data/permutation.h"
#include "onmt/data/training_stream.h"
#include "onmt/data/validation_stream.h"
#include "tests/data/support.h"

namespace onmt {
namespace {

using testing::as_file;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::is_refused;
using testing::log_of;

class Stream : public testing::DataTest {
 protected:
  TrainingStream start(const std::optional<DataCursor>& cursor = std::nullopt) const {
    return {*dataset, *text, settings, cursor};
  }

  // The first word of every pair until the stream ends.
  Tokens drain() const {
    Tokens names;
    TrainingStream stream = start();
    while (const std::optional<Batch> batch = stream.next()) {
      for (const Pair& pair : *batch) {
        EXPECT_EQ(pair.src.front(), pair.tgt.front());
        names.push_back(text->vocabularies.src.token(pair.src.front()));
      }
    }
    return names;
  }

  // Everything about each remaining batch, and about the stream just after it.
  static Tokens trace(TrainingStream& stream, std::vector<std::string>* cursors = nullptr) {
    Tokens lines;
    while (const std::optional<Batch> batch = stream.next()) {
      std::string line = fmt::format("{} {}", stream.epochs(), stream.cursor().to_json());
      for (const Pair& pair : *batch) {
        line += ::testing::PrintToString(std::tuple(pair.key, pair.src, pair.tgt));
      }
      lines.push_back(line);
      if (cursors) cursors->push_back(stream.cursor().to_json());
    }
    return lines;
  }

  StreamSettings settings{.seed = 5, .epochs = 1};
};

TEST(Shuffle, IsAPermutationOfAnySize) {
  for (const int size : {1, 2, 3, 4, 5, 15, 16, 17, 1000, 4097}) {
    std::set<std::int64_t> items;
    for (int i = 0; i < size; ++i) items.insert(shuffled(i, size, size));
    EXPECT_EQ(items.size(), size);
    EXPECT_EQ(*items.rbegin(), size - 1);
  }
}

TEST(Shuffle, MakesEveryOrderEquallyLikely) {
  std::map<std::array<std::int64_t, 3>, int> orders;
  for (int key = 0; key < 12'000; ++key) {
    ++orders[{shuffled(0, 4, key), shuffled(1, 4, key), shuffled(2, 4, key)}];
  }
  EXPECT_EQ(orders.size(), 24);
  for (const auto& [order, count] : orders) EXPECT_NEAR(count, 500, 90);
}

TEST(Bucketing, EveryPairIsInOneBatchThatIsFullButWithinTheLimit) {
  RandomStream random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const bool tokens = trial % 3 > 0;
    const BatchLimit limit{tokens ? BatchType::tokens : BatchType::sents,
                           1 + random.below(tokens ? 400 : 20), 1 + int(random.below(4))};
    std::vector<Pair> pairs(random.below(120));
    for (Pair& pair : pairs)
      pair = {TokenIds(1 + random.below(40)), TokenIds(1 + random.below(40))};
    const auto groups = group_by_length(pairs, limit);
    std::vector<std::size_t> order;
    for (const auto& group : groups) order.insert(order.end(), group.begin(), group.end());
    ASSERT_EQ(std::set(order.begin(), order.end()).size(), pairs.size());
    ASSERT_EQ(order.size(), pairs.size());
    ASSERT_TRUE(std::ranges::is_sorted(order, {}, [&](auto i) { return pairs[i].src.size(); }));

    std::size_t begin = 0;
    const auto cost = [&](std::size_t count) {
      std::size_t width = 1;
      count = std::min(count, order.size() - begin);
      for (std::size_t i = begin; tokens && i < begin + count; ++i) {
        width = std::max({width, pairs[order[i]].src.size(), pairs[order[i]].tgt.size() + 2});
      }
      return static_cast<std::int64_t>(count * width);
    };
    for (const auto& group : groups) {
      const int count = static_cast<int>(group.size());
      ASSERT_TRUE(cost(count) <= limit.size || count == 1);
      if (&group == &groups.back()) break;
      ASSERT_TRUE(count % limit.multiple == 0 || count < limit.multiple);
      ASSERT_GT(cost(count + (count < limit.multiple ? 1 : limit.multiple)), limit.size);
      begin += count;
    }
  }
}

TEST_F(Stream, EachEpochHasEveryPairOnceInANewOrder) {
  add_numbered("a", 200);
  configure("{batch_size: 8, bucket_size: 64}");
  settings.epochs = 2;
  open();
  const Tokens names = drain();
  ASSERT_EQ(names.size(), 400);
  EXPECT_THAT(std::set(names.begin(), names.begin() + 200), ::testing::SizeIs(200));
  EXPECT_THAT(std::set(names.begin() + 200, names.end()), ::testing::SizeIs(200));
  EXPECT_NE(Tokens(names.begin(), names.begin() + 200), Tokens(names.begin() + 200, names.end()));
  EXPECT_EQ(drain(), names);
  ++settings.seed;
  EXPECT_NE(drain(), names);
}

TEST_F(Stream, FractionalWeightsSetTheShares) {
  add_numbered("a", 100).weight = 0.5;
  add_numbered("b", 30).weight = 1.25;
  add_numbered("c", 10).weight = 0;
  open();
  std::map<char, int> lines;
  for (const std::string& name : drain()) ++lines[name[0]];
  EXPECT_EQ(lines['a'], 100);
  EXPECT_NEAR(lines['b'], 250, 2);
  EXPECT_EQ(lines['c'], 0);
}

TEST_F(Stream, ResumesExactlyAfterEveryBatch) {
  Tokens sources = testing::babble(40, 1);
  sources[7] = "";
  add("a", as_file(sources), as_file(testing::babble(40, 2))).weight = 1.7;
  add("b", as_file(testing::babble(9, 3)), as_file(testing::babble(9, 4)));
  options.transform.sides.src.subword_model = dir.write("spm", testing::babble_model());
  configure(R"({transforms: [sentencepiece, switchout, tokendrop], src_seq_length: 25,
                src_subword_nbest: -1, src_subword_alpha: 0.3, tgt_subword_nbest: 4,
                batch_type: tokens, batch_size: 100, bucket_size: 25})");
  settings.epochs = 2.5;
  open();
  std::vector<std::string> cursors;
  TrainingStream whole = start();
  const Tokens expected = trace(whole, &cursors);
  ASSERT_GT(expected.size(), 20);
  EXPECT_EQ(whole.epochs(), 2.5);
  EXPECT_GT(whole.cursor().positions[0].tally[Drop::filtered], 0);
  for (int done = 1; done <= std::ssize(expected); ++done) {
    TrainingStream resumed = start(DataCursor::from_json(cursors[done - 1]));
    ASSERT_EQ(trace(resumed), Tokens(expected.begin() + done, expected.end())) << done;
    ASSERT_EQ(resumed.cursor(), whole.cursor());
  }
}

TEST_F(Stream, ResumeNoticesOtherData) {
  add("a", "x\n", "y\n");
  open();
  const DataCursor cursor = start().cursor();
  dir.write("a.tgt", "z\n");
  open();
  EXPECT_THAT([&] { start(cursor); }, is_refused("corpus 'a' has changed"));
  add("b", "x\n", "y\n");
  open();
  EXPECT_THAT([&] { start(cursor); }, is_refused("corpora were"));
  EXPECT_THAT([] { DataCursor::from_json("{}"); }, is_refused("damaged"));
}

TEST_F(Stream, AccountsForEveryPairAndNamesTheUnexpectedDrops) {
  const std::string huge(kMaxLineBytes + 1, 'x');
  add("a", as_file({"1", "2", "3\xff", huge, "5 x x x x", "6", "7 x x x", "1"}),
      as_file({"1", " ", "3", "4", "5", "6 y y y", "7", "1"}));
  configure("{src_seq_length: 4, src_seq_length_trunc: 2}");
  settings.longest.tgt = 3;
  open();
  const std::string log = log_of([&] { EXPECT_THAT(drain(), ElementsAre("1", "1", "7")); });
  for (const char* part :
       {"a.tgt:2: pair skipped: an empty side", "a.src:3: pair skipped: invalid UTF-8",
        "a.src:4: pair skipped: a line over", "a.tgt:6: pair skipped: too long for the memory plan",
        "read 8 = kept 3 + dropped 5", "over the length limit: 1",
        "1 of the kept were truncated"}) {
    EXPECT_THAT(log, HasSubstr(part));
  }
}

TEST_F(Stream, TinyCorpusFillsItsBatchesButNotAHugeBucket) {
  add_numbered("a", 4);
  configure("{batch_size: 10, bucket_size: 1000000000}");
  settings.epochs.reset();
  open();
  TrainingStream stream = start();
  for (int i = 0; i < 16; ++i) EXPECT_EQ(stream.next().value().size(), 10);
  EXPECT_EQ(stream.cursor().bucket, 1);
}

// Noise, drops, two corpora, and buckets that end in the middle of a chunk of draws.
class MixedStream : public Stream {
 protected:
  MixedStream() {
    add_numbered("a", 1500).weight = 3;
    add_numbered("b", 90);
    configure(
        "{transforms: [tokendrop], tokendrop_temperature: 1, bucket_size: 700, batch_size: 50}")
        .throw_errors();
    settings.longest.src = 6;
    settings.epochs = 2;
    open();
    TrainingStream stream = start();
    alone = trace(stream, &cursors);
  }

  Tokens alone;  // The trace of one thread.
  std::vector<std::string> cursors;
};

TEST_F(MixedStream, IsTheSameAndResumesAtAnyThreadCount) {
  for (const int threads : {2, 5}) {
    settings.workers.threads = threads;
    TrainingStream whole = start();
    EXPECT_EQ(trace(whole), alone);
    TrainingStream resumed = start(DataCursor::from_json(cursors[19]));
    EXPECT_EQ(trace(resumed), Tokens(alone.begin() + 20, alone.end()));
  }
}

TEST_F(MixedStream, IsTheSameWhenRanksShareTheWork) {
  constexpr int kRanks = 3;
  std::vector<Workers::Numbers> shares(kRanks);
  std::barrier meeting(kRanks);
  std::vector<std::future<Tokens>> traces;
  for (int rank = 0; rank < kRanks; ++rank) {
    StreamSettings own = settings;
    own.workers = {2, rank, kRanks, [&, rank](const Workers::Numbers& numbers) {
                     shares[rank] = numbers;
                     meeting.arrive_and_wait();
                     auto all = shares;
                     meeting.arrive_and_wait();
                     return all;
                   }};
    traces.push_back(std::async(std::launch::async, [this, own] {
      TrainingStream stream(*dataset, *text, own);
      return trace(stream);
    }));
  }
  for (std::future<Tokens>& seen : traces) EXPECT_EQ(seen.get(), alone);
  EXPECT_NE(shares[0], shares[1]);
}

TEST(Draws, SurviveTheWayToAnotherRank) {
  const DrawnChunk sent{
      std::nullopt, Drawn{{{5, 6}, {7}, 0xfedcba9887654321, {{1, 0}}}, 99, true},
      Drawn{.drop = Drop::too_long_for_memory, .faulty_side = Side::tgt, .faulty_length = 70},
      Drawn{.drop = Drop::filtered, .filter_reason = "no verb"}};
  const DrawnChunk got = decode(encode(sent));
  ASSERT_EQ(got.size(), 4);
  EXPECT_EQ(got[3]->filter_reason, "no verb");
  EXPECT_FALSE(got[0]);
  const Pair& pair = got[1]->pair;
  EXPECT_EQ(std::tuple(pair.src, pair.tgt, pair.key, pair.links.at(0).src, got[1]->bytes,
                       got[1]->truncated),
            std::tuple(TokenIds{5, 6}, TokenIds{7}, 0xfedcba9887654321, 1, 99, true));
  EXPECT_EQ(std::tuple(*got[2]->drop, got[2]->faulty_side, got[2]->faulty_length),
            std::tuple(Drop::too_long_for_memory, Side::tgt, 70));
}

TEST(Tally, CountsEachFiltersDropsUnderItsOwnReason) {
  Tally tally;
  for (const char* reason : {"no verb", "over the length limit", "no verb"})
    tally.add_drop(Drop::filtered, reason);
  tally += Tally(tally);
  EXPECT_THAT(tally.str(), HasSubstr("dropped 6 (no verb: 4, over the length limit: 2)"));
}

TEST_F(Stream, FirstBucketIsSmall) {
  add("a", as_file(Tokens(40'000, "x")), as_file(Tokens(40'000, "y")));
  open();
  EXPECT_EQ(
      BucketMaker(*dataset, *text, settings, DataCursor::at_start(*dataset)).next(false).pairs,
      32'768);
}

TEST_F(Stream, BucketIsBoundedInBytes) {
  add_numbered("a", 1000);
  settings.bucket_bytes = 10'000;
  open();
  const Bucket bucket =
      BucketMaker(*dataset, *text, settings, DataCursor::at_start(*dataset)).next(false);
  std::int64_t bytes = 0;
  for (const Batch& batch : bucket.batches) {
    for (const Pair& pair : batch) bytes += bytes_held(pair);
  }
  EXPECT_NEAR(bytes, 10'000, 200);
}

TEST_F(Stream, PassWithoutABatchIsAnError) {
  add("a", "x x\nx x\n", "y\ny\n");
  open();
  settings = {.longest = {1, 1}};
  EXPECT_THAT([&] { start().next(); }, is_refused("read 2 = kept 0"));
}

TEST_F(Stream, FaultInTheBackgroundReachesTheConsumer) {
  add_numbered("a", 100);
  open();
  dir.write("a.tgt", "shorter\n");
  EXPECT_THAT([&] { start().next(); }, is_refused("has changed since the run began"));
}

TEST_F(Stream, CarriesAlignments) {
  add("a", "a b c\n", "x y\n").path_align = dir.write("align", "0-1 1-0 2-1\n");
  configure("src_seq_length_trunc: 2");
  open();
  dataset.emplace(options, true);
  const std::vector<Link> links = start().next().value().front().links;
  EXPECT_THAT(links, ElementsAre(::testing::FieldsAre(0, 1), ::testing::FieldsAre(1, 0)));
}

TEST_F(Stream, AStrayLinkIsRefusedBeforeAnyBatchUnlessItsPairIsDropped) {
  add("a", "a b\n\na b c\n", "x\nx\nx y\n").path_align = dir / "align";
  for (const std::string stray : {"0-2", "3-0", "-1-0", "0:0"}) {
    dir.write("align", "1-0\n9-9\n2-1 " + stray + "\n");
    EXPECT_THAT([&] { dataset.emplace(options, true); }, is_refused("align:3: '" + stray));
  }
}

TEST_F(Stream, ValidationSkipsNothingForLengthAndRepeatsItself) {
  add_numbered("a", 10);
  const Tokens sources = {"x  x", join(Tokens(300, "x")), "", "x"};
  const Tokens references = {" y ", "y y y", "y", "y"};
  add("valid", as_file(sources), as_file(references));
  configure(R"({transforms: [filtertoolong, tokendrop], src_seq_length: 5, src_seq_length_trunc: 4,
                batch_type: tokens, valid_batch_size: 6})");
  open();
  const ValidationStream stream(dataset->validation.at(0), dataset->options, *text);
  EXPECT_EQ(stream.size(), 3);
  EXPECT_EQ(stream.longest(), (Sided<std::int64_t>{300, 3}));
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<std::vector<std::int64_t>> lines;
    stream.for_each([&](const ValidationBatch& batch) {
      lines.emplace_back();
      for (std::size_t i = 0; i < batch.pairs.size(); ++i) {
        const auto& [line, source, reference] = batch.origins[i];
        lines.back().push_back(line);
        EXPECT_EQ(source, sources[line - 1]);
        EXPECT_EQ(reference, references[line - 1]);
        EXPECT_EQ(stream.codec().decode(batch.pairs[i].src), join(split_words(source)));
      }
    });
    EXPECT_THAT(lines, ElementsAre(ElementsAre(4, 1), ElementsAre(2)));
  }
}

TEST_F(Stream, WithBothDirectionsEachPairGoesEachWayOnceInTwoEpochs) {
  add("a", "a\nb\nc\nd\n", "A\nB\nC\nD\n");
  configure("{both_directions: true}");
  open();
  const auto pairs_of = [&](double epochs) {
    settings.epochs = epochs;
    Tokens pairs;
    TrainingStream stream = start();
    const Vocabulary& vocabulary = text->vocabularies.src;
    while (const std::optional<Batch> batch = stream.next()) {
      for (const Pair& pair : *batch)
        pairs.push_back(vocabulary.token(pair.src.front()) + vocabulary.token(pair.tgt.front()));
    }
    std::ranges::sort(pairs);
    return join(pairs);
  };
  EXPECT_EQ(pairs_of(1), "Bb Dd aA cC");
  EXPECT_EQ(pairs_of(2), "Aa Bb Cc Dd aA bB cC dD");

  options.transform.transforms = {TransformKind::prefix};
  options.corpora.front().steps.prefix.src = "<2de>";
  EXPECT_THAT([&] { open(); }, is_refused("cannot turn the prefix or suffix of corpus 'a' round"));
}

TEST_F(Stream, ValidationRefusesADamagedLineAtOnce) {
  add_numbered("a", 10);
  add("valid", "x\nx\n", "y\n\xff\n");
  open();
  EXPECT_THAT([&] { ValidationStream(dataset->validation.at(0), dataset->options, *text); },
              is_refused("valid.tgt:2: invalid UTF-8"));
}

}  // namespace
}  // namespace onmt
