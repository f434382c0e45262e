#include "onmt/text/tokenizer/split.h"

#include <unicode/uscript.h>

#include <algorithm>
#include <array>
#include <utility>

#include "onmt/text/tokenizer/casing.h"

namespace onmt {
namespace {

using SplitMode = TokenizerSettings::Mode;

constexpr int kNoScript = -1;

// A character that several scripts share, such as ー, takes the script of the text before it if it
// can.
int script_after(int previous, UChar32 code) {
  UErrorCode status = U_ZERO_ERROR;
  const UScriptCode own = uscript_getScript(code, &status);
  if (own == USCRIPT_INHERITED) return previous;
  if (own != USCRIPT_COMMON) return own;
  std::array<UScriptCode, 64> users{};
  const int count = uscript_getScriptExtensions(code, users.data(), users.size(), &status);
  return std::count(users.begin(), users.begin() + count, previous) > 0 ? previous : users[0];
}

// One character of a line, as the splitters see it.
struct Glyph {
  std::string_view bytes;  // Empty past the line's end.
  char32_t code = 0;
  UCharCategory category = U_UNASSIGNED;
  int script = kNoScript;  // Only if a setting needs it.

  static Glyph first_of(std::string_view text) {
    if (text.empty()) return {};
    std::string_view rest = text;
    const UChar32 code = take_character(rest);
    return {text.substr(0, text.size() - rest.size()), static_cast<char32_t>(code),
            static_cast<UCharCategory>(u_charType(code))};
  }

  bool is(std::uint32_t categories) const { return (U_MASK(category) & categories) != 0; }
  bool is_space() const { return is(U_GC_Z_MASK); }
  bool opens_placeholder() const { return bytes == kPlaceholderOpen; }
};

// Reads a line's characters, and collects its units.
class LineCutter {
 public:
  LineCutter(std::string_view line, const TokenizerSettings& settings)
      : settings_(settings), rest_(line) {
    take();
    units_.reserve(std::ranges::count(line, ' ') + 4);
  }

 protected:
  bool at_end() const { return rest_.empty(); }

  Glyph take() {
    rest_.remove_prefix(next_.bytes.size());
    const Glyph taken = std::exchange(next_, Glyph::first_of(rest_));
    if (settings_.segment_alphabet_change || !settings_.segment_alphabet.empty())
      next_.script = script_after(taken.script, static_cast<UChar32>(next_.code));
    return taken;
  }

  // The combining marks that come next, and that belong to this character.
  std::string_view take_marks(const Glyph& base) {
    const bool takes_any = !settings_.allow_isolated_marks || !settings_.segment_alphabet_change;
    const std::string_view start = rest_;
    while (next_.is(U_GC_M_MASK) && (takes_any || next_.script == base.script)) take();
    return start.substr(0, start.size() - rest_.size());
  }

  bool is_prior_joiner(const Glyph& glyph) const {
    return settings_.support_prior_joiners && glyph.bytes == settings_.joiner;
  }

  // The Tokenizer keeps some characters for its annotations, and puts look-alikes in their place.
  std::string_view substituted(const Glyph& glyph) const {
    static constexpr std::pair<char32_t, std::string_view> kLookAlikes[] = {
        {U'▁', "_"}, {U'￭', "■"}, {U'￨', "│"}, {U'％', "%"}, {U'＃', "#"}, {U'：', ":"}};
    if (glyph.code < U'▁' || settings_.no_substitution) return glyph.bytes;
    for (const auto& [reserved, look_alike] : kLookAlikes) {
      if (glyph.code == reserved) return look_alike;
    }
    return glyph.bytes;
  }

  // For text that stays in one token, spaces and all.
  void append_escaped(const Glyph& glyph, std::string& text) const {
    if (!glyph.is_space() || settings_.no_substitution) {
      text += glyph.bytes;
      return;
    }
    text += kEscape;
    for (const int shift : {12, 8, 4, 0}) text += "0123456789abcdef"[(glyph.code >> shift) & 15];
  }

