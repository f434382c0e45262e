#include "onmt/document/checks.h"

#include "tests/document/support.h"

namespace onmt::testing {
namespace {

Tokens checked(std::string_view source, std::string_view translation,
               const std::string& language = "de") {
  return kinds_of(check_translation(source, translation, language));
}

TEST(Checks, NameWhatWentWrong) {
  EXPECT_THAT(checked("It costs 250 euros.", "Es kostet 25 Euro."), ElementsAre("lost_number"));
  for (const char* amount : {"It cost £22m.", "It cost 22million.", "It weighs 2.75kg."})
    EXPECT_THAT(checked(amount, "Es war sehr viel."), ElementsAre("lost_number")) << amount;
  EXPECT_THAT(checked("It rains.", " ."), ElementsAre("empty"));
  EXPECT_THAT(checked("It rains a lot.", "It rains a lot."), ElementsAre("unchanged"));
  EXPECT_THAT(checked("It rains.", "Es regnet und regnet und regnet und regnet."),
              ElementsAre("loop"));
  EXPECT_THAT(checked("It rains all day, so we stay at home and read.", "Es regnet."),
              ElementsAre("too_short"));
}

TEST(Checks, ANumberMayBeWrittenAsTheTargetWritesIt) {
  for (const auto& [source, translation] :
       std::vector<Sided<std::string>>{{"1,000.5 kg", "1.000,5 kg"},
                                       {"20,000 fans", "20 000 Fans"},
                                       {"20,000 fans", "2万人"},
                                       {"1,500,000 fans", "1,5 Millionen Fans"},
                                       {"£2.5bn in aid", "2,5 Milliarden Pfund"},
                                       {"$1m in aid", "eine Million Dollar"},
                                       {"12 dogs", "zwölf Hunde"},
                                       {"12 dogs", "١٢ كلبا"},
                                       {"at 7:30 pm", "um 19.30 Uhr"},
                                       {"B2B on the 3rd", "Handel am dritten"}})
    EXPECT_THAT(checked(source, translation), IsEmpty()) << source;
}

TEST(Checks, WhatIsRightGetsNoNotice) {
  EXPECT_THAT(checked("New York", "New York"), IsEmpty());
  EXPECT_THAT(checked("No, no, no, no, no, no!", "Nein, nein, nein, nein, nein, nein!"), IsEmpty());
  EXPECT_THAT(
      checked("It rains all day, so we stay at home.  Sorry.", "整天下雨，所以我们待在家。", "zh"),
      IsEmpty());
  EXPECT_THAT(check_summary("In 1975 it rained all day, so that we stayed at home.", "Rain."),
              IsEmpty());
}

TEST(Checks, ANoticeHasItsLineInTheFile) {
  FakeModel model = saying("Es sind viele.");
  EXPECT_THAT(
      result_of("<p>Many.\n\n<p>There are 250.", {.src_format = "html"}, model).notices,
      ElementsAre(Notice{Notice::Kind::lost_number, "the translation lacks the number 250", 3}));
}

}  // namespace
}  // namespace onmt::testing
