#pragma once

#include "onmt/translate/ensemble/ensemble.h"
#include "onmt/translate/ensemble/row_pool.h"

namespace onmt {

// The keys and values of an ensemble's sequences. Source and target tokens draw on one pool of
// rows, as they need them, and a row means the same token in every layer and model. A row's number
// is the StateId of the step that wrote it.
class KvCache final : public DecodingState {
 public:
  class Rows final : public Sequence {
   public:
    Rows(KvCache& cache, const TokenIds& tokens, RowRun source)
        : cache_(cache), tokens_(tokens), source_(source) {}
    ~Rows() override;
    Rows(const Rows&) = delete;
    Rows& operator=(const Rows&) = delete;

    bool make_room(const Beam& beam, std::int64_t steps) override;

    RowRun source() const { return source_; }

    // Where the beam's next step writes. Each step takes a beam's worth of rows.
    std::int64_t next_row(const Beam& beam) const {
      return target_.back().first + (beam.steps - first_step_) * beam.options.beam_size;
    }

   private:
    friend KvCache;

    KvCache& cache_;
    const TokenIds& tokens_;
    RowRun source_;
    bool is_encoded_ = false;
    std::vector<RowRun> target_;
    std::int64_t first_step_ = 0;  // Of the last run.
  };

  KvCache(const Ensemble& ensemble, std::int64_t most_bytes);

  void expect(std::int64_t bytes) override { grow_to(bytes / ensemble_.cache_bytes_per_row()); }
  std::unique_ptr<Sequence> start(const Request& request) override;
  void prefill(std::span<Sequence* const> sequences) override;
  std::unique_ptr<ModelStep> step(std::span<const StepRow> rows, std::int64_t steps,
                                  bool whole_beams) override;

 private:
  void grow_to(std::int64_t rows);
  std::optional<RowRun> take(std::int64_t count);
  void encode(std::span<Rows* const> sequences);

  const Ensemble& ensemble_;
  std::int64_t most_rows_;
  RowPool pool_;
  std::vector<KeyValueCache> by_model_;
};

}  // namespace onmt
