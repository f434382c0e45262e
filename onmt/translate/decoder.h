#pragma once

#include "onmt/data/batching.h"
#include "onmt/translate/footprint.h"
#include "onmt/translate/step.h"

namespace onmt {

// Runs the searches of several jobs side by side, each at its own step, with its own rules and
// beam. A job takes cache rows as its translation grows, and frees them for the next when it ends.
class Decoder {
 public:
  struct Limits {
    BatchLimit batch;
    std::int64_t most_jobs = 0;
    std::int64_t memory = 0;  // For the cache and the activations.
  };

  // The ensemble must outlive the decoder.
  Decoder(const Ensemble& ensemble, const Limits& limits);

  std::int64_t size() const { return std::ssize(slots_); }
  std::int64_t hypotheses() const;

  // After it has been full, it waits until a quarter of its jobs have ended, so that the encoder
  // gets several sentences at once.
  bool wants_jobs() const { return size() <= size_when_full_ - size_when_full_ / 4; }

  // Takes the job over, unless there is no room for it. An empty decoder takes any.
  bool add(Job& job);

  // Adds a token to every hypothesis; on a GPU, a few. Ends the jobs that are done, have failed or
  // were cancelled. If the cache is full, the newest jobs lose their place and are returned. Throws
  // c10::OutOfMemoryError if the cache cannot hold even one job.
  std::vector<Job> step();

  // For after an exception, when the decoder is of no more use.
  std::vector<Job> take_jobs();

 private:
  bool has_room_for(const Job& job, const Footprint& footprint) const;
  void encode_new_jobs();
  void encode(const std::vector<TokenIds>& sentences, const std::vector<std::int64_t>& rows);
  bool find_rows(Slot& slot, std::int64_t steps);
  void evict_newest();
  Job remove(Slots::iterator slot);
  void end_jobs();

  const Ensemble& ensemble_;
  Limits limits_;
  DecoderCache cache_;
  Slots slots_;  // Oldest first.
  std::vector<Job> evicted_;
  Footprint load_;  // Of all the slots; its `encoding` only of those that are still to be encoded.
  std::int64_t longest_source_ = 0;
  std::int64_t size_when_full_ = std::numeric_limits<std::int64_t>::max();
};

}  // namespace onmt
