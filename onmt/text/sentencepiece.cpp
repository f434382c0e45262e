#include "onmt/text/sentencepiece.h"

#include <sentencepiece_processor.h>

#include <algorithm>
#include <cmath>

#include "onmt/base/error.h"
#include "onmt/text/merge.h"

namespace onmt {
namespace {

void check(const sentencepiece::util::Status& status) {
  if (!status.ok()) throw std::runtime_error("SentencePiece: " + status.ToString());
}

double log_sum_exp(const std::vector<double>& values) {
  const double highest = std::ranges::max(values);
  double sum = 0;
  for (const double value : values) sum += std::exp(value - highest);
  return highest + std::log(sum);
}

std::size_t draw(const std::vector<double>& log_weights, RandomStream& random) {
  const double total = log_sum_exp(log_weights);
  double left = random.uniform();
  for (std::size_t i = 0; i + 1 < log_weights.size(); ++i) {
    left -= std::exp(log_weights[i] - total);
    if (left < 0) return i;
  }
  return log_weights.size() - 1;
}

// A model puts a space before all texts or before none, whatever they start with.
void mend_start(Tokens& pieces, bool after_space) {
  if (pieces.front().starts_with(kSpacer) == after_space) return;
  if (after_space) {
    pieces.emplace(pieces.begin(), kSpacer);
    return;
  }
  const std::string rest = pieces.front().substr(kSpacer.size());
  const std::vector<std::string_view> characters = split_characters(rest);
  pieces.erase(pieces.begin());
  pieces.insert(pieces.begin(), characters.begin(), characters.end());
}

}  // namespace

SentencePiece::SentencePiece(std::string_view model, const std::string& name,
                             const AllowedPieces& allowed)
    : processor_(std::make_unique<sentencepiece::SentencePieceProcessor>()) {
  if (!processor_->LoadFromSerializedProto(model).ok()) {
    throw InputError({name},
                     "this is not a SentencePiece model; give the .model file, or use the "
                     "transform bpe for a file of merges");
  }
  if (allowed && !processor_->SetVocabulary({allowed->begin(), allowed->end()}).ok()) {
    throw InputError({name}, "only unigram and BPE models can be held to a subword vocabulary");
  }
  std::vector<Tokens> nbest;
  is_unigram_ = processor_->NBestEncode("a", 2, &nbest).ok();

  for (int id = 0; id < processor_->GetPieceSize(); ++id) {
    if (processor_->IsControl(id) || processor_->IsUnknown(id) || processor_->IsUnused(id))
      continue;
    const std::string& piece = processor_->IdToPiece(id);
    if (processor_->IsByte(id)) {
      bytes_.emplace(piece, static_cast<char>(std::stoi(piece.substr(1), nullptr, 16)));
      continue;
    }
    scores_.emplace(piece, processor_->GetScore(id));
    longest_piece_ = std::max(longest_piece_, piece.size());
  }
}

SentencePiece::~SentencePiece() = default;

Tokens SentencePiece::encode(const Tokens& words, const Sampling& sampling) const {
  const std::string text = join(words);
  if (text.size() <= kSegmentedAtOnce) return encode_part(text, sampling);
  Tokens pieces;
  reserve_pieces(pieces, text.size());
  for (const std::string_view part : split_into_parts(text, kSegmentedAtOnce)) {
    Tokens more = encode_part(part, sampling);
    if (!pieces.empty() && !more.empty()) mend_start(more, part.starts_with(' '));
    std::ranges::move(more, std::back_inserter(pieces));
  }
  return pieces;
}

Tokens SentencePiece::encode_part(std::string_view text, const Sampling& sampling) const {
  const bool samples = sampling.random != nullptr && sampling.nbest != 0 && sampling.nbest != 1;
  if (samples && is_unigram_ && sampling.nbest > 1) return draw_from_nbest(text, sampling);

  Tokens best;
  check(processor_->Encode(text, &best));
  if (!samples) return best;

  // The best segmentation has settled normalisation and unknown text. Cut the rest afresh.
  Tokens pieces;
  std::string run;
  const auto end_run = [&] {
    const auto cut =
        is_unigram_ ? draw_from_lattice(run, sampling) : merge_with_dropout(run, sampling);
    pieces.insert(pieces.end(), cut.begin(), cut.end());
    run.clear();
  };
  for (std::string& piece : best) {
    if (may_be_recut(piece)) {
      run += piece;
    } else {
      end_run();
      pieces.push_back(std::move(piece));
    }
  }
  end_run();
  return pieces;
}

std::string SentencePiece::decode(const Tokens& pieces) const {
  std::string text;
  check(processor_->Decode(pieces, &text));
  return text;
}

Tokens SentencePiece::inventory() const {
  Tokens pieces;
  for (int id = 0; id < processor_->GetPieceSize(); ++id) {
    const std::string& piece = processor_->IdToPiece(id);
    if (processor_->IsByte(id) || scores_.contains(piece)) pieces.push_back(piece);
  }
  return pieces;
}

std::optional<char> SentencePiece::byte_of(std::string_view piece) const {
  const auto found = bytes_.find(piece);
  if (found == bytes_.end()) return std::nullopt;
  return found->second;
}

std::optional<double> SentencePiece::score(std::string_view piece) const {
  const auto found = scores_.find(piece);
  if (found == scores_.end()) return std::nullopt;
  return found->second;
}

bool SentencePiece::may_be_recut(const std::string& piece) const {
  // User-defined symbols stay whole. They score +0, whereas the first merge scores -0.
  const std::optional<double> found = score(piece);
  return found && std::signbit(*found);
}

Tokens SentencePiece::draw_from_nbest(std::string_view text, const Sampling& sampling) const {
  sentencepiece::ImmutableNBestSentencePieceText nbest;
  check(processor_->NBestEncode(text, sampling.nbest, nbest.mutable_proto()));
  std::vector<double> log_weights;
  for (const auto& entry : nbest.nbests()) log_weights.push_back(sampling.alpha * entry.score());
  if (log_weights.empty()) return {};
  const auto chosen = nbest.nbests(static_cast<int>(draw(log_weights, *sampling.random)));
  Tokens pieces;
  for (const auto& piece : chosen.pieces()) pieces.push_back(piece.piece());
  return pieces;
}

// Forward filtering, backward sampling (Kudo, "Subword Regularization", 2018).
std::vector<std::string_view> SentencePiece::draw_from_lattice(std::string_view text,
                                                               const Sampling& sampling) const {
  struct Prefix {
    std::size_t bytes = 0;
    double log_weight = 0;  // Summed over all its segmentations.
  };
  std::vector<Prefix> prefixes(1);  // Only those that can be segmented.
  std::vector<std::size_t> starts;
  std::vector<double> log_weights;
  const auto list_last_pieces = [&](std::size_t end) {
    starts.clear();
    log_weights.clear();
    for (auto i = std::ssize(prefixes) - 1; i >= 0; --i) {
      if (end - prefixes[i].bytes > longest_piece_) break;
      if (const auto found = score(text.substr(prefixes[i].bytes, end - prefixes[i].bytes))) {
        starts.push_back(i);
        log_weights.push_back(prefixes[i].log_weight + sampling.alpha * *found);
      }
    }
  };

  std::size_t end = 0;
  for (const std::string_view character : split_characters(text)) {
    end += character.size();
    list_last_pieces(end);
    if (!starts.empty()) prefixes.push_back({end, log_sum_exp(log_weights)});
  }

  std::vector<std::string_view> pieces;
  while (end > 0) {
    prefixes.pop_back();
    list_last_pieces(end);
    prefixes.resize(starts[draw(log_weights, *sampling.random)] + 1);
    const std::size_t begin = prefixes.back().bytes;
    pieces.push_back(text.substr(begin, end - begin));
    end = begin;
  }
  std::ranges::reverse(pieces);
  return pieces;
}

std::vector<std::string_view> SentencePiece::merge_with_dropout(std::string_view text,
                                                                const Sampling& sampling) const {
  const auto rank = [&](std::string_view left, std::string_view right) -> std::optional<double> {
    const std::optional<double> found = score({left.data(), left.size() + right.size()});
    if (!found) return std::nullopt;
    return -*found;
  };
  // Word by word, so that a round without a merge does not end the whole sentence's merging.
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(kSpacer, 1));
    const auto cut = merge_symbols(split_characters(word), rank, sampling.alpha, sampling.random);
    pieces.insert(pieces.end(), cut.begin(), cut.end());
    text.remove_prefix(word.size());
  }
  return pieces;
}

}  // namespace onmt
