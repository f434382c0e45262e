#include "onmt/document/plain_text.h"

#include <unicode/uchar.h>

#include "onmt/base/utf8.h"
#include "onmt/document/unicode.h"
#include "onmt/text/words.h"

namespace onmt {
namespace {

// Makes words that models tend to copy, and that the passage does not hold itself.
class StandIns {
 public:
  explicit StandIns(const Passage& passage) : passage_(passage) {}

  std::string next(ProtectedSpan::StandIn kind, std::string_view span) {
    if (kind == ProtectedSpan::StandIn::itself) return std::string(span);
    if (kind == ProtectedSpan::StandIn::percent_sign) return "%";
    if (!taken_) find_taken();
    std::string word;
    do {
      word = kind == ProtectedSpan::StandIn::code ? "X" + std::to_string(++code_)
                                                  : std::to_string(++number_);
    } while (taken_->contains(word));
    return word;
  }

 private:
  void find_taken() {
    static const Regex kLikeOurs(R"(X?[0-9]+)");
    taken_.emplace();
    for (const Fragment& fragment : passage_) {
      for (const TextRange& found : kLikeOurs.find_all(fragment.text))
        taken_->emplace(found.of(fragment.text));
    }
  }

  const Passage& passage_;
  std::optional<StringSet> taken_;
  int code_ = 0;
  int number_ = 36;  // Smaller ones are often written out, or taken for a time or a date.
};

class Lifter {
 public:
  Lifter(PlainText& plain, const Passage& passage) : plain_(plain), stand_ins_(passage) {}

  // An object, or a span that the file's format protects.
  void add_word(const Fragment& fragment) {
    add_substitute(stand_ins_.next(ProtectedSpan::StandIn::code, ""), fragment,
                   fragment.text.starts_with('%'));
  }

  void add_markup(const Fragment& fragment) {
    if (fragment.kind == Fragment::Kind::object) return add_word(fragment);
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

  void add_text(std::string_view text, const Protection& protection) {
    std::size_t done = 0;
    if (!plain_.substitutes.empty() &&
        plain_.substitutes.back().range.end + 1 >= plain_.text.size())
      keep_numbers_apart(text);
    for (ProtectedSpan span : protection.find(text)) {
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
      }
    }
    plain_.text += text.substr(done);
  }

 private:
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
    if (kRunTogether.occurs_in(end + '\n' + std::string(next.substr(0, 2)))) plain_.text += ' ';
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

  PlainText& plain_;
  StandIns stand_ins_;
  std::vector<Mark> open_;
};

}  // namespace

PlainText::PlainText(const Passage& passage, const Protection& protection) {
  Lifter lifter(*this, passage);
  for (const Fragment& fragment : passage) {
    fragment.kind == Fragment::Kind::text       ? lifter.add_text(fragment.text, protection)
    : fragment.kind == Fragment::Kind::verbatim ? lifter.add_word(fragment)
                                                : lifter.add_markup(fragment);
  }
}

}  // namespace onmt
