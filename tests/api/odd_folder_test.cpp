// A downloaded folder is a stranger's: whatever its JSON holds, it works or is refused by name.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "onmt/api/translator.h"
#include "tests/support/files.h"

namespace onmt::testing {
namespace {

using nlohmann::json;
using ::testing::AnyOf;
using ::testing::HasSubstr;

const std::map<std::string, Translator::Options> kLanguages{
    {"marian", {{"tgt_lang", "deu"}}},
    {"m2m100", {{"src_lang", "en"}, {"tgt_lang", "de"}}},
    {"nllb", {{"src_lang", "eng_Latn"}, {"tgt_lang", "deu_Latn"}}},
    {"bart", {}}};

class OddFolder : public ::testing::TestWithParam<std::string> {
 protected:
  OddFolder() {
    std::filesystem::copy(source_path("tests/fixtures/huggingface/" + GetParam()), folder_.path());
  }

  std::set<std::string> json_files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
      if (entry.path().extension() == ".json") names.insert(entry.path().filename());
    }
    return names;
  }

  // Empty if it translates.
  std::string refusal_with(const std::string& file, const std::string& contents) const {
    const std::string original = file_bytes(folder_ / file);
    folder_.write(file, contents);
    Translator::Options options = kLanguages.at(GetParam());
    options.insert({{"max_length", "5"}, {"memory_limit", "100MB"}});
    std::string refusal;
    try {
      Translator(folder_.path(), options).translate("A dog runs.");
    } catch (const std::runtime_error& error) {
      refusal = error.what();
    }
    folder_.write(file, original);
    return refusal;
  }

  TempDir folder_;
};

TEST_P(OddFolder, AnOddValueWorksOrIsRefusedByName) {
  const json odd = json::parse(R"([null, 0, -1, 2147483647, -9223372036854775808, 1e300, "",
                                   [[-1]], {"0": {}}])");
  // A language tag can fall out of the vocabulary.
  const auto is_fair = AnyOf("", HasSubstr(folder_.path()), HasSubstr("has no language"));
  std::mt19937 random(GetParam().size());
  for (const std::string& file : json_files()) {
    const json whole = json::parse(file_bytes(folder_ / file));
    ASSERT_EQ(refusal_with(file, whole.dump()), "");
    constexpr int kTrials = 40;
    for (int trial = 0; trial < kTrials; ++trial) {
      json changed = whole;
      const auto entry = std::next(changed.begin(), static_cast<int>(random() % whole.size()));
      *entry = odd[random() % odd.size()];
      EXPECT_THAT(refusal_with(file, changed.dump()), is_fair)
          << file << ": " << entry.key() << " = " << *entry;
    }
  }
}

TEST_P(OddFolder, ANegativeLengthIsRefused) {
  EXPECT_THAT(refusal_with("generation_config.json", R"({"max_length": -1})"),
              HasSubstr("generation_config.json: its max_length, -1, is negative"));
}

TEST_P(OddFolder, ANumberIsNeverCutToFit) {
  for (const char* setting : {R"({"max_length": 2.5})", R"({"suppress_tokens": [5, 1e300]})"}) {
    EXPECT_THAT(refusal_with("generation_config.json", setting), HasSubstr("not a whole number"));
  }
  json config = json::parse(file_bytes(folder_ / "config.json"));
  config["d_model"] = config["d_model"].get<std::int64_t>() + (std::int64_t{1} << 32);
  EXPECT_THAT(refusal_with("config.json", config.dump()), HasSubstr("'d_model' cannot be read"));
}

TEST_P(OddFolder, DeepNestingIsRefused) {
  const std::string nest = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  EXPECT_THAT(refusal_with("tokenizer_config.json", R"({"added_tokens_decoder": )" + nest + "}"),
              HasSubstr("tokenizer_config.json: it is nested over"));
}

INSTANTIATE_TEST_SUITE_P(, OddFolder, ::testing::Values("marian", "m2m100", "nllb", "bart"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace onmt::testing
