#include "onmt/translate/unknown_letters.h"

#include <gmock/gmock.h>

#include "onmt/text/regex.h"

namespace onmt {
namespace {

// With a model that lacks these letters, and thinks well only of texts that end in `likely`.
std::string restored(std::string translation, const std::string& language,
                     const std::string& likely, std::string_view source = "") {
  const Spelling spelling([](const std::string& text) {
    return Regex("[ÄÖœŒïñ猫]").occurs_in(text) ? std::nullopt : std::optional(text);
  });
  replace_all(translation, "?", kUnknownLetter);
  const int failures =
      LetterRestorer(spelling, language).restore(translation, source, [&](const Tokens& starts) {
        std::vector<double> scores;
        for (const std::string& start : starts)
          scores.push_back(start.ends_with(likely) ? -1 : -99);
        return scores;
      });
  return translation + std::string(failures, '!');
}

TEST(UnknownLetters, AreJudgedInAFormThatTheModelCanWrite) {
  EXPECT_EQ(restored("Die ?rzte kommen", "de", "ärzte"), "Die Ärzte kommen");
  EXPECT_EQ(restored("Das ?l", "de", "öl"), "Das Öl");
  EXPECT_EQ(restored("Le c?ur", "fr", "coeur"), "Le cœur");
}

TEST(UnknownLetters, AreCopiedFromTheSourceOrStayVisible) {
  EXPECT_EQ(restored("Herr Mu?oz", "de", "", "Mr. Muñoz"), "Herr Muñoz");
  EXPECT_EQ(restored("? 5 Euro", "de", "ä"), "<unk> 5 Euro!");
  EXPECT_EQ(restored("ein Hu?d", "de", "", "a dog"), "ein Hu<unk>d!");
}

}  // namespace
}  // namespace onmt
