#include "onmt/api/translator.h"

#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>
#include <set>

#include "tests/support/files.h"

namespace onmt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Lines = std::vector<std::string>;

std::string fixture(const std::string& name) {
  return source_path("tests/fixtures/opennmt-py/" + name);
}

// With the settings that OpenNMT-py had when it wrote plain.beam5.de.
Translator open_plain(Translator::Options options = {}) {
  options.merge(Translator::Options{{"transforms", "[sentencepiece]"},
                                    {"src_subword_model", fixture("spm.model")},
                                    {"tgt_subword_model", fixture("spm.model")},
                                    {"max_length", "30"},
                                    {"max_length_ratio", "0"},
                                    {"threads", "2"}});
  return Translator(fixture("plain.pt"), options);
}

Lines texts(const std::vector<Translation>& translations) {
  Lines lines;
  for (const Translation& translation : translations) lines.push_back(translation.text);
  return lines;
}

auto FailsWith(const std::string& part) {
  return ThrowsMessage<std::runtime_error>(HasSubstr(part));
}

TEST(EmbeddedDocuments, AFileGivesItsSentencesTranslationsAndFailsAlone) {
  const Translator translator = open_plain({{"max_length", "40"}});
  const Lines apart = texts(translator.translate_all({"A dog runs.", "Two men sit."}));
  auto results =
      translator
          .submit({{"<p>A dog runs. Two men sit.</p>"}, {"\n<p a='"}}, {{"src_format", "html"}})
          .results;
  EXPECT_EQ(results[0].get()[0].text, "<p>" + apart[0] + " " + apart[1] + "</p>");
  EXPECT_THAT([&] { results[1].get(); }, FailsWith("segment 2:2"));
}

TEST(EmbeddedPretrained, TakesTheFoldersSettingsAndLanguageTags) {
  const std::string folder = source_path("tests/fixtures/huggingface/");
  const Translator nllb(folder + "nllb",
                        {{"tgt_lang", "deu_Latn"}, {"beam_size", "1"}, {"verbatim", "true"}});
  Lines expected;
  for (const std::string& line : file_lines(folder + "nllb.jsonl")) {
    expected.push_back(nlohmann::json::parse(line)["greedy"]);
  }
  EXPECT_EQ(texts(nllb.translate_all(file_lines(folder + "varied.src"))), expected);
}

TEST(EmbeddedPretrained, OneCopyOfTheWeightsServesEveryLanguagePair) {
  const std::string folder = source_path("tests/fixtures/huggingface/");
  const std::string source = file_lines(folder + "varied.src").front();
  const Translator shared(folder + "nllb", {{"tgt_lang", "deu_Latn"}});
  for (const char* language : {"dan_Latn", "deu_Latn"}) {
    const Translation own = Translator(folder + "nllb", {{"tgt_lang", language}}).translate(source);
    const Translation called =
        shared.submit({{source}}, {{"tgt_lang", language}}).results[0].get()[0];
    EXPECT_EQ(called.text, own.text);
    EXPECT_EQ(called.score, own.score);
  }
  EXPECT_THAT([&] { shared.submit({{source}}, {{"tgt_lang", "deu_Cyrl"}}); },
              FailsWith("deu_Latn"));
}

TEST(EmbeddedPretrained, ScoresAsTransformersDoesAloneAndAsAnEnsembleOfTwins) {
  const std::string folder = source_path("tests/fixtures/huggingface/");
  const Lines sources = file_lines(folder + "varied.src");
  const Lines targets = file_lines(folder + "varied.tgt");
  std::vector<std::pair<std::string, std::string>> pairs;
  std::vector<double> expected;
  for (const std::string& line : file_lines(folder + "bart.jsonl")) {
    pairs.emplace_back(sources[expected.size()], targets[expected.size()]);
    expected.push_back(nlohmann::json::parse(line)["score"]);
  }
  for (const Lines& models : {Lines(1, folder + "bart"), Lines(2, folder + "bart")}) {
    EXPECT_THAT(Translator::ensemble(models).score(pairs),
                ::testing::Pointwise(::testing::DoubleNear(0.002), expected));
  }
}

class Embedded : public ::testing::Test {
 protected:
  const Lines sources_ = file_lines(fixture("probe.en"));
  const Lines expected_ = file_lines(fixture("plain.beam5.de"));
};

TEST_F(Embedded, TranslatesAsOpenNmtPyDid) {
  EXPECT_EQ(texts(open_plain().translate_all(sources_)), expected_);
  EXPECT_EQ(texts(open_plain({{"beam_size", "1"}}).translate_all(sources_)),
            file_lines(fixture("plain.beam1.de")));
}