  const TokenizerSettings& settings_;
  std::string_view rest_;
  Glyph next_;
  Units units_;
};

// The modes `none` and `space`, which do not look at what kind of character a word has.
class PlainCutter : LineCutter {
 public:
  using LineCutter::LineCutter;

  Units run() && {
    bool after_space = false;
    while (!at_end()) {
      const Glyph glyph = take();
      if (is_prior_joiner(glyph)) {
        apply_prior_joiner(after_space);
      } else if (glyph.opens_placeholder()) {
        add_placeholder(after_space);
      } else if (glyph.is_space() && settings_.mode == SplitMode::space) {
        finish();
      } else {
        open_.text += substituted(glyph);
      }
      after_space = glyph.is_space();
    }
    finish();
    return std::move(units_);
  }

 private:
  void finish() {
    if (!open_.text.empty()) units_.push_back(std::exchange(open_, {}));
  }

  void apply_prior_joiner(bool after_space) {
    if (open_.text.empty() && after_space) {
      open_.joins_left = true;
      return;
    }
    finish();
    if (!units_.empty()) units_.back().joins_right = true;
  }

  void add_placeholder(bool after_space) {
    if (!open_.text.empty()) {
      open_.joins_right = !after_space;
      open_.stands_alone = settings_.preserve_segmented_tokens;
      finish();
    }
    open_.text = kPlaceholderOpen;
    while (!at_end()) {
      const Glyph glyph = take();
      append_escaped(glyph, open_.text);
      if (glyph.bytes != kPlaceholderClose) continue;
      open_.joins_right = !at_end() && !next_.is_space();
      open_.stands_alone = settings_.preserve_placeholders || settings_.preserve_segmented_tokens;
      return finish();
    }
  }

  Unit open_;
};

// The modes `conservative`, `aggressive` and `char`.
class KindCutter : LineCutter {
 public:
  using LineCutter::LineCutter;

  Units run() && {
    while (!at_end()) {
      const Glyph glyph = take();
      if (is_dropped(glyph)) continue;
      if (glyph.opens_placeholder()) {
        add_placeholder();
      } else if (is_prior_joiner(glyph)) {
        apply_prior_joiner();
      } else if (glyph.is_space()) {
        add_space(glyph);
      } else {
        const std::string_view marks = take_marks(glyph);
        place(glyph);
        if (glyph.is(U_GC_M_MASK) && units_.back().joins_left)
          units_.back().stands_alone = settings_.preserve_segmented_tokens;
        units_.back().text += substituted(glyph);
        if (!marks.empty()) units_.back().text += marks;
        length_ += 1 + count_characters(marks);
      }
    }
    return std::move(units_);
  }

 private:
  // What the text so far ends in. After a `gap`, nothing is joined.
  enum class Ending { gap, letters, digits, symbol, placeholder };

  static constexpr int kWithinWords = -2;  // Digits and punctuation in a conservative word.

  static bool is_dropped(const Glyph& glyph) { return glyph.code < U' ' || glyph.code == 0xFEFF; }

  static std::size_t count_characters(std::string_view text) {
    return std::ranges::count_if(text, [](char byte) { return !U8_IS_TRAIL(byte); });
  }

  // If the new unit touches the one before, the joiner goes on whichever is less of a word.
  void start(Ending kind) {
    const bool after_word = ending_ == Ending::letters || ending_ == Ending::digits;
    const bool takes_joiner = kind == Ending::symbol ||
                              (kind == Ending::placeholder && after_word) ||
                              (kind == Ending::digits && ending_ == Ending::letters);
    const bool touches = ending_ != Ending::gap;
    if (touches && !takes_joiner) units_.back().joins_right = true;
    units_.emplace_back().joins_left =
        std::exchange(has_prior_joiner_, false) || (touches && takes_joiner);
    ending_ = kind;
    length_ = 0;
    casing_ = Casing::none;
    is_in_spaces_ = false;
  }

