#pragma once

#include "onmt/model/context.h"
#include "onmt/translate/search.h"

namespace onmt {

// Plain beam search whose state lives on the device, so that a GPU can take several steps without
// waiting for the host. Every sentence has `beam` rows; one that has ended scores -infinity.
class DeviceBeams {
 public:
  // A sentence's cache rows for one step follow straight on from those for the step before.
  DeviceBeams(const std::vector<float>& log_probs, std::int64_t beam, TokenId end,
              at::Device device);

  // Keeps each sentence's best extensions, given each row's `beam` best tokens.
  void choose(const ops::BestTokens& best);

  // Turns the model's inputs into those for the chosen rows. `step.self.rows` must have room.
  void move_on(PackedTokens& last, DecodingStep& step);

  // The one host read: [step][sentence * beam + place], with parents counted in rows of the beam.
  std::vector<std::vector<Search::Candidate>> read_choices() const;

 private:
  std::int64_t beam_;
  TokenId end_;
  Tensor log_probs_;    // [rows, 1]
  Tensor parent_rows_;  // [sentences, beam * beam]: the row that each candidate extends.
  // One [sentences, beam] tensor for each step. A place counts among a sentence's candidates.
  std::vector<Tensor> totals_;
  std::vector<Tensor> places_;
  std::vector<Tensor> tokens_;
};

}  // namespace onmt
