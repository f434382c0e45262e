#include "onmt/options/option_set.h"

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <random>

#include "onmt/options/yaml.h"
#include "tests/options/sample_options.h"

namespace onmt {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::ThrowsMessage;
using Training = testing::Declared<testing::SampleTraining>;

template <class T>
std::optional<T> parsed(std::string_view text) {
  T value{};
  return scalar::parse(text, value) ? std::optional(value) : std::nullopt;
}

TEST(Scalar, ReadsBooleansInAnyCase) {
  for (const char* text : {"true", "True", "YES", "on", "1"}) EXPECT_EQ(parsed<bool>(text), true);
  for (const char* text : {"false", "No", "OFF", "0"}) EXPECT_EQ(parsed<bool>(text), false);
  for (const char* text : {"", "2", "y", "none"}) EXPECT_EQ(parsed<bool>(text), std::nullopt);
}

TEST(Scalar, ReadsNumbersAsPeopleWriteThem) {
  EXPECT_EQ(parsed<double>("1e-4"), 1e-4);
  EXPECT_EQ(parsed<double>(".5"), 0.5);
  EXPECT_EQ(parsed<int>("100_000"), 100000);
  EXPECT_EQ(parsed<int>("1e5"), 100000);
  EXPECT_EQ(parsed<int>("+3"), 3);
  EXPECT_EQ(parsed<std::int64_t>("9007199254740993"), 9007199254740993);
  for (const char* text : {"", "1.5", "3000000000", "4,096", "8k", "+-1", "_1", "1e99"}) {
    EXPECT_EQ(parsed<int>(text), std::nullopt) << text;
  }
  for (const char* text : {"nan", "inf", "1e999", "0,1"}) {
    EXPECT_EQ(parsed<double>(text), std::nullopt) << text;
  }
}

TEST(Scalar, ReadsSizesInBothKindsOfUnit) {
  EXPECT_EQ(parsed<ByteSize>("22GB"), ByteSize{22'000'000'000});
  EXPECT_EQ(parsed<ByteSize>("8.5 gib"), ByteSize{17LL << 29});
  EXPECT_EQ(parsed<ByteSize>("123"), ByteSize{123});
  for (const char* text : {"GB", "-1GB", "22G", "1e30TB"}) {
    EXPECT_EQ(parsed<ByteSize>(text), std::nullopt) << text;
  }
  EXPECT_EQ(scalar::print(ByteSize{22'000'000'000}), "22GB");
  EXPECT_EQ(scalar::print(ByteSize{8LL << 30}), "8GiB");
}

TEST(OptionSet, WritesCanonicalText) {
  Training run;
  run.options.assign({{"optim", "fusedadam"}, {"dropout", "1e-1"}, {"position_encoding", "'Yes'"}});
  OptionValues values = run.options.values();
  EXPECT_EQ(values["optim"], "adam");
  EXPECT_EQ(values["dropout"], "[0.1]");
  EXPECT_EQ(values["position_encoding"], "true");
  EXPECT_EQ(values["memory_limit"], "null");
  EXPECT_EQ(run.options.origin("optim").str(), "checkpoint");
  EXPECT_EQ(run.options.origin("heads").str(), "default");
  EXPECT_FALSE(run.options.given("optim"));
}

TEST(OptionSet, AnyValueSurvivesBeingStoredOrSaved) {
  const std::vector<std::string> pieces = {
      "null",   "~",      "true",   "1",    "-",  " ",  "\t",  "\n", "\r", "#",
      ": ",     ",",      "[",      "}",    "\"", "'",  "\\",  "*",  "&",  "é",
      "\u0085", "\u2028", "\ufeff", {'\0'}, "a",  "/x", "1e3", "\4", "."};
  std::mt19937_64 random(1);
  const auto text = [&] {
    std::string result;
    for (auto n = random() % 4; n > 0; --n) result += pieces[random() % pieces.size()];
    return result;
  };
  for (int trial = 0; trial < 200; ++trial) {
    Training before;
    before.save_model = text();
    before.transforms = {text(), text()};
    before.corpora = {{"c" + text(), text(), 3}};
    before.learning_rate = std::bit_cast<double>(random() >> 2 | 1);
    before.batch_size = static_cast<std::int64_t>(random() >> 1 | 1);
    if (trial % 2 == 0) before.memory_limit = ByteSize{static_cast<std::int64_t>(random() >> 20)};

    Training stored;
    Training saved;
    stored.memory_limit = ByteSize{1};
    EXPECT_THAT(stored.options.assign(before.options.values()), IsEmpty());
    Problems problems;
    saved.options.read(parse_yaml(before.options.to_yaml(), {"saved"}), {"saved"}, problems);
    ASSERT_THAT(problems.errors(), IsEmpty());

    for (const Training* after : {&stored, &saved}) {
      ASSERT_EQ(after->options.values(), before.options.values());
      ASSERT_EQ(after->save_model, before.save_model);
      ASSERT_EQ(after->transforms, before.transforms);
      ASSERT_EQ(after->corpora.at(0).name, before.corpora[0].name);
      ASSERT_EQ(after->corpora.at(0).path_src, before.corpora[0].path_src);
      ASSERT_EQ(after->learning_rate, before.learning_rate);
      ASSERT_EQ(after->memory_limit, before.memory_limit);
    }
  }
}

TEST(OptionSet, AssignNamesWhatItCannotTake) {
  Training run;
  EXPECT_THAT(run.options.assign({{"heads", "4"}, {"wings", "2"}}), ElementsAre("wings"));
  EXPECT_EQ(run.heads, 4);
  EXPECT_THAT([&] { run.options.assign({{"heads", "0"}}, "m.pt"); },
              ThrowsMessage<InputError>(
                  HasSubstr("m.pt: 'heads' must be a whole number, at least 1, not '0'")));
}

TEST(OptionSet, RefusesTwoDeclarationsOfOneName) {
  Training run;
  EXPECT_THROW(run.options("heads", run.seed, "Again."), std::logic_error);
}

}  // namespace
}  // namespace onmt
