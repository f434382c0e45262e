#include <gtest/gtest.h>

#include <map>

#include "onmt/base/utf8.h"
#include "onmt/metrics/bleu.h"
#include "onmt/metrics/words.h"
#include "tests/support/files.h"

namespace onmt {
namespace {

using enum BleuTokenizer;
using Segments = std::vector<std::string>;

// For 13a, intl, zh, char and none. All in this file were given by sacreBLEU 2.6.0.
using BleuScores = std::array<double, 5>;

void expect_bleu(const Segments& hypotheses, const Segments& references,
                 const BleuScores& expected) {
  for (const BleuTokenizer tokenizer : {v13a, international, chinese, characters, none}) {
    Bleu bleu(tokenizer);
    for (std::size_t i = 0; i < references.size(); ++i) bleu.add(hypotheses[i], references[i]);
    EXPECT_NEAR(bleu.score(), expected[static_cast<int>(tokenizer)], 1e-6) << name_of(tokenizer);
  }
}

BleuTokenizer chosen_for(const Segments& references) {
  BleuTokenizerChooser chooser;
  for (const std::string& reference : references) chooser.add(reference);
  return chooser.choice();
}

TEST(BleuTokenizers, EqualSacreBleus) {
  expect_bleu({"他说：“今天是3.5折，1,200元-不贵。” 𠀀𠀁 ok",
               "  .5 of €20—that’s 2-3 &amp; more in 1999.  ", "駅はとても遠いです。 a b c d"},
              {"他说：“今天打3.5折，1,200元不贵。” 𠀀𠀁 ok",
               ".5 of €20 — that’s 2-3 & more in 1999.", "駅は とても近いです。 a b c d"},
              {59.470615, 53.368055, 70.322978, 80.600336, 30.069733});
}

TEST(BleuTokenizers, AreChosenByScript) {
  EXPECT_EQ(chosen_for({"The sign over the old door says 茶."}), v13a);
  EXPECT_EQ(chosen_for({"역이 아주 멀어요."}), v13a);
  EXPECT_EQ(chosen_for({"我的 USB 线坏了。"}), chinese);
  for (const char* line : {"駅は遠いです。", "สถานีอยู่ไกล", "ស្ថានីយ៍", "ສະຖານີ", "ဘူတာ", "བོད་ཡིག"}) {
    EXPECT_EQ(chosen_for({line}), characters) << line;
  }
  Segments mixed(100, "Der Bahnhof ist weit weg.");
  mixed[0] = "车站很远。";
  EXPECT_EQ(chosen_for(mixed), v13a);
  std::fill_n(mixed.begin(), 10, "车站很远。");
  EXPECT_EQ(chosen_for(mixed), chinese);
}

// The hypotheses are the references without every eleventh character.
TEST(BleuTokenizers, EqualSacreBleusOnFlores) {
  const std::map<std::string, BleuScores> expected{
      {"arb_Arab", {3.424821, 5.012498, 3.382911, 76.681910, 0.334250}},
      {"deu_Latn", {5.173634, 5.428952, 5.417420, 76.935058, 0.192253}},
      {"eng_Latn", {5.870155, 6.361184, 5.955016, 76.908731, 0.422951}},
      {"fra_Latn", {5.168180, 8.810423, 6.127968, 77.004017, 0.547371}},
      {"hin_Deva", {5.942444, 6.972886, 6.496308, 76.397056, 0.575443}},
      {"jpn_Jpan", {10.936207, 10.750267, 58.478927, 76.517066, 1.836063}},
      {"tha_Thai", {5.590614, 5.067932, 5.605247, 76.532650, 0.525344}},
      {"zho_Hans", {9.995659, 15.328688, 75.231624, 76.629246, 2.633046}}};
  std::map<std::string, BleuTokenizer> fitting{
      {"jpn_Jpan", characters}, {"tha_Thai", characters}, {"zho_Hans", chinese}};
  for (const auto& [language, scores] : expected) {
    SCOPED_TRACE(language);
    const auto path = testing::reference_data("flores/" + language + ".txt");
    if (!path) GTEST_SKIP() << "needs ONMT_TEST_DATA";
    const Segments references = testing::file_lines(*path);
    Segments hypotheses(references.size());
    for (std::size_t line = 0; line < references.size(); ++line) {
      std::size_t position = line;
      for (const char32_t character : words::decode(references[line])) {
        if (position++ % 11 != 0) append_utf8(hypotheses[line], character);
      }
    }
    expect_bleu(hypotheses, references, scores);
    EXPECT_EQ(chosen_for(references), fitting.try_emplace(language, v13a).first->second);
  }
}

}  // namespace
}  // namespace onmt
