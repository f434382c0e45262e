#include "onmt/document/plain_text.h"

#include <unicode/uchar.h>

#include "onmt/base/utf8.h"
#include "onmt/document/formats/tags.h"
#include "onmt/text/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// Makes words that models tend to copy, and that the passage does not hold itself.
class StandIns {
 public:
  explicit StandIns(const Passage& passage) : passage_(passage) {}

  std::string next(ProtectedSpan::StandIn kind, std::string_view span) {
    if (kind == ProtectedSpan::StandIn::itself || kind == ProtectedSpan::StandIn::name)
      return std::string(span);
    if (kind == ProtectedSpan::StandIn::sign) return std::string(span.substr(0, 1));
    if (!taken_) find_taken();
    std::string word;
    do {
      word = kind == ProtectedSpan::StandIn::code ? "X" + std::to_string(++code_)
                                                  : std::to_string(++number_);
    } while (taken_->contains(word));
    return word;
  }

  std::string for_object(const Fragment& object) {
    if (object.number.empty()) return next(ProtectedSpan::StandIn::code, "");
    if (!taken_) find_taken();
    return taken_->contains(object.number) ? next(ProtectedSpan::StandIn::number, "")
                                           : object.number;
  }

  // Whether the model can read a number as itself, and be understood to mean this one.
  bool is_only_one(const std::string& number) {
    if (!taken_) find_taken();
    return numbers_[number] == 1;
  }

 private:
  void find_taken() {
    static const Regex kLikeOurs(R"(X?[0-9]+)");
    static const Regex kAnyNumber(R"(\d++(?:[.,:]\d++)*+)");
    taken_.emplace();
    for (const Fragment& fragment : passage_) {
      for (const TextRange& found : kAnyNumber.find_all(fragment.text))
        ++numbers_[std::string(found.of(fragment.text))];
      for (const TextRange& found : kLikeOurs.find_all(fragment.text))
        taken_->emplace(found.of(fragment.text));
    }
  }

  const Passage& passage_;
  std::optional<StringSet> taken_;
  StringMap<int> numbers_;
  int code_ = 0;
  int number_ = 36;  // Smaller ones are often written out, or taken for a time or a date.
};

class Lifter {
 public:
  Lifter(PlainText& plain, const Passage& passage, const Protection& protection,
         const Regex* placeholders, const Spelling* spelling)
      : plain_(plain),
        stand_ins_(passage),
        protection_(protection),
        placeholders_(placeholders),
        spelling_(spelling) {}

  void add(std::span<const Fragment> fragments) {
    while (!fragments.empty()) {
      const Fragment& fragment = fragments.front();
      const std::size_t count = spelling_ != nullptr ? size_of_wordless_element(fragments) : 0;
      count > 0                               ? add_wordless_element(fragments.first(count))
      : fragment.kind == Fragment::Kind::text ? add_text(fragment.text)
                                              : add_markup(fragment);
      fragments = fragments.subspan(std::max<std::size_t>(count, 1));
    }
  }

 private:
  // The fragments of an element that starts here, and has text but no letter; otherwise 0. The 2 of
  // CO<sub>2</sub> is part of its word.
  std::size_t size_of_wordless_element(std::span<const Fragment> fragments) const {
    static const Regex kShortWord(R"((?<!\p{L})\p{L}{1,2}$)");
    if (fragments.front().kind != Fragment::Kind::open) return 0;
    std::string content;
    int depth = 0;
    for (const Fragment& each : fragments) {
      if (each.kind == Fragment::Kind::text) content += each.text;
      depth += each.kind == Fragment::Kind::open ? 1 : each.kind == Fragment::Kind::close ? -1 : 0;
      const bool is_plain = each.kind != Fragment::Kind::object &&
                            each.kind != Fragment::Kind::separator &&
                            each.kind != Fragment::Kind::wrap;
      if (!is_plain || (each.kind == Fragment::Kind::text && has_letter(each.text))) return 0;
      if (depth > 0) continue;
      const bool is_in_word = kNumber.occurs_in(content) && kShortWord.occurs_in(last_bytes(8));
      static const Regex kPunctuation(R"(^[\s.,;:!?]*$)");
      return kPunctuation.occurs_in(content) || is_in_word ? 0 : &each - fragments.data() + 1;
    }
    return 0;
  }

