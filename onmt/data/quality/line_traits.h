#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace onmt {

// Han includes Japanese kana, with which it is mixed in any proportion.
inline constexpr auto kScripts =
    std::to_array<std::string_view>({"Latin",      "Cyrillic",
                                     "Arabic",     "Han",
                                     "Hangul",     "Greek",
                                     "Hebrew",     "Thai",
                                     "Lao",        "Khmer",
                                     "Myanmar",    "Tibetan",
                                     "Devanagari", "Bengali",
                                     "Gurmukhi",   "Gujarati",
                                     "Oriya",      "Tamil",
                                     "Telugu",     "Kannada",
                                     "Malayalam",  "Sinhala",
                                     "Ol_Chiki",   "Meetei_Mayek",
                                     "Thaana",     "Armenian",
                                     "Georgian",   "Ethiopic",
                                     "Tifinagh",   "Nko",
                                     "Syriac",     "Mongolian",
                                     "Cherokee",   "Canadian_Aboriginal",
                                     "other"});

// The bytes that the letters of each script take. Bytes compare scripts better than characters do:
// a Han character says about as much as three Latin ones.
struct ScriptBytes {
  std::array<std::int64_t, kScripts.size()> of{};

  std::int64_t total() const;
  std::size_t commonest() const;
  ScriptBytes& operator+=(const ScriptBytes& other);
};

// What the rules know of a line.
struct LineTraits {
  explicit LineTraits(std::string_view line);

  std::int64_t bytes = 0;  // A run of spaces counts as one, and as none at either end.
  std::int64_t characters = 0;
  std::int64_t words = 0;
  ScriptBytes scripts;

  // Only the letters and digits, in lower case. Lines that differ just in case, punctuation or
  // tokenisation have the same.
  std::string essence;
};

}  // namespace onmt
