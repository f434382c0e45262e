#include "onmt/document/translate_texts.h"

#include "onmt/document/formats/formats.h"
#include "onmt/document/unicode.h"

namespace onmt {
namespace {

Protection protection_of(const DocumentOptions& options) {
  std::vector<SpanKind> kinds = options.protect;
  if (const FileFormat* format = format_named(options.src_format))
    kinds.insert(kinds.end(), format->protects.begin(), format->protects.end());
  return {kinds, options.protect_pattern};
}

// Of the passages' translations of this rank. One that has fewer gives its best.
ScoredText written(const Document& document,
                   std::span<const std::vector<TranslatedPassage>> passages, std::size_t rank) {
  ScoredText result;
  std::vector<const Passage*> chosen;
  for (const std::vector<TranslatedPassage>& ranks : passages) {
    const TranslatedPassage& translation = ranks[rank < ranks.size() ? rank : 0];
    chosen.push_back(&translation.fragments);
    result.score += translation.score / static_cast<float>(passages.size());
    result.cut |= translation.cut;
  }
  result.text = document.write(chosen);
  return result;
}

}  // namespace

TextTranslator::TextTranslator(const DocumentOptions& options, const std::string& target_language,
                               std::shared_ptr<const Glossary> glossary)
    : read_(options.is_file()     ? format_named(options.src_format)->read
            : options.inline_tags ? read_tagged_text
                                  : read_plain_text),
      treatment_{options.split_sentences || options.is_file(), protection_of(options),
                 std::move(glossary)},
      target_language_(options.is_file() && !target_language.empty() ? language_tag(target_language)
                                                                     : "") {
  if (!treatment_.glossary && !options.glossary.empty())
    treatment_.glossary = std::make_shared<Glossary>(Glossary::read(options.glossary));
}

Document TextTranslator::read(std::string text, const Location& at) const {
  Document document(at, std::move(text), target_language_);
  read_(document);
  return document;
}

std::vector<std::vector<ScoredText>> TextTranslator::translate(std::span<const Document> documents,
                                                               SentenceModel& model,
                                                               int n_best) const {
  // Enough to fill batches, and few enough that their words and links take little memory.
  constexpr std::size_t kPassagesAtOnce = 4096;
  std::vector<const SourcePassage*> sources;
  for (const Document& document : documents) {
    for (const SourcePassage& passage : document.passages()) sources.push_back(&passage);
  }
  std::vector<std::vector<TranslatedPassage>> passages;
  for (std::span rest(sources); !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), kPassagesAtOnce));
    std::ranges::move(translate_passages(some, treatment_, model, n_best),
                      std::back_inserter(passages));
    rest = rest.subspan(some.size());
  }

  std::vector<std::vector<ScoredText>> results;
  std::span rest(passages);
  for (const Document& document : documents) {
    const auto own = rest.first(document.passages().size());
    rest = rest.subspan(own.size());
    std::size_t ranks = 1;
    for (const auto& each : own) ranks = std::max(ranks, each.size());
    results.emplace_back();
    for (std::size_t rank = 0; rank < ranks; ++rank)
      results.back().push_back(written(document, own, rank));
  }
  return results;
}

}  // namespace onmt
