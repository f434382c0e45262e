#include "onmt/document/icu_choices.h"

#include <unicode/messagepattern.h>
#include <map>

namespace onmt {
namespace {

class IcuReader {
 public:
  explicit IcuReader(const Passage& passage) {
    for (const Fragment& fragment : passage) {
      if (fragment.is_text()) {
        text_ += icu::UnicodeString::fromUTF8(fragment.text);
      } else {
        markup_[text_.length()] = fragment;
        text_ += u'\uFFFC';
      }
    }
    pattern_.parse(text_, nullptr, status_);
  }

  std::optional<IcuPieces> read() && {
    if (U_FAILURE(status_)) return std::nullopt;
    IcuPieces pieces = message(0, nullptr);
    // Markup that is left was within the syntax.
    return markup_.empty() ? std::optional(std::move(pieces)) : std::nullopt;
  }

 private:
  using Part = icu::MessagePattern::Part;

  std::string between(int begin, int end) const {
    std::string text;
    return text_.tempSubStringBetween(begin, end).toUTF8String(text);
  }
  std::string written(int index) const {
    return between(pattern_.getPatternIndex(index), pattern_.getPart(index).getLimit());
  }

  void add_text(int begin, int end, IcuPieces& pieces) {
    for (auto next = markup_.lower_bound(begin); next != markup_.end() && next->first < end;
         next = markup_.erase(next)) {
      add_text(begin, next->first, pieces);
      pieces.push_back({next->second});
      begin = next->first + 1;
    }
    if (begin < end) pieces.push_back({Fragment::of_text(between(begin, end))});
  }

  // Quotes are parts of their own, and so are left out of the text between the parts.
  IcuPieces message(int start, const IcuChoice* around) {
    IcuPieces pieces;
    for (int index = start + 1;; ++index) {
      const Part& part = pattern_.getPart(index);
      add_text(pattern_.getPart(index - 1).getLimit(), part.getIndex(), pieces);
      if (part.getType() == UMSGPAT_PART_TYPE_MSG_LIMIT) return pieces;
      if (part.getType() == UMSGPAT_PART_TYPE_REPLACE_NUMBER && around != nullptr)
        pieces.push_back({{Fragment::Kind::object, "#"}, around->argument, around->offset});
      if (part.getType() != UMSGPAT_PART_TYPE_ARG_START) continue;
      pieces.push_back(argument(index));
      index = pattern_.getLimitPartIndex(index);
    }
  }

  IcuPiece argument(int start) {
    const Part& part = pattern_.getPart(start);
    const int limit = pattern_.getLimitPartIndex(start);
    const UMessagePatternArgType type = part.getArgType();
    if (type == UMSGPAT_ARG_TYPE_NONE || type == UMSGPAT_ARG_TYPE_SIMPLE ||
        type == UMSGPAT_ARG_TYPE_CHOICE)
      return {
          {Fragment::Kind::object, between(part.getIndex(), pattern_.getPart(limit).getLimit())},
          written(start + 1)};
    IcuChoice choice{written(start + 1), type == UMSGPAT_ARG_TYPE_SELECT   ? "select"
                                         : type == UMSGPAT_ARG_TYPE_PLURAL ? "plural"
                                                                           : "selectordinal"};
    if (choice.is_plural())
      choice.offset = static_cast<int>(std::clamp(pattern_.getPluralOffset(start + 2), -1e9, 1e9));
    for (int index = start + 2; index < limit; ++index) {
      if (pattern_.getPartType(index) == UMSGPAT_PART_TYPE_ARG_SELECTOR)
        choice.keys.push_back(written(index));
      if (pattern_.getPartType(index) != UMSGPAT_PART_TYPE_MSG_START) continue;
      choice.branches.push_back(message(index, &choice));
      index = pattern_.getLimitPartIndex(index);
    }
    return {.choice = std::make_shared<const IcuChoice>(std::move(choice))};
  }

  icu::UnicodeString text_;
  std::map<int, Fragment> markup_;  // By its place in the text.
  UErrorCode status_ = U_ZERO_ERROR;
  icu::MessagePattern pattern_{UMSGPAT_APOS_DOUBLE_OPTIONAL, status_};
};

}  // namespace

const IcuPieces& IcuChoice::branch(const Tokens& wanted) const {
  for (const std::string& key : wanted) {
    if (const auto found = std::ranges::find(keys, key); found != keys.end())
      return branches[found - keys.begin()];
  }
  return branch({"other"});  // ICU refuses a choice without it.
}

std::optional<IcuPieces> parse_icu(const Passage& passage) {
  constexpr std::int64_t kMostBraces = 1000;  // ICU's parser recurses.
  if (std::ranges::count(text_of(passage), '{') > kMostBraces) return std::nullopt;
  return IcuReader(passage).read();
}

}  // namespace onmt
