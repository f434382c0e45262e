#include "onmt/commands/translate/segment_reader.h"

#include <fmt/format.h>

#include "onmt/base/encoding.h"
#include "onmt/base/utf8.h"
#include "onmt/document/document.h"

namespace onmt {
namespace {

// Enough to sort by length with effect.
constexpr std::size_t kWindowLines = 4096;
constexpr std::size_t kWindowBytes = 1 << 20;

struct LineCounts {
  std::int64_t all = 0;
  std::int64_t up_to_last_text = 0;
};

LineCounts count_to_end(LineReader& reader, LineReader& other, std::int64_t last_text_line) {
  while (const std::optional<Line> line = reader.next_beside(other)) {
    if (!is_blank(line->text)) last_text_line = line->number;
  }
  return {reader.location().line, last_text_line};
}

// Reads both to their ends, and returns the source's lines. Blank lines at the end shift nothing
// if both texts end on the same line.
std::int64_t require_equal_length(LineReader& source, LineReader& reference,
                                  const Sided<std::int64_t>& last_text_line = {}) {
  const LineCounts ours = count_to_end(source, reference, last_text_line.src);
  const LineCounts theirs = count_to_end(reference, source, last_text_line.tgt);
  if (ours.all == theirs.all || ours.up_to_last_text == theirs.up_to_last_text) return ours.all;
  throw InputError(fmt::format("{} has {} lines, but {} has {}", source.name(), ours.all,
                               reference.name(), theirs.all));
}

}  // namespace

SegmentReader::SegmentReader(const TranslateConfig& config)
    : config_(config), source_(config.io.src) {
  if (!config.io.tgt.empty()) reference_.emplace(config.io.tgt);
}

std::optional<std::int64_t> SegmentReader::count_lines() const {
  if (config_.io.src == "-" || !source_.plain()) return std::nullopt;
  LineReader source(config_.io.src);
  std::int64_t last_text_line = 0;
  while (const std::optional<Line> line = source.next()) {
    Notices given_later;
    if (!is_blank(text_of(*line, source, given_later))) last_text_line = line->number;
  }
  if (!reference_ || !reference_->plain()) return source.location().line;
  LineReader reference(config_.io.tgt);
  return require_equal_length(source, reference, {last_text_line, 0});
}

std::optional<Line> SegmentReader::next_line(Side side) {
  const std::optional<Line> line = !reference_         ? source_.next()
                                   : side == Side::src ? source_.next_beside(*reference_)
                                                       : reference_->next_beside(source_);
  if (line && !is_blank(line->text)) last_text_line_[side] = line->number;
  return line;
}

void SegmentReader::skip(std::int64_t lines) {
  for (; lines > 0; --lines) {
    next_line(Side::src);
    if (reference_) next_line(Side::tgt);
  }
}

// Only a verbatim job makes do with a damaged line.
std::string SegmentReader::text_of(const Line& line, const LineReader& reader,
                                   Notices& notices) const {
  const DocumentOptions& options = config_.document;
  const auto make_do = [&](Notice::Kind kind, const std::string& refusal, const char* notice) {
    if (!options.verbatim) throw InputError(reader.location(), refusal);
    notices.push_back(
        {kind, notice + (&reader == &source_ ? "" : " (in " + reader.name() + ")"), line.number});
  };
  if (line.cut) {
    make_do(Notice::Kind::cut, "the line is over 1 MiB; break it between two paragraphs",
            "the line is over 1 MiB; only its start is read");
  }
  if (line.valid_utf8) return std::string(line.text);
  if (!options.src_encoding.empty()) {
    if (std::optional<std::string> text = decoded(line.text, options.src_encoding))
      return *std::move(text);
  }
  make_do(Notice::Kind::bad_input, not_in_encoding(options.src_encoding),
          "the line is not valid UTF-8; the bad bytes are read as U+FFFD");
  return repair_utf8(line.text);
}

std::vector<Segment> SegmentReader::next_window() {
  std::vector<Segment> window;
  std::size_t bytes = 0;
  while (window.size() < kWindowLines && bytes < kWindowBytes) {
    if (!window.empty() && !source_.ready()) break;
    const std::optional<Line> line = next_line(Side::src);
    if (!line) {
      if (reference_) require_equal_length(source_, *reference_, last_text_line_);
      break;
    }
    Segment& segment = window.emplace_back(Segment{line->number});
    segment.text.src = text_of(*line, source_, segment.notices);
    if (const std::optional<Line> target = reference_ ? next_line(Side::tgt) : std::nullopt) {
      segment.text.tgt = text_of(*target, *reference_, segment.notices);
    } else if (reference_ && !is_blank(segment.text.src)) {
      require_equal_length(source_, *reference_, last_text_line_);
    }
    bytes += segment.text.src.size() + segment.text.tgt.size();
  }
  return window;
}

}  // namespace onmt
