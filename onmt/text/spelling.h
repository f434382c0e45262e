#pragma once

#include <functional>
#include <optional>
#include <shared_mutex>
#include <string>
#include <unordered_map>

namespace onmt {

// What one side of a model makes of each character. It finds that out by trying, and remembers.
// Threads can share one.
class Spelling {
 public:
  // The text that the model's tokens for a text stand for, or nothing if one of them is unknown.
  using RoundTrip = std::function<std::optional<std::string>(const std::string&)>;

  struct Character {
    enum class Fate {
      kept,      // Perhaps normalised to no effect, as a ligature or a full-width letter is.
      replaced,  // By `plain`: without its accent, in its small form, or as ASCII has it.
      lost,      // The vocabulary lacks it, or normalisation changes its meaning, as that of ½.
    };

    Fate fate = Fate::kept;
    std::string plain = {};
  };

  explicit Spelling(RoundTrip round_trip) : round_trip_(std::move(round_trip)) {}

  const Character& of(char32_t character) const;

  // Letter by letter, or word by word.
  bool keeps_all_of(std::string_view text) const;

  // With accents composed, and each character that is `replaced` in its plain form.
  std::string readable(std::string_view text) const;

 private:
  Character try_out(char32_t character) const;
  bool keeps_each_character(std::string_view text) const;
  bool keeps_part(std::string_view part) const;

  RoundTrip round_trip_;
  mutable std::shared_mutex mutex_;  // Guards the next one.
  mutable std::unordered_map<char32_t, Character> known_;
};

}  // namespace onmt