  // It keeps its content. A number is a word of its sentence, and an icon or a footnote is not.
  void add_wordless_element(std::span<const Fragment> fragments) {
    const bool follows_word = u_isalpha(last_character(plain_.text));
    lift_last_number();
    for (const Fragment& fragment : fragments) {
      const Fragment kept{Fragment::Kind::verbatim, fragment.text};
      if (fragment.kind != Fragment::Kind::text) {
        add_markup(fragment);
      } else if (kNumber.occurs_in(fragment.text) && !follows_word) {
        const bool is_readable = spelling_->keeps_all_of(fragment.text);
        add_substitute(is_readable && stand_ins_.is_only_one(fragment.text)
                           ? fragment.text
                           : stand_ins_.next(ProtectedSpan::StandIn::number, ""),
                       kept, false);
      } else {
        add_markup(kept);
        follows_icon_ = true;
      }
    }
  }

  // The 10 of 10<sup>24</sup> must be found again, for its exponent to follow it.
  void lift_last_number() {
    static const Regex kLast(R"((?<![\p{L}\d])\d++(?:[.,]\d++)*+$)");
    const std::size_t free =
        std::max({plain_.text.size() - last_bytes(32).size(),
                  plain_.boundaries.empty() ? 0 : plain_.boundaries.back(),
                  plain_.substitutes.empty() ? 0 : plain_.substitutes.back().range.end});
    const auto found = kLast.find(plain_.text, free);
    if (found.empty()) return;
    const Fragment number{Fragment::Kind::verbatim, std::string(found[0].of(plain_.text))};
    plain_.text.resize(found[0].begin);
    add_substitute(stand_ins_.next(ProtectedSpan::StandIn::number, ""), number, false);
  }

  std::string_view last_bytes(std::size_t count) const {
    return std::string_view(plain_.text)
        .substr(plain_.text.size() - std::min(plain_.text.size(), count));
  }

  void add_markup(const Fragment& fragment) {
    if (fragment.kind == Fragment::Kind::object)
      return add_substitute(stand_ins_.for_object(fragment), fragment, false);
    const std::size_t here = plain_.text.size();
    plain_.boundaries.push_back(here);
    if (fragment.kind != Fragment::Kind::wrap) plain_.anchors.push_back(here);
    if (fragment.kind == Fragment::Kind::separator) plain_.separators.push_back(here);
    open_.push_back({{here, here}, fragment});
    if (fragment.kind == Fragment::Kind::open) return;
    if (fragment.kind == Fragment::Kind::close) {
      open_.pop_back();
      open_.back().range.end = here;
      open_.back().last = fragment;
    }
    Mark whole = std::move(open_.back());
    open_.pop_back();
    (open_.empty() ? plain_.marks : open_.back().children).push_back(std::move(whole));
  }

