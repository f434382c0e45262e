#include "onmt/text/languages.h"

#include <gmock/gmock.h>

namespace onmt {
namespace {

TEST(Languages, HaveTheirUsualTagsAndNames) {
  for (const auto& [code, tag] : {std::pair{"deu_Latn", "de"},
                                  {"kor_Hang", "ko"},
                                  {"zho_Hant", "zh-Hant"},
                                  {"pt_BR", "pt-BR"},
                                  {"pob", "pt-BR"}})
    EXPECT_EQ(language_tag(code), tag);
  EXPECT_EQ(language_name("deu_Latn"), "German");
  for (const char* task : {"translate", "transliterate", "latn"}) EXPECT_FALSE(is_language(task));
}

TEST(Languages, AModelsNearestIsFoundButNeverInAnotherScript) {
  const Tokens nllb = split_words(
      "arb_Arab arz_Arab deu_Latn eng_Latn kor_Hang nno_Latn nob_Latn srp_Cyrl zho_Hans");
  for (const auto& [wanted, code] : {std::pair{"ko", "kor_Hang"},
                                     {"no", "nob_Latn"},
                                     {"ar-EG", "arb_Arab"},
                                     {"en-US", "eng_Latn"},
                                     {"de_DE", "deu_Latn"},
                                     {"zh-CN", "zho_Hans"}})
    EXPECT_EQ(nearest_language(wanted, nllb), code);
  for (const char* other : {"zh-TW", "sr-Latn", "gsw", "da"})
    EXPECT_EQ(nearest_language(other, nllb), std::nullopt) << other;
  EXPECT_EQ(nearest_language("pt-BR", Tokens{"por", "pob"}), "pob");
  EXPECT_EQ(nearest_language("pt-PT", Tokens{"pob", "por"}), "por");
}

}  // namespace
}  // namespace onmt
