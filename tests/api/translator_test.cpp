#include "onmt/api/translator.h"

#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>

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

TEST(EmbeddedPretrained, TakesTheFoldersSettingsAndLanguageTags) {
  const std::string folder = source_path("tests/fixtures/huggingface/");
  const Translator nllb(folder + "nllb", {{"tgt_lang", "deu_Latn"}, {"beam_size", "1"}});
  Lines expected;
  for (const std::string& line : file_lines(folder + "nllb.jsonl")) {
    expected.push_back(nlohmann::json::parse(line)["greedy"]);
  }
  EXPECT_EQ(texts(nllb.translate_all(file_lines(folder + "varied.src"))), expected);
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
  EXPECT_THAT([] { open_plain({{"n_best", "2"}}); }, FailsWith("n_best must be 1"));
  EXPECT_THAT([] { open_plain({{"model", "other.pt"}}); }, FailsWith("not an option"));
  EXPECT_THAT([] { open_plain().translate_all({"fine", "\xff"}); },
              FailsWith("segment 2 is not valid UTF-8"));

  const Translator cramped = open_plain({{"memory_limit", "1MB"}, {"beam_size", "1000"}});
  EXPECT_THAT([&] { cramped.translate_all({"", sources_[0]}); }, FailsWith("segment 2, of"));
}

}  // namespace
}  // namespace onmt::testing
