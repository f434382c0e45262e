#include "onmt/commands/translate/segment_writer.h"

#include <fmt/ranges.h>

#include <cmath>

#include "onmt/base/log.h"
#include "onmt/report/heat_map.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {
namespace {

std::string token_list(const Tokens& tokens) { return fmt::format("['{}']", join(tokens, "', '")); }

std::int64_t most_attended(const std::vector<float>& weights) {
  return std::ranges::max_element(weights) - weights.begin();
}

// One side's tokens, of all the sentences of a line.
Tokens tokens_of(const ScoredText& translation, Side side) {
  Tokens all;
  for (const auto& sentence : translation.sentences)
    std::ranges::copy(side == Side::src ? sentence->source.tokens : sentence->target,
                      std::back_inserter(all));
  return all;
}

// The model has seen nothing of a blank line, whose score is then 0.
bool is_scored(const ScoredText& translation) {
  return translation.score != 0 || !translation.text.empty();
}

}  // namespace

SegmentWriter::SegmentWriter(const TranslateConfig& config, AtomicFile& output)
    : options_(config.io), n_best_(config.search.n_best), output_(output) {}

std::string SegmentWriter::result_line(const Segment& segment, std::size_t rank) const {
  if (rank >= segment.translations.size() || !is_scored(segment.translations[rank])) return "";
  std::string line = segment.translations[rank].text;
  if (options_.report_align) line += " ||| " + segment.alignments[rank];
  if (options_.with_score) line += fmt::format("\t{}", segment.translations[rank].score);
  return line;
}

void SegmentWriter::log_details(const Segment& segment) const {
  const Ranked& all = segment.translations;
  std::string text = fmt::format(
      "\nSENT {}: {}\n", segment.line,
      token_list(all.empty() ? segment.pair.src.tokens : tokens_of(all.front(), Side::src)));
  if (!all.empty()) {
    text += fmt::format("PRED {}: {}\nPRED SCORE: {:.4f}\n", segment.line,
                        join(tokens_of(all.front(), Side::tgt)), all.front().score);
    if (options_.report_align) text += "ALIGN: " + segment.alignments.front() + "\n";
  }
  if (segment.reference_score) {
    text += fmt::format("GOLD {}: {}\nGOLD SCORE: {:.4f}\n", segment.line,
                        join(segment.pair.tgt.tokens), *segment.reference_score);
  }
  if (all.size() > 1) {
    text += "\nBEST HYP:\n";
    for (const ScoredText& each : all)
      text += fmt::format("[{:.4f}] {}\n", each.score, token_list(tokens_of(each, Side::tgt)));
  }
  log::info("{}", text);
}

void SegmentWriter::show_attention(const Decoded& best, std::int64_t line) const {
  Tokens targets = best.target;
  if (!best.hypothesis.cut) targets.emplace_back(kEndToken);
  if (options_.attn_debug) {
    std::string table = fmt::format("\n{:>10} {:>10.7}\n", "", fmt::join(best.source.tokens, " "));
    for (std::size_t row = 0; row < targets.size(); ++row) {
      const std::vector<float>& weights = *best.hypothesis.attention[row];
      table += fmt::format("{:>10.10}", targets[row]);
      for (std::int64_t column = 0; column < std::ssize(weights); ++column) {
        table +=
            fmt::format(" {}{:.7f}", column == most_attended(weights) ? '*' : ' ', weights[column]);
      }
      table += '\n';
    }
    log::info("{}", table);
  }
  if (options_.attn_maps.empty()) return;
  std::vector<float> weights;
  for (const AttentionRow& row : best.hypothesis.attention)
    weights.insert(weights.end(), row->begin(), row->end());
  write_file(fmt::format("{}/{}.svg", options_.attn_maps, line),
             heat_map_svg(best.source.tokens, targets, weights));
}

void SegmentWriter::write(std::span<const Segment> window) {
  for (const Segment& segment : window) {
    if (options_.score_only) {
      output_.write(segment.reference_score ? fmt::format("{:.6f}\n", *segment.reference_score)
                                            : "\n");
    } else {
      for (int rank = 0; rank < n_best_; ++rank) output_.write(result_line(segment, rank) + "\n");
    }
    if (options_.score_only ? !segment.reference_score : !is_scored(segment.translations.front()))
      continue;
    ++lines_;
    if (segment.reference_score) {
      reference_score_ += *segment.reference_score;
      reference_tokens_ += std::ssize(segment.pair.tgt.ids) + 1;
    }
    if (options_.verbose) log_details(segment);
    if (options_.score_only) continue;
    const ScoredText& best = segment.translations.front();
    score_ += best.score;
    if (options_.attn_debug || !options_.attn_maps.empty())
      show_attention(*best.sentences.at(0), segment.line);
  }
  output_.flush();
}

void SegmentWriter::finish() const {
  if (lines_ == 0) return;
  const auto lines = static_cast<double>(lines_);
  if (!options_.score_only) {
    log::info("PRED SCORE: {:.4f}, PRED PPL: {:.2f} NB SENTENCES: {}", score_ / lines,
              std::exp(-score_ / lines), lines_);
  }
  if (reference_tokens_ > 0) {
    log::info("GOLD SCORE: {:.4f}, GOLD PPL: {:.2f} NB SENTENCES: {}", reference_score_ / lines,
              std::exp(-reference_score_ / static_cast<double>(reference_tokens_)), lines_);
  }
}

}  // namespace onmt