  void add_text(std::string_view text) {
    // An icon has a space on each side, of which the model sees one.
    if (std::exchange(follows_icon_, false) && text.starts_with(' ') &&
        plain_.text.ends_with(' ')) {
      add_markup({Fragment::Kind::verbatim, " "});
      text.remove_prefix(1);
    }
    std::size_t done = 0;
    if (!plain_.substitutes.empty() &&
        plain_.substitutes.back().range.end + 1 >= plain_.text.size())
      keep_numbers_apart(text);
    for (ProtectedSpan span : protection_.find(text, spelling_, placeholders_)) {
      const bool is_unseen = span.stand_in == ProtectedSpan::StandIn::nothing;
      if (is_unseen) span.range = with_one_space(text, span.range, done);
      plain_.text += text.substr(done, span.range.begin - done);
      done = span.range.end;
      const Fragment fragment{Fragment::Kind::verbatim, std::string(span.range.of(text))};
      if (is_unseen) {
        add_markup(fragment);
        keep_words_apart(first_character(text.substr(done)));
      } else {
        add_substitute(stand_ins_.next(span.stand_in, fragment.text), fragment, span.is_positional);
        if (span.stand_in == ProtectedSpan::StandIn::name)
          plain_.substitutes.back().plain_name = spelling_->readable(fragment.text);
      }
    }
    plain_.text += text.substr(done);
  }

  // An emoji takes a space with it, so that the model reads no double one.
  TextRange with_one_space(std::string_view text, TextRange range, std::size_t done) const {
    if (range.begin > done && text[range.begin - 1] == ' ') return {range.begin - 1, range.end};
    const bool starts_text = plain_.text.empty() && range.begin == done;
    return {range.begin, range.end + (starts_text && text.substr(range.end, 1) == " " ? 1 : 0)};
  }

  // For a stand-in and digits that only markup lay between.
  void keep_numbers_apart(std::string_view next) {
    static const Regex kRunTogether(R"((?:[0-9][.,:]?\n|[0-9]\n[.,:]|X\n)[0-9])");
    const std::string end = plain_.text.substr(std::max<std::size_t>(plain_.text.size(), 2) - 2);
    if (!kRunTogether.occurs_in(end + '\n' + std::string(next.substr(0, 2)))) return;
    plain_.added_spaces.push_back(plain_.text.size());
    plain_.text += ' ';
  }

  void keep_words_apart(char32_t next) {
    if (u_isalnum(next) && !is_written_without_spaces(next) && !plain_.text.empty() &&
        plain_.text.back() != ' ')
      plain_.text += ' ';
  }

  void add_substitute(const std::string& stand_in, const Fragment& fragment, bool is_positional) {
    keep_numbers_apart(stand_in);
    const TextRange range = TextRange{0, stand_in.size()}.shifted(plain_.text.size());
    plain_.substitutes.push_back({range, fragment, is_positional});
    plain_.text += stand_in;
  }

  static inline const Regex kNumber{R"(^[^\[(]*\d)"};

  PlainText& plain_;
  StandIns stand_ins_;
  const Protection& protection_;
  const Regex* placeholders_;
  const Spelling* spelling_;
  bool follows_icon_ = false;
  std::vector<Mark> open_;
};

// Tags may also stand within what a format takes for text: in a plain line, or escaped in XML.
Passage with_tags_in_text(const Passage& passage, const SentenceModel& model) {
  Passage result;
  for (const Fragment& whole : passage) {
    if (whole.kind != Fragment::Kind::text || whole.text.find('<') == std::string::npos) {
      result.push_back(whole);
      continue;
    }
    Passage parts = split_at_tags(whole.text, {0, whole.text.size()}, markup_tag());
    const auto is_the_models = [&](const Fragment& part) {
      return model.has_tag(part.markup.of(whole.text));
    };
    if (std::ranges::any_of(parts, is_the_models)) parts = {whole};
    for (Fragment& part : parts) {
      if (!part.is_text()) part.text = std::exchange(part.markup, {}).of(whole.text);
      result.push_back(std::move(part));
    }
  }
  return result;
}

}  // namespace

PlainText::PlainText(const Passage& passage, const Protection& protection,
                     const Regex* placeholders, const SentenceModel* guarded) {
  if (guarded == nullptr) {
    Lifter(*this, passage, protection, placeholders, nullptr).add(passage);
  } else {
    const Passage parts = with_tags_in_text(passage, *guarded);
    Lifter(*this, parts, protection, placeholders, &guarded->source_spelling()).add(parts);
  }
}

}  // namespace onmt
