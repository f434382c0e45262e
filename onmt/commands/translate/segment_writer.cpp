#include "onmt/commands/translate/segment_writer.h"

#include <fmt/ranges.h>

#include <cmath>

#include "onmt/base/log.h"
#include "onmt/report/heat_map.h"
#include "onmt/translate/scoring.h"
#include "onmt/translate/unknown_tokens.h"

namespace onmt {
namespace {

StringMap<std::string> read_phrase_table(const std::string& path) {
  constexpr std::string_view kSeparator = "|||";
  StringMap<std::string> phrases;
  if (path.empty()) return phrases;
  LineReader reader(path);
  while (const std::optional<Line> line = reader.next()) {
    if (is_blank(line->text)) continue;
    if (!line->valid_utf8)
      throw InputError(reader.location(), "invalid UTF-8; save the file as UTF-8 text");
    if (line->cut) throw InputError(reader.location(), "this line is too long for a phrase table");
    const std::size_t at = line->text.find(kSeparator);
    if (at == std::string::npos) throw InputError(reader.location(), "expected source|||target");
    // Moses' tables go on with scores and links.
    const std::string_view rest = line->text.substr(at + kSeparator.size());
    phrases[join(split_words(line->text.substr(0, at)))] =
        join(split_words(rest.substr(0, rest.find(kSeparator))));
  }
  return phrases;
}

std::string token_list(const Tokens& tokens) { return fmt::format("['{}']", join(tokens, "', '")); }

std::int64_t most_attended(const std::vector<float>& weights) {
  return std::ranges::max_element(weights) - weights.begin();
}

}  // namespace

SegmentWriter::SegmentWriter(const TranslateConfig& config, const TextCodec& codec,
                             std::string input_name, AtomicFile& output)
    : options_(config.io),
      n_best_(config.search.n_best),
      codec_(codec),
      input_name_(std::move(input_name)),
      phrases_(read_phrase_table(options_.phrase_table)),
      output_(output) {}

Tokens SegmentWriter::target_tokens(const Segment& segment, const Hypothesis& hypothesis) const {
  if (!options_.replace_unk) return codec_.vocabularies().tgt.decode(hypothesis.tokens);
  return with_unknown_replaced(hypothesis, segment.source, segment.text.src, codec_, phrases_);
}

std::string SegmentWriter::alignment(const Segment& segment, std::size_t rank) const {
  Sided<std::vector<int>> words;
  if (options_.align_words) {
    const Tokens target = options_.gold_align ? segment.reference.tokens
                                              : target_tokens(segment, segment.hypotheses[rank]);
    const std::string text = options_.gold_align ? segment.text.tgt : codec_.decode(target);
    const Pipeline& pipeline = codec_.pipeline();
    words = {pipeline.word_numbers(segment.source.tokens, split_words(segment.text.src), Side::src),
             pipeline.word_numbers(target, split_words(text), Side::tgt)};
  }
  Tokens written;
  for (const auto& [source, target] :
       links_of(segment.alignments[rank], options_.align_words ? &words : nullptr)) {
    written.push_back(fmt::format("{}-{}", source, target));
  }
  return join(written);
}

std::string SegmentWriter::result_line(const Segment& segment, std::size_t rank) const {
  if (rank >= segment.hypotheses.size()) return "";
  const Hypothesis& hypothesis = segment.hypotheses[rank];
  std::string line = codec_.decode(target_tokens(segment, hypothesis));
  if (options_.report_align) line += " ||| " + alignment(segment, rank);
  if (options_.with_score) line += fmt::format("\t{}", hypothesis.score);
  return line;
}

void SegmentWriter::log_details(const Segment& segment) const {
  std::string text =
      fmt::format("\nSENT {}: {}\n", segment.line, token_list(segment.source.tokens));
  if (!segment.hypotheses.empty()) {
    const Hypothesis& best = segment.hypotheses.front();
    text += fmt::format("PRED {}: {}\nPRED SCORE: {:.4f}\n", segment.line,
                        join(target_tokens(segment, best)), best.score);
    if (options_.report_align) text += "ALIGN: " + alignment(segment, 0) + "\n";
  }
  if (segment.reference_score) {
    text += fmt::format("GOLD {}: {}\nGOLD SCORE: {:.4f}\n", segment.line,
                        join(segment.reference.tokens), *segment.reference_score);
  }
  if (segment.hypotheses.size() > 1) {
    text += "\nBEST HYP:\n";
    for (const Hypothesis& hypothesis : segment.hypotheses) {
      text += fmt::format("[{:.4f}] {}\n", hypothesis.score,
                          token_list(target_tokens(segment, hypothesis)));
    }
  }
  log::info("{}", text);
}

void SegmentWriter::show_attention(const Segment& segment) const {
  const Hypothesis& best = segment.hypotheses.front();
  Tokens targets = target_tokens(segment, best);
  if (!best.cut) targets.emplace_back(kEndToken);
  if (options_.attn_debug) {
    std::string table =
        fmt::format("\n{:>10} {:>10.7}\n", "", fmt::join(segment.source.tokens, " "));
    for (std::size_t row = 0; row < targets.size(); ++row) {
      const std::vector<float>& weights = *best.attention[row];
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
  for (const AttentionRow& row : best.attention)
    weights.insert(weights.end(), row->begin(), row->end());
  write_file(fmt::format("{}/{}.svg", options_.attn_maps, segment.line),
             heat_map_svg(segment.source.tokens, targets, weights));
}

void SegmentWriter::count(const Segment& segment) {
  constexpr std::int64_t kCutLinesNamed = 10;
  ++sentences_;
  if (segment.reference_score) {
    reference_score_ += *segment.reference_score;
    reference_tokens_ += std::ssize(segment.reference.ids) + 1;
  }
  if (segment.hypotheses.empty()) return;
  const Hypothesis& best = segment.hypotheses.front();
  score_ += best.score;
  tokens_ += std::ssize(best.tokens);
  if (const auto unknown = std::ranges::count(target_tokens(segment, best), kUnknownToken)) {
    if (unknown_ == 0) first_unknown_line_ = segment.line;
    unknown_ += unknown;
  }
  if (best.cut && ++cut_ <= kCutLinesNamed) {
    log::warning("{}:{}: its translation met the length limit, at {} tokens", input_name_,
                 segment.line, best.tokens.size());
  }
}

void SegmentWriter::write(std::span<const Segment> window) {
  for (const Segment& segment : window) {
    if (options_.score_only) {
      output_.write(segment.reference_score ? fmt::format("{:.6f}\n", *segment.reference_score)
                                            : "\n");
    } else {
      for (int rank = 0; rank < n_best_; ++rank) output_.write(result_line(segment, rank) + "\n");
    }
    if (segment.is_blank()) continue;
    count(segment);
    if (options_.verbose) log_details(segment);
    if (!options_.score_only && (options_.attn_debug || !options_.attn_maps.empty()))
      show_attention(segment);
  }
  output_.flush();
}

void SegmentWriter::warn_of_unknown_tokens() const {
  if (unknown_ == 0) return;
  const std::string shown = join(split_words(codec_.decode(Tokens{std::string(kUnknownToken)})));
  log::warning(
      "{}:{}: the model wrote <unk>, {} in all from this line on, which the output {}; see "
      "-replace_unk and -ban_unk_token",
      input_name_, first_unknown_line_, unknown_,
      shown.empty() ? "leaves out" : "shows as " + shown);
}

void SegmentWriter::finish(double seconds) {
  output_.commit();
  if (cut_ > 0)
    log::warning("{} translations were cut; raise -max_length or -max_length_ratio", cut_);
  warn_of_unknown_tokens();
  if (sentences_ == 0) return;
  const auto sentences = static_cast<double>(sentences_);
  if (!options_.score_only) {
    log::info("PRED SCORE: {:.4f}, PRED PPL: {:.2f} NB SENTENCES: {}", score_ / sentences,
              std::exp(-score_ / sentences), sentences_);
  }
  if (reference_tokens_ > 0) {
    log::info("GOLD SCORE: {:.4f}, GOLD PPL: {:.2f} NB SENTENCES: {}", reference_score_ / sentences,
              std::exp(-reference_score_ / static_cast<double>(reference_tokens_)), sentences_);
  }
  if (!options_.report_time) return;
  log::info("Total translation time (s): {:.3f}", seconds);
  log::info("Average translation time (ms): {:.1f}", 1000 * seconds / sentences);
  log::info("Tokens per second: {:.1f}",
            static_cast<double>(options_.score_only ? reference_tokens_ : tokens_) / seconds);
}

}  // namespace onmt
