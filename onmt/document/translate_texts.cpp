#include "onmt/document/translate_texts.h"

#include <numeric>

#include "onmt/base/encoding.h"
#include "onmt/base/utf8.h"
#include "onmt/document/formats/formats.h"
#include "onmt/document/passage_queue.h"
#include "onmt/text/unicode.h"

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
  ScoredText result{.notices = document.treatment.reading.notices};
  for (Notice& notice : result.notices) notice.line = document.location(0).line;
  std::vector<const Passage*> chosen;
  for (const std::vector<TranslatedPassage>& ranks : passages) {
    const auto& [fragments, details] = ranks[rank < ranks.size() ? rank : 0];
    chosen.push_back(&fragments);
    result.score += details.score / static_cast<float>(passages.size());
    std::ranges::copy(details.notices, std::back_inserter(result.notices));
    std::ranges::copy(details.sentences, std::back_inserter(result.sentences));
  }
  result.text = document.write(chosen, result.notices);
  std::ranges::stable_sort(result.notices, {}, &Notice::line);
  return result;
}

}  // namespace

TextTranslator::TextTranslator(DocumentOptions options, SentenceModel& model,
                               std::shared_ptr<const Glossary> glossary)
    : options_(std::move(options)),
      model_(model),
      protection_(protection_of(options_)),
      glossary_(std::move(glossary)) {}

// Where the line is taken apart, its own tag is taken off, to go before each part.
Treatment TextTranslator::treatment_for(std::string& text, bool is_verbatim) const {
  Treatment treatment{.reading = model_.reading_of(options_.is_file() ? std::string_view() : text),
                      .protection = &protection_,
                      .glossary = glossary_.get(),
                      .memory = memory};
  SentenceModel::Reading& reading = treatment.reading;
  reading.is_verbatim = is_verbatim;
  treatment.guards = reading.mends_spelling() && reading.unit != TextUnit::article;
  treatment.splits_sentences = options_.split_sentences.value_or(
      options_.is_file() || (!is_verbatim && reading.unit == TextUnit::sentence));
  if (treatment.guards || options_.takes_lines_apart()) {
    text.erase(0, reading.lead.empty() ? 0 : text.find_first_not_of(' ', reading.lead.size()));
  } else {
    reading.lead.clear();
  }
  return treatment;
}

Document TextTranslator::read(Text text) const {
  const bool is_verbatim = options_.verbatim || !text.prefix.empty();
  if (!text.prefix.empty() && options_.takes_lines_apart())
    throw InputError(text.at, "a prefix needs a plain sentence, without the options for documents");
  // A file's reader decodes it, since it may name its encoding.
  if (!options_.is_file() && !is_valid_utf8(text.bytes)) {
    const auto utf8 =
        options_.src_encoding.empty() ? std::nullopt : decoded(text.bytes, options_.src_encoding);
    if (!utf8) throw InputError(text.at, not_in_encoding(options_.src_encoding));
    text.bytes = *utf8;
  }
  Treatment treatment = treatment_for(text.bytes, is_verbatim);
  treatment.prefix = std::move(text.prefix);
  treatment.first_key = text.number;
  // A carriage return within a line of a file is no line's end.
  const bool by_lines = text.at.line == 0 && !is_invisible(text.bytes) &&
                        (treatment.splits_sentences || options_.keeps_line_breaks ||
                         (treatment.guards && !options_.split_sentences));
  if (text.at.line > 0 && (treatment.splits_sentences || treatment.guards))
    replace_line_breaks(text.bytes);

  Document document(std::move(text.at), std::move(text.bytes), options_.src_encoding);
  document.treatment = std::move(treatment);
  document.columns = options_.columns;
  if (options_.is_file()) {
    format_named(options_.src_format)->read(document);
  } else if (options_.inline_tags) {
    read_tagged_text(document, options_.tag_roles);
  } else {
    by_lines ? read_lines(document) : read_whole_text(document);
  }
  return document;
}

void TextTranslator::translate(std::span<const Document> documents,
                               const SentenceModel::OnEnd& on_end) const {
  std::vector<std::vector<std::vector<TranslatedPassage>>> results(documents.size());
  std::vector<std::size_t> waiting(documents.size());
  const auto finish = [&](std::size_t index) {
    std::size_t ranks = 1;
    for (const auto& each : results[index]) ranks = std::max(ranks, each.size());
    Ranked ranked;
    for (std::size_t rank = 0; rank < ranks; ++rank)
      ranked.push_back(written(documents[index], results[index], rank));
    results[index] = {};
    on_end(index, std::move(ranked));
  };

  PassageQueue queue(model_, bytes_at_once);
  for (std::size_t index = 0; index < documents.size(); ++index) {
    const std::vector<SourcePassage>& passages = documents[index].passages();
    results[index].resize(waiting[index] = passages.size());
    if (passages.empty()) finish(index);
    for (std::size_t passage = 0; passage < passages.size(); ++passage) {
      queue.add({&passages[passage], &documents[index].treatment},
                [&, index, passage](std::vector<TranslatedPassage> ranks) {
                  results[index][passage] = std::move(ranks);
                  if (--waiting[index] == 0) finish(index);
                });
    }
  }
  queue.flush();
}

std::vector<Ranked> TextTranslator::translate(std::span<const Document> documents) const {
  std::vector<Ranked> results(documents.size());
  translate(documents,
            [&](std::size_t index, Ranked ranked) { results[index] = std::move(ranked); });
  return results;
}

std::vector<std::vector<WordLink>> link_words(std::span<const Sided<std::string_view>> pairs,
                                              SentenceModel& model) {
  static const Regex kWord(R"([^ \t-\r]+)");
  const SentenceModel::Reading as_it_is;
  std::vector<SentenceModel::Bitext> worded;
  for (const auto& [source, target] : pairs)
    worded.push_back(
        {{{source, kWord.find_all(source)}, {target, kWord.find_all(target)}}, &as_it_is});
  std::vector<std::vector<WordLink>> all;
  for (const SentenceModel::Attention& attention : model.align(worded)) {
    std::vector<WordLink>& links = all.emplace_back();
    for (int target = 0; target < std::ssize(attention); ++target) {
      const std::vector<float>& row = attention[target];
      const auto best = std::ranges::max_element(row);
      const float sum = std::accumulate(row.begin(), row.end(), 0.0F);
      if (sum > 0) links.push_back({static_cast<int>(best - row.begin()), target, *best / sum});
    }
  }
  return all;
}

}  // namespace onmt
