#include <fmt/format.h>

#include <random>

#include "tests/document/support.h"

namespace onmt::testing {
namespace {

// What the model read, and then what the user got.
Tokens read_and_written(const std::string& text, const DocumentOptions& options = {}) {
  FakeModel model;
  const std::string written = translated(text, options, model);
  return {join(model.seen, "|"), written};
}

TEST(Safeguards, WhatTheModelCannotReadGoesRoundIt) {
  for (const auto& [source, read, written] : std::vector<std::array<std::string, 3>>{
           {"add ½ cup", "add 37 cup", "ADD ½ CUP"},
           {"add 1½ cups to 10³ cells", "add 37 cups to 38 cells", "ADD 1½ CUPS TO 10³ CELLS"},
           {"take 5 µg at ≤ 20 °C", "take 5 X1 at 37 °C", "TAKE 5 µg AT ≤ 20 °C"},
           {"ask 田中太郎 now", "ask X1 now", "ASK 田中太郎 NOW"},
           {"thank you 🎉", "thank you", "THANK YOU 🎉"},
           {R"(open C:\a\b.txt or ~/c)", "open X1 or X2", R"(OPEN C:\a\b.txt OR ~/c)"},
           {"hi {name}, see x.y@z.org", "hi X1, see X2", "HI {name}, SEE x.y@z.org"},
           {"in 1975.[7][8] It fell.", "in 1975.|It fell.", "IN 1975.[7][8] IT FELL."},
           {"A-100\tthe house\t19.99", "the house", "A-100\tTHE HOUSE\t19.99"}})
    EXPECT_THAT(read_and_written(source), ElementsAre(read, written));
}

TEST(Safeguards, AnOrdinaryWordIsStillTranslated) {
  EXPECT_THAT(read_and_written("a naïve ﬁsh\u00A0in a cafe\u0301"),
              ElementsAre("a naive ﬁsh in a café", "A NAIVE FISH IN A CAFÉ"));
  EXPECT_THAT(read_and_written("\u200B\uFEFF"), ElementsAre("", ""));
}

TEST(Safeguards, ANameIsReadPlainlyAndWrittenAsItWas) {
  FakeModel model = saying("Herr Munoz traf Dvorak.");
  EXPECT_EQ(translated("Mr. Muñoz met Dvořák.", {}, model), "Herr Muñoz traf Dvořák.");
  EXPECT_THAT(model.seen, ElementsAre("Mr. Munoz met Dvorak."));
}

TEST(Safeguards, VerbatimTurnsThemOffAndOptionsTurnThemOnAgain) {
  const std::string text = "Add ½. See {a}.";
  EXPECT_EQ(read_and_written(text, {.verbatim = true})[0], text);
  EXPECT_EQ(read_and_written(text, {.verbatim = true, .split_sentences = true})[0],
            "Add ½.|See {a}.");
  EXPECT_EQ(read_and_written(text, {.verbatim = true, .protect = {SpanKind::braces}})[0],
            "Add ½. See X1.");
  EXPECT_EQ(read_and_written(text, {.split_sentences = false})[0], "Add 37. See X1.");
}

TEST(Safeguards, OnlyAModelOfSentencesGetsThemOneByOne) {
  for (const TextUnit unit : {TextUnit::paragraph, TextUnit::article, TextUnit::tokens}) {
    FakeModel model;
    model.unit = unit;
    translated("It rains. We stay.", {}, model);
    EXPECT_THAT(model.seen, ElementsAre("It rains. We stay."));
  }
}

TEST(Safeguards, TextInAnotherEncodingIsRefusedUnlessThatIsNamed) {
  EXPECT_THAT([] { translated("caf\xE9"); }, IsRefused("in", "-src_encoding"));
  EXPECT_EQ(translated("caf\xE9 \x80", {.src_encoding = "windows-1252"}), "CAFÉ €");
}

// The models keep all, reorder, lose stand-ins, repeat them, or say nothing.
TEST(Safeguards, EachNameSignAndSpanIsInTheOutputOrInANotice) {
  const Tokens words = split_words("the dog runs and a cat sits here. Then we go, 12 times");
  const Tokens awkward = split_words(
      R"(Muñoz Łódź Đặng Þórr Ødegård Иванов Σωκράτης محمد שלום राम 田中 さくら 김민준 สมชาย ½ 10³ 1¾ µg )"
      R"(≤ ¥ ₹ ™ → ① 🎉 👨‍👩‍👧 🇩🇪 {name} {{n}} %1$s https://a.org/~b c@d.org C:\e\f /usr/g --all <h/>)");
  const auto first_half = [](std::string_view text) {
    const Tokens all = split_words(text);
    return join(Tokens(all.begin(), all.begin() + std::ssize(all) / 2));
  };
  const std::vector<std::function<std::string(std::string_view)>> models{
      [](std::string_view text) { return "so " + std::string(text); }, backwards, first_half,
      [](std::string_view text) { return fmt::format("{0} {0}", text); },
      [](std::string_view) { return std::string(); }};
  std::mt19937 random(24);
  for (std::size_t trial = 0; trial < 1500; ++trial) {
    Tokens parts;
    Tokens wanted;
    for (unsigned count = 1 + random() % 14; count > 0; --count) {
      parts.push_back(random() % 3 == 0 ? wanted.emplace_back(awkward[random() % awkward.size()])
                                        : words[random() % words.size()]);
    }
    FakeModel model(models[trial % models.size()]);
    const ScoredText result = result_of(join(parts), {}, model);
    std::string told = result.text;
    for (const Notice& notice : result.notices) told += "\n" + notice.message;
    for (const std::string& each : wanted) ASSERT_THAT(told, HasSubstr(each)) << join(parts);
  }
}

TEST(Safeguards, MarksAroundASentenceAreNotLeftToTheModel) {
  for (const auto& [source, read] :
       std::vector<std::array<std::string, 2>>{{"\"It is great! Thanks!\"", "It is great!|Thanks!"},
                                               {"\"It is,\" he said.", "\"It is,\" he said."},
                                               {"[ Both screaming ]", "Both screaming"},
                                               {"**It matters.** Read it.", "It matters.|Read it."},
                                               {"## 😇 Why not", "Why not"},
                                               {"See Sec. 5 now.", "See Sec. 5 now."}})
    EXPECT_THAT(read_and_written(source), ElementsAre(read, upper_cased(source)));
  EXPECT_THAT(read_and_written("see <https://a.org> or <b@c.org>"),
              ElementsAre("see X1 or X2", "SEE <https://a.org> OR <b@c.org>"));
  EXPECT_EQ(read_and_written("has 3 × 10<sup>3</sup> cells")[1], "HAS 3 × 10<sup>3</sup> CELLS");
}

TEST(Safeguards, WhatWasWrittenTogetherStaysTogether) {
  EXPECT_EQ(translated("Mass of 10<sup>24</sup>kg", {}, saying("Masse 24 kg 37")),
            "Masse kg 10<sup>24</sup>");
  for (const auto& [source, read] :
       std::vector<std::array<std::string, 2>>{{"must be <%1>", "must be X1"},
                                               {"Find && go", "Find & go"},
                                               {"One pear.|Many pears.", "One pear.|Many pears."},
                                               {"an E or É now", "an E or X1 now"}})
    EXPECT_THAT(read_and_written(source), ElementsAre(read, upper_cased(source)));
  EXPECT_THAT(read_and_written("\x1b[32mall well\x1b[0m"),
              ElementsAre("all well", "\x1b[32mALL WELL\x1b[0m"));
}

}  // namespace
}  // namespace onmt::testing
