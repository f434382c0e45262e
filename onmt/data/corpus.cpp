#include "onmt/data/corpus.h"

#include <algorithm>
#include <charconv>
#include <span>

#include "onmt/base/log.h"
#include "onmt/base/progress.h"
#include "onmt/base/utf8.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

std::optional<Sided<std::string_view>> two_columns(std::string_view line) {
  const std::size_t tab = line.find('\t');
  if (tab == std::string_view::npos || line.rfind('\t') != tab) return std::nullopt;
  return Sided<std::string_view>{line.substr(0, tab), line.substr(tab + 1)};
}

// The lines of a file that have one kind of fault.
struct Faults {
  std::int64_t count = 0;
  std::int64_t first_line = 0;

  void note_if(bool faulty, const Line& line) {
    if (faulty && count++ == 0) first_line = line.number;
  }

  // A few are damage. More than one line in twenty means that the file is of another kind.
  bool are_the_rule(std::int64_t lines) const {
    return count > 0 && (count == lines || (count >= 5 && count * 20 > lines));
  }
};

IndexedFile open_text(const std::string& path, bool has_columns, SkipEmptyLevel skip_empty) {
  Faults invalid;
  Faults misshapen;
  Faults empty;
  IndexedFile file(path, [&](const Line& line) {
    invalid.note_if(!line.valid_utf8, line);
    if (!has_columns || is_blank(line.text)) return empty.note_if(is_blank(line.text), line);
    const auto columns = two_columns(line.text);
    misshapen.note_if(!columns, line);
    empty.note_if(columns && (is_blank(columns->src) || is_blank(columns->tgt)), line);
  });

  const auto refuse = [&](const Faults& faults, std::string_view what) {
    throw InputError(
        {file.name(), faults.first_line},
        fmt::format("{} of {} lines, starting with this one, {}", faults.count, file.size(), what));
  };
  if (file.size() == 0) throw InputError({file.name()}, "the file is empty");
  if (invalid.are_the_rule(file.size())) {
    refuse(invalid, "are not valid UTF-8; convert the file, as with iconv -f latin1 -t utf8");
  }
  if (misshapen.are_the_rule(file.size())) {
    refuse(misshapen, "are not a source, one tab and a target; cut -f1,2 drops further columns");
  }
  if (empty.count > 0 && skip_empty == SkipEmptyLevel::error) {
    refuse(empty, "have an empty side; skip_empty_level: warning would skip them");
  }
  return file;
}

void require_equal_length(const std::string& corpus, const IndexedFile& a, const IndexedFile& b) {
  if (a.size() == b.size()) return;
  throw InputError(
      fmt::format("corpus '{}': {} has {} lines but {} has {}; they must match line for line",
                  corpus, a.name(), a.size(), b.name(), b.size()));
}

std::optional<Link> parse_link(const std::string& text) {
  Link link;
  const char* end = text.data() + text.size();
  const auto first = std::from_chars(text.data(), end, link.src);
  if (first.ec != std::errc() || *first.ptr != '-') return std::nullopt;
  const auto second = std::from_chars(first.ptr + 1, end, link.tgt);
  if (second.ec != std::errc() || second.ptr != end) return std::nullopt;
  return link;
}

std::vector<std::vector<int>> tokens_by_word(const std::string& text, const Tokens& tokens,
                                             const Pipeline& pipeline, Side side) {
  const Tokens words = split_words(text);
  const std::vector<int> numbers = pipeline.word_numbers(tokens, words, side);
  std::vector<std::vector<int>> positions(words.size());
  for (int position = 0; position < std::ssize(numbers); ++position) {
    if (numbers[position] >= 0) positions[numbers[position]].push_back(position);
  }
  return positions;
}

}  // namespace

Corpus::Corpus(const CorpusOptions& corpus, const DataOptions& options, bool alignments)
    : name_(corpus.name), weight_(corpus.weight), steps_(options.steps_of(corpus)) {
  if (corpus.path_tsv.empty()) {
    for (const Side side : kSides) {
      files_.push_back(open_text(corpus.path[side], false, options.skip_empty_level));
    }
    require_equal_length(name_, files_.front(), files_.back());
  } else {
    files_.push_back(open_text(corpus.path_tsv, true, options.skip_empty_level));
  }
  if (alignments && !corpus.path_align.empty()) {
    alignments_.emplace(corpus.path_align);
    require_equal_length(name_, files_.front(), *alignments_);
    check_links();
  }
}

