#include "onmt/text/noise.h"

#include <unicode/normalizer2.h>
#include <unicode/uchar.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "onmt/base/utf8.h"

namespace onmt {
namespace {

std::vector<bool> choose_positions(std::int64_t length, double temperature, RandomStream& random) {
  const double ratio = std::exp(-temperature);
  double total = 0;
  for (std::int64_t n = 0; n < length; ++n) total = total * ratio + 1;
  std::int64_t count = 0;
  for (double left = random.uniform() * total, weight = 1; count + 1 < length; ++count) {
    left -= weight;
    if (left < 0) break;
    weight *= ratio;
  }

  std::vector<bool> chosen(length);
  for (std::int64_t i = 0; count > 0; ++i) {
    chosen[i] = random.below(length - i) < count;
    if (chosen[i]) --count;
  }
  return chosen;
}

class SwitchOut final : public Transform {
 public:
  SwitchOut(double temperature, const Sided<Vocabulary>& vocabularies) : temperature_(temperature) {
    for (const Side side : kSides) {
      for (const std::string& token : vocabularies[side].tokens()) {
        if (!is_control_token(token) && !token.starts_with(kFillerToken)) {
          candidates_[side].push_back(token);
        }
      }
    }
  }

  Verdict apply(Example& example, RandomStream& random) const override {
    for (const Side side : kSides) {
      const Tokens& candidates = candidates_[side];
      if (candidates.size() < 2) continue;
      Tokens& tokens = example[side];
      const std::vector<bool> chosen = choose_positions(std::ssize(tokens), temperature_, random);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (!chosen[i]) continue;
        // The last candidate stands in for the token itself, so that the token always changes.
        const std::string& drawn = candidates[random.below(std::ssize(candidates) - 1)];
        tokens[i] = drawn == tokens[i] ? candidates.back() : drawn;
      }
    }
    return Verdict::keep();
  }

 private:
  double temperature_;
  Sided<Tokens> candidates_;
};

class TokenDrop final : public Transform {
 public:
  explicit TokenDrop(double temperature) : temperature_(temperature) {}

  Verdict apply(Example& example, RandomStream& random) const override {
    for (const Side side : kSides) {
      Tokens tokens = std::exchange(example[side], {});
      const std::vector<bool> chosen = choose_positions(std::ssize(tokens), temperature_, random);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        if (!chosen[i]) example[side].push_back(std::move(tokens[i]));
      }
    }
    return Verdict::keep();
  }

 private:
  double temperature_;
};

class TokenMask final : public Transform {
 public:
  explicit TokenMask(double temperature) : temperature_(temperature) {}

  Verdict apply(Example& example, RandomStream& random) const override {
    const std::vector<bool> chosen =
        choose_positions(std::ssize(example.src), temperature_, random);
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      if (chosen[i]) example.src[i] = kMaskToken;
    }
    return Verdict::keep();
  }

 private:
  double temperature_;
};

bool has_case(UChar32 character) { return (U_GET_GC_MASK(character) & U_GC_LC_MASK) != 0; }
bool is_accent(UChar32 character) { return u_charType(character) == U_NON_SPACING_MARK; }

void append_capital(std::string& text, UChar32 letter) {
  if (letter == U'ß') {
    text += "SS";  // Its one-letter capital is hardly ever written.
    return;
  }
  UErrorCode status = U_ZERO_ERROR;
  const icu::UnicodeString parts =
      icu::Normalizer2::getNFDInstance(status)->normalize(icu::UnicodeString(letter), status);
  for (int at = 0; at < parts.length(); at = parts.moveIndex32(at, 1)) {
    if (!is_accent(parts.char32At(at))) append_utf8(text, u_toupper(parts.char32At(at)));
  }
}

// Only letters that have case lose their marks. In other scripts, marks are vowels and tones.
std::string in_capitals(std::string_view word) {
  std::string capitals;
  bool after_capital = false;
  for (const std::string_view bytes : split_characters(word)) {
    const auto character = static_cast<UChar32>(first_character(bytes));
    if (after_capital && is_accent(character)) continue;
    after_capital = has_case(character);
    if (after_capital) {
      append_capital(capitals, character);
    } else {
      capitals += bytes;
    }
  }
  return capitals;
}

class Uppercase final : public Transform {
 public:
  explicit Uppercase(double ratio) : ratio_(ratio) {}

  Verdict apply(Example& example, RandomStream& random) const override {
    if (random.uniform() >= ratio_) return Verdict::keep();
    for (const Side side : kSides) {
      for (std::string& token : example[side]) token = in_capitals(token);
    }
    return Verdict::keep();
  }

 private:
  double ratio_;
};

}  // namespace

std::unique_ptr<Transform> make_switchout(double temperature,
                                          const Sided<Vocabulary>& vocabularies) {
  return std::make_unique<SwitchOut>(temperature, vocabularies);
}

std::unique_ptr<Transform> make_tokendrop(double temperature) {
  return std::make_unique<TokenDrop>(temperature);
}

std::unique_ptr<Transform> make_tokenmask(double temperature) {
  return std::make_unique<TokenMask>(temperature);
}

std::unique_ptr<Transform> make_uppercase(double ratio) {
  return std::make_unique<Uppercase>(ratio);
}

}  // namespace onmt
