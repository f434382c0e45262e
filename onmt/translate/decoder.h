#pragma once

#include "onmt/translate/ensemble.h"
#include "onmt/translate/search.h"

namespace onmt {

// The size of a decoder's cache, which is allocated once.
struct SlotLayout {
  std::int64_t slots = 0;  // Sentences at once.
  std::int64_t beam = 0;
  std::int64_t source_length = 0;
  std::int64_t steps = 0;

  std::int64_t rows_per_slot() const { return source_length + beam * steps; }

  std::int32_t source_row(std::int64_t slot, std::int64_t position) const {
    return static_cast<std::int32_t>(slot * source_length + position);
  }
  // Step by step, so that the room for steps that no sentence takes is never touched.
  std::int32_t target_row(std::int64_t slot, std::int64_t step, std::int64_t hypothesis) const {
    return static_cast<std::int32_t>((step * slots + slot) * beam + hypothesis);
  }
};

// Runs the searches of several sentences side by side, each at its own step. A sentence that ends
// frees its slot for the next, and nothing in the cache ever moves.
class Decoder {
 public:
  struct Finished {
    const Request* request;
    std::vector<Hypothesis> results;
  };

  // `with_attention` records the last layer's first head in each hypothesis.
  Decoder(const Ensemble& ensemble, const SearchRules& rules, const SlotLayout& layout,
          bool with_attention);

  std::int64_t free_slots() const;

  // Encodes the sentences into free slots.
  void admit(std::span<const Request* const> requests);

  // Adds a token to every live hypothesis; on a GPU, a few.
  std::vector<Finished> step();

 private:
  struct Slot {
    const Request* request;
    Search search;
  };
  struct Row {
    std::int64_t slot;
    const Hypothesis* hypothesis;
    std::int32_t cache_row;
    bool is_live;  // Else it only fills up its beam.
  };

  void advance(Search& search, std::span<Prediction> predictions, const Tensor& logits) const;
  void step_on_host();
  std::int64_t steps_without_host() const;
  void step_on_device(std::int64_t steps);
  void replay(std::int64_t slot, const std::vector<std::vector<Search::Candidate>>& choices,
              std::size_t first);

  std::vector<Row> live_rows(bool whole_beams) const;
  PackedTokens last_tokens(const std::vector<Row>& rows) const;
  ops::CachedAttention own_past(const std::vector<Row>& rows, std::int64_t window,
                                std::int64_t steps_ahead) const;
  DecodingStep step_for(const std::vector<Row>& rows) const;
  Tensor next_logits(const PackedTokens& last, DecodingStep& step,
                     const std::function<void(std::size_t)>& prepare) const;
  Tensor next_logits(const std::vector<Row>& rows, std::vector<AttentionRow>& attention) const;
  void apply_forced_tokens(const std::vector<Row>& rows, const Tensor& logits,
                           const ops::BestTokens& best) const;

  const Ensemble& ensemble_;
  const SearchRules& rules_;
  SlotLayout layout_;
  bool with_attention_;
  at::Device device_;
  Tensor banned_;                      // int64; undefined if no token is.
  std::vector<KeyValueCache> caches_;  // One for each model.
  std::vector<std::optional<Slot>> slots_;
};

}  // namespace onmt
