#pragma once

#include "onmt/text/tokenizer/unit.h"

// Case markup: words are put in lower case, and tokens around them say what they were.
namespace onmt {

inline constexpr std::string_view kCapitalMark = "｟mrk_case_modifier_C｠";
inline constexpr std::string_view kUpperStartMark = "｟mrk_begin_case_region_U｠";
inline constexpr std::string_view kUpperEndMark = "｟mrk_end_case_region_U｠";

// The casing of a word once it has gained a character, as its `index`-th from 0.
Casing casing_with(Casing so_far, UCharCategory category, std::size_t index);

Casing casing_of(std::string_view word);

// `lang` may name a language whose rules apply.
std::string lower_case(std::string_view text, const std::string& lang);
std::string restore_case(std::string_view text, Casing casing, const std::string& lang);

struct CaseMarks {
  std::string_view before;
  std::string_view after;
};

// One entry for each unit. A `soft` region goes on over digits, punctuation and single capitals.
std::vector<CaseMarks> mark_case(const Units& units, bool soft);

}  // namespace onmt
