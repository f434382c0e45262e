#include "onmt/document/icu_message.h"

#include <fmt/format.h>
#include <map>
#include "onmt/document/icu_choices.h"
#include "onmt/document/plural_branches.h"

namespace onmt {
namespace {

// Angular's XLIFF has a code for the count, which is known by being the only one.
bool is_count(const IcuPiece& piece, const IcuPieces& pieces, const IcuChoice& choice) {
  const auto is_code = [](const IcuPiece& each) {
    return each.fragment.kind == Fragment::Kind::object;
  };
  return choice.argument.starts_with("VAR_PLURAL")
             ? is_code(piece) && std::ranges::count_if(pieces, is_code) == 1
             : piece.argument == choice.argument && piece.offset == choice.offset;
}

bool shows(const IcuPieces& pieces, const IcuChoice& choice) {
  return std::ranges::any_of(
      pieces, [&](const IcuPiece& piece) { return is_count(piece, pieces, choice); });
}

// A tag may open in one branch and close in another.
bool is_balanced(const Passage& passage) {
  int depth = 0;
  for (const Fragment& fragment : passage) {
    depth += fragment.kind == Fragment::Kind::open    ? 1
             : fragment.kind == Fragment::Kind::close ? -1
                                                      : 0;
    if (depth < 0) return false;
  }
  return depth == 0;
}

// An apostrophe is doubled only where it could start a quote, since some programs know no quotes.
std::string icu_quoted(std::string text, bool is_in_plural) {
  static const Regex kApostrophe(R"((?<=[{}#'])'|'(?![\p{L}\p{N}\s.,]))");
  static const Regex kSyntax("([{}](?:'*[{}])*)");
  static const Regex kPluralSyntax("([{}#](?:'*[{}#])*)");
  kApostrophe.replace_all(text, "''");
  (is_in_plural ? kPluralSyntax : kSyntax).replace_all(text, "'$1'");
  return text;
}

}  // namespace

class IcuMessage::Expander {
 public:
  Expander(const SourcePassage& passage, const Sided<std::string>& languages)
      : passage_(passage), languages_(languages) {}

  // False if it gives up. `around` is the choice in whose branch the pieces will be written.
  bool expand(const IcuPieces& pieces, const IcuChoice* around) {
    constexpr std::size_t kMostSteps = 1000;
    const auto first =
        std::ranges::find_if(pieces, [](const IcuPiece& each) { return each.choice != nullptr; });
    if (++steps_ > kMostSteps) return false;
    if (first == pieces.end()) return add_branch(pieces, around);
    const IcuChoice& choice = *first->choice;
    const auto expand_with = [&](const Case& chosen, const IcuChoice* within) {
      const IcuPieces& branch = choice.branch(chosen.source_keys);
      IcuPieces whole(pieces.begin(), first);
      whole.insert(whole.end(), branch.begin(), branch.end());
      whole.insert(whole.end(), first + 1, pieces.end());
      return expand(whole, within);
    };
    if (const Case* settled = settled_case(choice)) return expand_with(Case(*settled), around);
    message.syntax_.back() +=
        fmt::format("{{{}, {},{}", choice.argument, choice.type,
                    choice.offset == 0 ? "" : fmt::format(" offset:{}", choice.offset));
    for (const Case& each : cases_of(choice, pieces)) {
      message.syntax_.back() += fmt::format(" {} {{", each.key);
      path_.emplace_back(&choice, each);
      if (!expand_with(each, &choice)) return false;
      path_.pop_back();
      message.syntax_.back() += '}';
    }
    message.syntax_.back() += '}';
    return true;
  }

  IcuMessage message;

 private:
  struct Case {
    std::string key;
    Tokens source_keys;
    std::string number;
  };

  std::vector<Case> cases_of(const IcuChoice& choice, const IcuPieces& beside) const {
    std::vector<Case> cases;
    Tokens categories;
    for (const std::string& key : choice.keys) {
      if (!choice.is_plural()) {
        cases.push_back({key, {key}});
      } else if (key.starts_with('=')) {
        cases.push_back({key, {key, key == "=1" ? "one" : key}, key.substr(1)});
      } else {
        categories.push_back(key);
      }
    }
    if (!choice.is_plural()) return cases;
    const bool has_number = shows(choice.branch({"one", "=1"}), choice) || shows(beside, choice);
    for (const PluralBranch& each :
         plural_branches(languages_, choice.type != "plural", categories, has_number)) {
      const bool is_just_one = each.number == "1" && choice.offset == 0;
      cases.push_back(
          {each.category, {each.source_category, is_just_one ? "=1" : "other"}, each.number});
    }
    return cases;
  }

