#include "onmt/commands/translate/segment_reader.h"

#include "onmt/base/log.h"
#include "onmt/base/utf8.h"
#include "onmt/options/yaml.h"
#include "onmt/text/tags.h"

namespace onmt {
namespace {

// Enough to sort by length with effect.
constexpr std::size_t kWindowLines = 4096;
constexpr std::size_t kWindowTokens = 256 << 10;
constexpr std::size_t kWindowBytes = 16 << 20;

constexpr std::int64_t kWrongTagsNamed = 10;

constexpr const char* kUnknownCauses =
    "The text may be in another language, tokenised twice or not at all, or cut by the wrong "
    "subword model";

struct LineCounts {
  std::int64_t all = 0;
  std::int64_t up_to_last_text = 0;
};

LineCounts count_to_end(LineReader& reader, std::int64_t last_text_line = 0) {
  while (const std::optional<Line> line = reader.next()) {
    if (!is_blank(line->text)) last_text_line = line->number;
  }
  return {reader.location().line, last_text_line};
}

// Reads both to their ends, and returns the source's lines. Blank lines at the end shift nothing
// if both texts end on the same line.
std::int64_t require_equal_length(LineReader& source, LineReader& reference,
                                  const Sided<std::int64_t>& last_text_line = {}) {
  const LineCounts ours = count_to_end(source, last_text_line.src);
  const LineCounts theirs = count_to_end(reference, last_text_line.tgt);
  if (ours.all == theirs.all || ours.up_to_last_text == theirs.up_to_last_text) return ours.all;
  throw InputError(fmt::format("{} has {} lines, but {} has {}", source.name(), ours.all,
                               reference.name(), theirs.all));
}

}  // namespace

SegmentReader::SegmentReader(const OutputOptions& options, const Weights& weights,
                             const TextCodec& codec)
    : options_(options), weights_(weights), codec_(codec), source_(options.src) {
  if (!options.tgt.empty()) reference_.emplace(options.tgt);
  if (options.tgt_file_prefix && !reference_ && codec.encode_target_start("").ids.empty()) {
    log::warning(
        "tgt_file_prefix has no effect without tgt, or tgt_prefix and the prefix transform");
  }
}

std::optional<std::int64_t> SegmentReader::count_lines() const {
  if (options_.src == "-" || !source_.plain()) return std::nullopt;
  LineReader source(options_.src);
  if (!reference_ || !reference_->plain()) return count_to_end(source).all;
  LineReader reference(options_.tgt);
  return require_equal_length(source, reference);
}

std::optional<Line> SegmentReader::next_line(Side side) {
  const std::optional<Line> line = (side == Side::src ? source_ : *reference_).next();
  if (line && !is_blank(line->text)) last_text_line_[side] = line->number;
  return line;
}

void SegmentReader::skip(std::int64_t lines) {
  for (; lines > 0; --lines) {
    next_line(Side::src);
    if (reference_) next_line(Side::tgt);
  }
}

std::string SegmentReader::clean_text(const Line& line, const LineReader& reader) const {
  if (line.cut)
    log::warning("{}: the line is over 1 MiB; only its start is read", reader.location().str());
  if (line.valid_utf8) return std::string(line.text);
  log::warning("{}: the line is not valid UTF-8; the bad bytes are read as U+FFFD",
               reader.location().str());
  return repair_utf8(line.text);
}

Encoded SegmentReader::bounded(Encoded encoded, const LineReader& reader) const {
  const std::int64_t longest = weights_.longest_input();
  if (std::ssize(encoded.ids) > longest) {
    log::warning(
        "{}: the line has {} tokens; only the first {} are read (see -src_seq_length_trunc)",
        reader.location().str(), encoded.ids.size(), longest);
    encoded.truncate(longest);
  }
  if (std::ssize(encoded.ids) > weights_.positions()) {
    log::warning(
        "{}: the line has {} tokens, but the model has {} positions, so part of it may be lost; "
        "split it into sentences",
        reader.location().str(), encoded.ids.size(), weights_.positions());
  }
  return encoded;
}

// A model that has tags takes a misspelt one for none, and answers in a language of its own choice.
void SegmentReader::check_tag(std::string_view line, Side side, const LineReader& reader) {
  const std::string_view tag = leading_tag(line);
  const Vocabulary& vocabulary = codec_.vocabularies()[side];
  if (tag.empty() || vocabulary.find(tag)) return;
  const auto [known, is_new] = tags_by_first_byte_[side].try_emplace(tag.front());
  if (is_new) known->second = tags_like(tag, vocabulary);
  if (known->second.empty() || ++wrong_tags_ > kWrongTagsNamed) return;
  log::warning("{}: the model has no tag '{}'; it has {}", reader.location().str(), excerpt(tag),
               list_tags(known->second, tag));
}

void SegmentReader::read_reference(Segment& segment) {
  if (!reference_) {
    if (options_.tgt_file_prefix) segment.prefix = codec_.encode_target_start("").ids;
    return;
  }
  const std::optional<Line> line = next_line(Side::tgt);
  if (!line) {
    if (!is_blank(segment.text.src)) require_equal_length(source_, *reference_, last_text_line_);
    return;
  }
  const std::string& text = segment.text.tgt = clean_text(*line, *reference_);
  check_tag(text, Side::tgt, *reference_);
  if (options_.tgt_file_prefix) {
    segment.prefix = bounded(codec_.encode_target_start(text), *reference_).ids;
  } else {
    segment.reference = bounded(codec_.encode_target(text), *reference_);
  }
}

std::vector<Segment> SegmentReader::next_window() {
  std::vector<Segment> window;
  std::size_t tokens = 0;
  std::size_t bytes = 0;
  while (window.size() < kWindowLines && tokens < kWindowTokens && bytes < kWindowBytes) {
    if (!window.empty() && !source_.ready()) break;
    const std::optional<Line> line = next_line(Side::src);
    if (!line) {
      if (reference_) require_equal_length(source_, *reference_, last_text_line_);
      break;
    }
    Segment& segment = window.emplace_back(Segment{line->number});
    segment.text.src = clean_text(*line, source_);
    check_tag(segment.text.src, Side::src, source_);
    if (!options_.score_only) hints_.look_at(segment.text.src, source_.location());
    segment.source = bounded(codec_.encode_to_translate(segment.text.src), source_);
    read_reference(segment);
    tokens += segment.source.ids.size() + segment.reference.ids.size() +
              segment.prefix.value_or(TokenIds()).size();
    bytes += segment.text.src.size() + segment.text.tgt.size();
  }
  count_unknown(window);
  return window;
}

// Only the start can stop the job: later on, an error would throw finished work away.
void SegmentReader::count_unknown(const std::vector<Segment>& window) {
  constexpr std::int64_t kLinesToJudge = 100;
  const bool is_start = tokens_ == 0;
  std::int64_t mostly_unknown = 0;
  for (const Segment& segment : window) {
    const std::int64_t unknown =
        std::ranges::count(segment.source.ids, codec_.vocabularies().src.unknown());
    tokens_ += std::ssize(segment.source.ids);
    unknown_ += unknown;
    if (weights_.description().text.is_pretrained()) {
      lost_.count(segment.source, codec_.vocabularies().src.unknown(), segment.line);
    }
    if (2 * unknown > std::ssize(segment.source.ids)) ++mostly_unknown;
  }
  if (is_start && std::ssize(window) >= kLinesToJudge &&
      10 * mostly_unknown > 9 * std::ssize(window)) {
    throw InputError({name()}, fmt::format("{}% of its tokens are unknown to the model. {}",
                                           100 * unknown_ / tokens_, kUnknownCauses));
  }
}

void SegmentReader::finish() const {
  lost_.report(name());
  if (wrong_tags_ > kWrongTagsNamed)
    log::warning("{}: {} lines start with a tag that the model lacks", name(), wrong_tags_);
  if (10 * unknown_ <= tokens_) return;
  log::warning("{}: {}% of its tokens are unknown to the model. {}", name(),
               100 * unknown_ / tokens_, kUnknownCauses);
}

}  // namespace onmt
