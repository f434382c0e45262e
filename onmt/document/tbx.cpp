#include "onmt/document/tbx.h"

#include <fmt/format.h>
#include <algorithm>
#include "onmt/base/xml_reader.h"
#include "onmt/text/languages.h"
#include "onmt/text/regex.h"

namespace onmt {

Termbase::Termbase(TextSource source) : name_(source.name()) {
  std::string bytes;
  while (!source.ended()) source.read_some(bytes);
  std::optional<XmlReader> reader;
  std::vector<std::string Term::*> fields;  // For each open element: where its text goes.
  std::int64_t concepts = 0;
  std::string language;
  const auto on_start = [&](std::string_view name, Attributes attributes) {
    if (fields.empty() && name != "martif" && name != "tbx" && name != "TBX")
      throw InputError(reader->location(), "its root element is not <tbx> or <martif>");
    if (fields.empty()) main_language_ = attributes["xml:lang"];
    concepts += name == "termEntry" || name == "conceptEntry" ? 1 : 0;
    if (name == "langSet" || name == "langSec")
      language = attributes[attributes.contains("xml:lang") ? "xml:lang" : "lang"];
    if (name == "term") terms_.push_back({concepts, reader->location().line, language});
    const bool is_status = (name == "administrativeStatus" || name == "termStatus" ||
                            attributes["type"] == "administrativeStatus" ||
                            attributes["type"] == "normativeAuthorization") &&
                           !terms_.empty() && terms_.back().concept_number == concepts &&
                           terms_.back().language == language;
    fields.push_back(name == "term"   ? &Term::text
                     : is_status      ? &Term::status
                     : fields.empty() ? nullptr
                                      : fields.back());
  };
  const auto on_text = [&](std::string_view text) {
    if (!fields.empty() && fields.back() != nullptr) terms_.back().*fields.back() += text;
  };
  reader.emplace(name_, XmlReader::Events{on_start, [&] { fields.pop_back(); }, on_text},
                 /*is_utf8=*/source.mark_size() > 0);
  reader->read(bytes, /*is_last=*/true);
  for (Term& term : terms_) term.text = join(split_words(term.text));
  std::erase_if(terms_, [](const Term& term) { return term.text.empty(); });
}

// The file's own codes.
Sided<std::string> Termbase::choose_languages(Sided<std::string> wanted) const {
  constexpr std::size_t kMostLanguages = 1000;
  Tokens all;
  for (const Term& term : terms_) {
    if (all.size() < kMostLanguages && std::ranges::count(all, term.language) == 0)
      all.push_back(term.language);
  }
  if (wanted.src.empty() && wanted.tgt.empty()) wanted.src = main_language_;
  Sided<std::optional<std::string>> found;
  for (const Side side : kSides) {
    if (wanted[side].empty()) continue;
    found[side] = nearest_language(wanted[side], all);
    if (found[side]) continue;
    throw InputError(
        {name_}, fmt::format("it has terms in {}, but none in {}", join(all, ", "), wanted[side]));
  }
  if (found.src && found.tgt) return {*found.src, *found.tgt};
  if (all.size() != 2 || (!found.src && !found.tgt))
    throw InputError(
        {name_},
        fmt::format("it has terms in {}; give -src_lang and -tgt_lang to choose", join(all, ", ")));
  const bool is_reversed = found.src == all[1] || found.tgt == all[0];
  return {all[is_reversed ? 1 : 0], all[is_reversed ? 0 : 1]};
}

std::vector<Termbase::Entry> Termbase::entries(Sided<std::string> languages) const {
  static const Regex kUnwanted("(?i)deprecated|superseded|notRecommended|obsolete|forbidden");
  if (terms_.empty()) return {};
  languages = choose_languages(std::move(languages));
  const auto merit = [&](const Term& term) {
    return term.language != languages.tgt || kUnwanted.occurs_in(term.status) ? 0
           : term.status.find("preferred") == std::string::npos               ? 1
                                                                              : 2;
  };
  std::vector<Entry> entries;
  for (auto first = terms_.begin(), last = first; first != terms_.end(); first = last) {
    last = std::find_if(first, terms_.end(), [&](const Term& term) {
      return term.concept_number != first->concept_number;
    });
    const Term& best = *std::ranges::max_element(first, last, {}, merit);
    for (auto term = first; term != last && merit(best) > 0; ++term) {
      if (term->language == languages.src) entries.push_back({term->line, {term->text, best.text}});
    }
  }
  return entries;
}

}  // namespace onmt