TEST_F(Embedded, BlankSegmentsKeepTheirPlaces) {
  const Translator translator = open_plain();
  EXPECT_EQ(texts(translator.translate_all({"", sources_[0], " \n", sources_[1]})),
            (Lines{"", expected_[0], "", expected_[1]}));
  EXPECT_TRUE(translator.translate_all({}).empty());
}

TEST_F(Embedded, ThreadsShareOne) {
  // The lower limit holds the weights and a few sentences, but not one for every thread.
  for (const char* limit : {"1GB", "400kB"}) {
    const Translator translator = open_plain({{"memory_limit", limit}});
    const auto one_by_one = [&] {
      Lines lines;
      for (const std::string& source : sources_) lines.push_back(translator.translate(source).text);
      return lines;
    };
    std::vector<std::future<Lines>> calls;
    for (int thread = 0; thread < 4; ++thread) {
      calls.push_back(std::async(std::launch::async, one_by_one));
      calls.push_back(std::async(std::launch::async,
                                 [&] { return texts(translator.translate_all(sources_)); }));
    }
    for (std::future<Lines>& call : calls) EXPECT_EQ(call.get(), expected_) << limit;
  }
}

TEST_F(Embedded, EachCallHasItsOwnOptions) {
  const Translator translator = open_plain();
  std::vector<Translator::Input> inputs;
  for (const std::string& source : sources_) inputs.push_back({source});
  Translator::Submission greedy = translator.submit(inputs, {{"beam_size", "1"}});
  Translator::Submission listed = translator.submit(inputs, {{"n_best", "3"}});
  const Lines expected_greedy = file_lines(fixture("plain.beam1.de"));
  for (std::size_t index = 0; index < inputs.size(); ++index) {
    EXPECT_EQ(greedy.results[index].get().front().text, expected_greedy[index]);
    const Translator::Result best = listed.results[index].get();
    EXPECT_EQ(best.size(), 3);
    EXPECT_EQ(best[0].text, expected_[index]);
    EXPECT_GE(best[1].score, best[2].score);
  }
  EXPECT_EQ(texts(translator.translate_all(sources_)), expected_);
}

TEST_F(Embedded, APrefixIsKeptAndWordsAreLinked) {
  const Translator translator = open_plain();
  const Translator::Hypothesis best =
      translator.submit({{sources_[0], "Ein Hund"}}, {{"report_align", "true"}})
          .results[0]
          .get()[0];
  EXPECT_THAT(best.text, ::testing::StartsWith("Ein Hund"));
  std::set<int> linked;
  for (const auto& [source, target] : best.alignment) {
    EXPECT_LE(source, std::ranges::count(sources_[0], ' '));
    linked.insert(target);
  }
  EXPECT_EQ(linked.size(), std::ranges::count(best.text, ' ') + 1);
}

TEST_F(Embedded, ASegmentFailsAloneAndACallCanBeCancelled) {
  const Translator translator = open_plain();
  Translator::Submission endless = translator.submit(
      {{sources_[0]}}, {{"beam_size", "1"}, {"min_length", "50000"}, {"max_length", "50001"}});
  Translator::Submission mixed = translator.submit({{"\xff"}, {sources_[1]}});
  EXPECT_THAT([&] { mixed.results[0].get(); }, FailsWith("segment 1: invalid UTF-8"));
  EXPECT_EQ(mixed.results[1].get().front().text, expected_[1]);
  endless.cancel();
  EXPECT_THAT([&] { endless.results[0].get(); }, FailsWith("cancelled"));
}

TEST_F(Embedded, TwoWithDifferentLimitsCoexist) {
  const Translator roomy = open_plain({{"memory_limit", "1GB"}, {"beam_size", "300"}});
  const Translator cramped = open_plain({{"memory_limit", "1MB"}, {"beam_size", "300"}});
  EXPECT_THAT([&] { cramped.translate(sources_[0]); }, FailsWith("does not fit"));
  EXPECT_FALSE(roomy.translate(sources_[0]).text.empty());
}

TEST_F(Embedded, TheLogGoesToTheCallback) {
  Lines warnings;
  set_log_callback([&](LogLevel level, std::string_view message) {
    if (level == LogLevel::warning) warnings.emplace_back(message);
  });
  ::testing::internal::CaptureStderr();
  open_plain({{"block_ngram_repeat", "2"}, {"ignore_when_blocking", "[xyzzy]"}})
      .translate(sources_[0]);
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  set_log_callback({});
  EXPECT_THAT(warnings, ::testing::Contains(HasSubstr("'xyzzy' is not in the vocabulary")));
}

TEST_F(Embedded, ACutOnEitherSideIsFlagged) {
  EXPECT_FALSE(open_plain().translate(sources_[0]).cut);
  EXPECT_TRUE(open_plain({{"max_length", "2"}}).translate(sources_[0]).cut);
  EXPECT_TRUE(open_plain({{"src_seq_length_trunc", "2"}}).translate(sources_[0]).cut);
}