std::uint64_t Corpus::fingerprint() const {
  return derive_key(files_.front().fingerprint(), files_.back().fingerprint(),
                    alignments_ ? alignments_->fingerprint() : 0);
}

std::int64_t Corpus::index_bytes() const {
  std::int64_t bytes = alignments_ ? alignments_->index_bytes() : 0;
  for (const IndexedFile& file : files_) bytes += file.index_bytes();
  return bytes;
}

RawPair Corpus::read(std::int64_t index) const {
  RawPair pair;
  for (const Side side : kSides) {
    std::optional<std::string> line = file(side).line(index);
    const auto fault = [&](Drop reason) { return RawPair{.fault = reason, .faulty_side = side}; };
    if (!line) return fault(Drop::huge_line);
    if (!is_valid_utf8(*line)) return fault(Drop::invalid_utf8);
    if (is_blank(*line)) return fault(Drop::empty);
    if (files_.size() == 2) {
      pair.text[side] = *std::move(line);
      continue;
    }
    const auto columns = two_columns(*line);
    if (!columns) return fault(Drop::not_two_columns);
    if (is_blank(columns->src) || is_blank(columns->tgt)) return fault(Drop::empty);
    return {.text = {std::string(columns->src), std::string(columns->tgt)}};
  }
  return pair;
}

Location Corpus::location(std::int64_t index, Side side) const {
  return {file(side).name(), index + 1};
}

std::vector<Link> Corpus::word_links(std::int64_t index, const RawPair& raw) const {
  const Sided<std::int64_t> lengths{std::ssize(split_words(raw.text.src)),
                                    std::ssize(split_words(raw.text.tgt))};
  const Location at{alignments_->name(), index + 1};
  const std::optional<std::string> line = alignments_->line(index);
  if (!line) throw InputError(at, std::string(describe(Drop::huge_line)));
  std::vector<Link> links;
  for (const std::string& word : split_words(*line)) {
    const std::optional<Link> link = parse_link(word);
    if (!link || link->src < 0 || link->tgt < 0 || link->src >= lengths.src ||
        link->tgt >= lengths.tgt) {
      throw InputError(at, fmt::format("'{}' is no link between {} source and {} target words; "
                                       "write source-target, counting from 0",
                                       excerpt(word), lengths.src, lengths.tgt));
    }
    links.push_back(*link);
  }
  return links;
}

// A stray link must not wait to stop the run until its line is reached, perhaps days later.
void Corpus::check_links() const {
  Progress progress("Checking " + alignments_->name(), "lines", size());
  for (std::int64_t index = 0; index < size(); ++index) {
    if (const RawPair raw = read(index); !raw.fault) word_links(index, raw);
    progress.advance();
  }
}

std::vector<Link> Corpus::links(std::int64_t index, const RawPair& raw, const Example& tokens,
                                const Pipeline& pipeline) const {
  if (!alignments_) return {};
  const Sided<std::vector<std::vector<int>>> words{
      tokens_by_word(raw.text.src, tokens.src, pipeline, Side::src),
      tokens_by_word(raw.text.tgt, tokens.tgt, pipeline, Side::tgt)};
  std::vector<Link> links;
  for (const Link& link : word_links(index, raw)) {
    // Two lines of noise without a space must not cost the product of their lengths.
    constexpr std::size_t kMostSourcePieces = 16;
    const std::vector<int>& sources = words.src[link.src];
    for (const int source : std::span(sources).first(std::min(sources.size(), kMostSourcePieces))) {
      for (const int target : words.tgt[link.tgt]) links.push_back({source, target});
    }
  }
  return links;
}

Dataset::Dataset(DataOptions data_options, bool alignments) : options(std::move(data_options)) {
  Problems problems;
  options.check(problems, alignments);
  for (const CorpusOptions& entry : options.corpora) {
    if (!entry.is_validation() && entry.weight == 0) continue;
    try {
      const Corpus& corpus = entry.is_validation()
                                 ? validation.emplace(entry, options, alignments)
                                 : training.emplace_back(entry, options, alignments);
      log::info("Corpus {}: {} pairs", corpus.name(), corpus.size());
    } catch (const InputError& error) {
      problems.error({}, error.what());
    }
  }
  problems.throw_errors();
}

}  // namespace onmt
