#pragma once

#include "onmt/translate/inference_model.h"

namespace onmt {

// Plain beam search whose state lives on the device, so that a GPU can take several steps without
// waiting for the host. Every sentence has `beam` rows; one that has ended scores -infinity.
class DeviceBeams {
 public:
  DeviceBeams(const std::vector<float>& log_probs, std::int64_t beam, TokenId end,
              at::Device device);

  // Keeps each sentence's best extensions, given each row's `beam` best tokens.
  void choose(const ops::BestTokens& best);

  // Takes the model on to the chosen rows.
  void move_on(ModelStep& model);

  // The one host read: [step][sentence * beam + place], with parents counted in rows of the beam.
  std::vector<std::vector<Candidate>> read_choices() const;

 private:
  std::int64_t beam_;
  TokenId end_;
  at::Tensor log_probs_;    // [rows, 1]
  at::Tensor parent_rows_;  // [sentences, beam * beam]: the row that each candidate extends.
  // One [sentences, beam] tensor for each step. A place counts among a sentence's candidates.
  std::vector<at::Tensor> totals_;
  std::vector<at::Tensor> places_;
  std::vector<at::Tensor> tokens_;
};

}  // namespace onmt