  // As in "# {n, plural, one {file} other {files}} {n, plural, one {was} other {were}} found".
  const Case* settled_case(const IcuChoice& choice) const {
    for (const auto& [outer, chosen] : path_) {
      const auto is_the_outers = [&](const std::string& key) {
        return std::ranges::count(outer->keys, key) > 0;
      };
      if (outer->argument == choice.argument && outer->type == choice.type &&
          outer->offset == choice.offset && std::ranges::all_of(choice.keys, is_the_outers))
        return &chosen;
    }
    return nullptr;
  }

  bool add_branch(const IcuPieces& pieces, const IcuChoice* around) {
    constexpr std::size_t kMostBytes = 128 << 10;
    const bool is_in_plural = around != nullptr && around->is_plural();
    SourcePassage branch{{}, passage_.at, passage_.placeholders};
    for (const IcuPiece& piece : pieces) {
      Fragment fragment = piece.fragment;
      for (const auto& [choice, chosen] : path_) {
        if (is_count(piece, pieces, *choice)) fragment.number = chosen.number;
      }
      // Within another choice, # would be that one's number, or only a sign.
      const bool is_at_home =
          is_in_plural && around->argument == piece.argument && around->offset == piece.offset;
      if (!piece.argument.empty() && fragment.text == "#" && !is_at_home) {
        if (piece.offset != 0) return false;
        fragment.text = fmt::format("{{{}, number}}", piece.argument);
      }
      append(branch.fragments, std::move(fragment));
    }
    bytes_ += text_bytes(branch.fragments) + branch.fragments.size();
    if (bytes_ > kMostBytes || !is_balanced(branch.fragments)) return false;
    message.branches_.push_back(std::move(branch));
    message.is_in_plural_.push_back(is_in_plural);
    message.syntax_.emplace_back();
    return true;
  }

  const SourcePassage& passage_;
  const Sided<std::string>& languages_;
  std::vector<std::pair<const IcuChoice*, Case>> path_;  // From the outermost choice.
  std::size_t steps_ = 0;
  std::size_t bytes_ = 0;
};

bool IcuMessage::is_in(const Passage& passage) {
  static const Regex kChoice(R"(\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,)");
  return std::ranges::any_of(
      passage, [](const Fragment& each) { return each.is_text() && kChoice.occurs_in(each.text); });
}

std::optional<IcuMessage> IcuMessage::parse(const SourcePassage& passage,
                                            const Sided<std::string>& languages) {
  const std::optional<IcuPieces> pieces = parse_icu(passage.fragments);
  Expander expander(passage, languages);
  if (!pieces || !expander.expand(*pieces, nullptr)) return std::nullopt;
  return std::move(expander.message);
}

TranslatedPassage IcuMessage::joined(std::vector<TranslatedPassage> translations) const {
  TranslatedPassage whole;
  for (std::size_t index = 0; index < branches_.size(); ++index) {
    whole.fragments.push_back({Fragment::Kind::verbatim, syntax_[index]});
    auto& [fragments, details] = translations[index];
    Passage merged;
    for (Fragment& fragment : fragments) {
      if (fragment.is_text()) fragment.kind = Fragment::Kind::text;
      append(merged, std::move(fragment));
    }
    for (Fragment& fragment : merged) {
      if (fragment.is_text())
        fragment = {Fragment::Kind::verbatim,
                    icu_quoted(std::move(fragment.text), is_in_plural_[index])};
      whole.fragments.push_back(std::move(fragment));
    }
    whole.details.score += details.score / static_cast<float>(branches_.size());
    for (Notice& notice : details.notices) {
      if (std::ranges::count(whole.details.notices, notice) == 0)
        whole.details.notices.push_back(std::move(notice));
    }
  }
  whole.fragments.push_back({Fragment::Kind::verbatim, syntax_.back()});
  return whole;
}

}  // namespace onmt
