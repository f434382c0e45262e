#include "onmt/document/sentences.h"

#include "tests/document/support.h"

namespace onmt::testing {
namespace {

TEST(Sentences, EndWhereAReaderWouldEndThem) {
  const std::vector<Tokens> cases{
      {"It rains.", "Does it?", "Yes!"},
      {"Dr. Smith met Mrs. Lee on St. Mark's Place.", "They talked."},
      {"J. R. R. Tolkien wrote it in the U.S. Army.", "He left the U.S.", "Then he slept."},
      {"Pi is 3.14, e.g. Euler knew it.", "He was 25.", "Smith was older."},
      {"\"Why?\" he asked.", "\"No reason.\"", "She left."},
      {"Am 3. Oktober kam der 2. Zug, z. B. Linie 4.", "Es war später.", "Er ging."},
      {"Il a dit : « Non. »", "Elle est partie."},
      {"Please select All files in the menu."},
      {"Yahoo!Mail is down.", "See a.B for more."},
      {"今日は晴れです。", "明日は雨です。"},
      {"यह घर है।", "वह पेड़ है।"},
      {"هل أنت هنا؟", "نعم."}};
  for (const Tokens& sentences : cases) {
    const std::string text = join(sentences);
    Tokens found;
    for (const TextRange& range : split_sentences(text)) found.emplace_back(range.of(text));
    EXPECT_EQ(found, sentences);
  }
}

TEST(Sentences, ARunOnIsCutAtItsStrongestBreaks) {
  FakeModel model;
  model.longest = 30;
  const std::string text = "one two three, four five; six seven eight nine, ten eleven twelve";
  EXPECT_EQ(translated(text, {.split_sentences = true}, model), upper_cased(text));
  EXPECT_THAT(model.seen, ElementsAre("one two three, four five;", "six seven eight nine,",
                                      "ten eleven twelve"));
}

TEST(Sentences, AreJoinedWithTheTargetsSpacing) {
  const DocumentOptions options{.split_sentences = true};
  EXPECT_EQ(translated("Yes. No.\n\n Maybe.", options, saying("はい。")),
            "はい。はい。\n\n はい。");
  EXPECT_EQ(
      translated("はい。いいえ。", {.verbatim = true, .split_sentences = true}, saying("Yes.")),
      "Yes. Yes.");
  EXPECT_EQ(translated("One.  Two. 42", options), "ONE.  TWO. 42");
}

}  // namespace
}  // namespace onmt::testing