  // Cuts a run of letters or of digits, as one of the segment_ settings asks.
  void segment() {
    units_.back().stands_alone |= settings_.preserve_segmented_tokens;
    start(ending_);
  }

  bool stays_within_word(const Glyph& glyph) const {
    if (settings_.mode != SplitMode::conservative) return false;
    if (glyph.is(U_GC_N_MASK) || glyph.code == U'_') return true;
    if (ending_ != Ending::letters && ending_ != Ending::placeholder) return false;
    const bool is_inside = next_.is(U_GC_L_MASK | U_GC_N_MASK);
    return glyph.code == U'-' || ((glyph.code == U'.' || glyph.code == U',') && is_inside);
  }

  // Makes the last unit the one that this character belongs to.
  void place(const Glyph& glyph) {
    if (settings_.mode == SplitMode::character) return start(Ending::symbol);
    if (stays_within_word(glyph)) return place_letter(glyph, kWithinWords);
    if (glyph.is(U_GC_L_MASK)) return place_letter(glyph, glyph.script);
    if (!glyph.is(U_GC_N_MASK)) return start(Ending::symbol);
    if (ending_ != Ending::digits) return start(Ending::digits);
    if (settings_.segment_numbers) segment();
  }

  void place_letter(const Glyph& glyph, int script) {
    const bool is_cut_by_script = script == script_
                                      ? std::ranges::count(settings_.segment_alphabet, script) > 0
                                      : settings_.segment_alphabet_change;
    const bool is_cut_by_case =
        settings_.segment_case && casing_with(casing_, glyph.category, length_) == Casing::mixed;
    if (ending_ != Ending::letters) {
      // To the Tokenizer, a placeholder has a script of its own.
      if (ending_ == Ending::placeholder && settings_.segment_alphabet_change)
        units_.back().stands_alone |= settings_.preserve_segmented_tokens;
      start(Ending::letters);
    } else if (is_cut_by_script || is_cut_by_case) {
      segment();
    }
    casing_ = casing_with(casing_, glyph.category, length_);
    script_ = script;
  }

  void add_placeholder() {
    start(Ending::placeholder);
    Unit& unit = units_.back();
    unit.text = kPlaceholderOpen;
    while (!at_end()) {
      const Glyph glyph = take();
      if (!is_dropped(glyph)) append_escaped(glyph, unit.text);
      if (glyph.bytes != kPlaceholderClose) continue;
      unit.stands_alone = settings_.preserve_placeholders;
      return;
    }
  }

  void add_space(const Glyph& glyph) {
    // A space that carries a combining mark is a symbol like any other.
    if (!settings_.allow_isolated_marks && next_.is(U_GC_M_MASK)) {
      if (!std::exchange(is_in_spaces_, false)) start(Ending::symbol);
      ending_ = Ending::symbol;
      append_escaped(glyph, units_.back().text);
      units_.back().text += take_marks(glyph);
      return;
    }
    ending_ = Ending::gap;
    if (!settings_.with_separators) return;
    if (!is_in_spaces_) start(Ending::gap);
    units_.back().text += glyph.bytes;
    is_in_spaces_ = next_.is_space();
  }

  void apply_prior_joiner() {
    if (ending_ == Ending::gap) {
      has_prior_joiner_ = true;
      return;
    }
    units_.back().joins_right = true;
    if (ending_ != Ending::symbol) ending_ = Ending::gap;
  }

  Ending ending_ = Ending::gap;
  int script_ = kNoScript;  // Of the last letter.
  Casing casing_ = Casing::none;
  std::size_t length_ = 0;  // Of the last unit, in characters.
  bool has_prior_joiner_ = false;
  bool is_in_spaces_ = false;
};

}  // namespace

Units split_units(std::string_view line, const TokenizerSettings& settings) {
  const bool is_plain = settings.mode == SplitMode::none || settings.mode == SplitMode::space;
  return is_plain ? PlainCutter(line, settings).run() : KindCutter(line, settings).run();
}

}  // namespace onmt