TEST_F(Embedded, ASeedFixesTheDraws) {
  const auto sample = [&](const char* seed) {
    return texts(
        open_plain({{"random_sampling_topk", "-1"}, {"seed", seed}}).translate_all(sources_));
  };
  EXPECT_EQ(sample("1"), sample("1"));
  EXPECT_NE(sample("1"), sample("2"));
}

TEST_F(Embedded, MistakesAreNamed) {
  EXPECT_THAT([] { Translator("absent.safetensors"); }, FailsWith("absent.safetensors"));
  EXPECT_THAT([] { open_plain({{"beam", "4"}}); }, FailsWith("no option 'beam'"));
  EXPECT_THAT([] { open_plain({{"beam_size", "0"}}); }, FailsWith("beam_size"));
  EXPECT_THAT([] { open_plain().submit({}, {{"threads", "2"}}); }, FailsWith("for a single call"));
  EXPECT_THAT([] { open_plain({{"model", "other.pt"}}); }, FailsWith("not an option"));
  EXPECT_THAT([] { open_plain().translate_all({"fine", "\xff"}); },
              FailsWith("segment 2: invalid UTF-8"));

  const Translator cramped = open_plain({{"memory_limit", "1MB"}, {"beam_size", "1000"}});
  EXPECT_THAT([&] { cramped.translate_all({"", sources_[0]}); },
              FailsWith("segment 2:1: this text of"));
}

TEST(Translator, ACallsLanguagesBringTheirT5TasksSettings) {
  const std::string t5 = source_path("tests/fixtures/huggingface/t5");
  const Translator::Options french{{"src_lang", "en"}, {"tgt_lang", "fr"}};
  const auto score = [](const Translator& translator, const Translator::Options& options) {
    // The model's output for this line runs on until max_length.
    return translator.submit({{"Two men see the red car."}}, options).results[0].get()[0].score;
  };
  EXPECT_EQ(score(Translator(t5), french), score(Translator(t5, french), {}));
  Translator::Options longer = french;
  longer["max_length"] = "9";
  EXPECT_EQ(score(Translator(t5, {{"max_length", "9"}}), french),
            score(Translator(t5, longer), {}));
  EXPECT_NE(score(Translator(t5), longer), score(Translator(t5), french));
}

TEST(TypedApi, SettingsGiveWhatTheirOptionsDo) {
  const std::string t5 = source_path("tests/fixtures/huggingface/t5");
  const Translator typed(
      t5, ModelSettings{.precision = ModelSettings::Precision::int8,
                        .threads = 1,
                        .memory_limit = 1'000'000'000,
                        .calls = {.src_lang = "en", .tgt_lang = "de", .max_length = 9}});
  const Translator named(
      t5, {{"precision", "int8"}, {"src_lang", "en"}, {"tgt_lang", "de"}, {"max_length", "9"}});
  const Translator::Result ours =
      typed
          .submit({{"A dog runs."}},
                  CallSettings{.beam_size = 3, .n_best = 3, .alpha = 0.5, .verbatim = true})
          .results[0]
          .get();
  const Translator::Result theirs =
      named
          .submit({{"A dog runs."}},
                  {{"beam_size", "3"}, {"n_best", "3"}, {"alpha", "0.5"}, {"verbatim", "true"}})
          .results[0]
          .get();
  ASSERT_EQ(ours.size(), 3);
  EXPECT_EQ(ours.back().text, theirs.back().text);
  EXPECT_EQ(ours.back().score, theirs.back().score);
}

TEST(TypedApi, EachFailureHasItsKind) {
  const auto is_of = [](Error::Kind kind) {
    return ::testing::Throws<Error>(::testing::Property(&Error::kind, kind));
  };
  using enum Error::Kind;
  const Translator translator = open_plain({{"memory_limit", "1MB"}});
  EXPECT_THAT([] { open_plain({{"beam", "4"}}); }, is_of(option));
  EXPECT_THAT([&] { translator.submit({{"A"}}, CallSettings{.beam_size = 0}); }, is_of(option));
  EXPECT_THAT([] { Translator("absent.safetensors"); }, is_of(model));
  EXPECT_THAT([&] { translator.translate("\xff"); }, is_of(input));
  EXPECT_THAT([&] { translator.score({{"", "A"}}); }, is_of(input));
  EXPECT_THAT(
      [&] {
        translator.submit({{"A dog runs."}}, CallSettings{.beam_size = 1000}).results[0].get();
      },
      is_of(memory));
  Translator::Submission endless =
      open_plain().submit({{"A dog"}}, CallSettings{.min_length = 50'000, .max_length = 50'000});
  EXPECT_THAT([&] { endless.results[0].get(); }, is_of(cancelled));
}

}  // namespace
}  // namespace onmt::testing
