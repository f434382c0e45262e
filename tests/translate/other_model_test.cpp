// A model that is no Transformer, behind the interface that the scheduler and the search see.
#include "tests/translate/support.h"

namespace onmt::testing {
namespace {

// Recurrent: its state is a sum of tokens, which prefill starts with the source's. It predicts that
// sum, modulo the vocabulary, which may be the end token.
class Adder final : public InferenceModel {
 public:
  const ops::Backend& backend() const override { return backend_; }
  std::int64_t weight_count() const override { return 0; }
  Footprint footprint(const Job& /*job*/) const override { return {.prefill = 1}; }
  std::unique_ptr<DecodingState> new_state(std::int64_t /*bytes*/) const override {
    return std::make_unique<State>(backend_);
  }
  bool can_reorder() const override { return false; }
  bool is_ensemble() const override { return false; }
  std::vector<std::vector<float>> run_forced(JobKind /*kind*/, const Batch& /*pairs*/,
                                             const SpecialIds& /*special_ids*/) const override {
    throw std::logic_error("it only translates");
  }

 private:
  struct Sum final : Sequence {
    explicit Sum(const TokenIds& source) : source(source) {}
    bool make_room(const Beam& /*beam*/, std::int64_t /*steps*/) override { return true; }

    const TokenIds& source;
    StateId start = 0;
  };

  struct Step final : ModelStep {
    Step(const ops::Backend& backend, std::span<const StepRow> rows)
        : backend(backend), rows(rows) {}

    StateId state_of(std::size_t row, std::int64_t /*step*/) const override {
      const Hypothesis& own = rows[row].hypothesis();
      return own.states.empty() ? static_cast<const Sum*>(rows[row].sequence)->start
                                : own.states.back() + own.tokens.back();
    }
    NextTokens run() override {
      const Tensor logits = at::zeros({std::ssize(rows), kVocabulary});
      for (int row = 0; row < std::ssize(rows); ++row)
        logits[row][state_of(row, 0) % kVocabulary] = 50;
      return {*backend.kernels, logits, {}};
    }
    std::vector<AttentionRow> attention() const override {
      return std::vector<AttentionRow>(rows.size());
    }
    void reorder(const Tensor& /*parents*/, const Tensor& /*tokens*/) override { FAIL(); }

    const ops::Backend& backend;
    std::span<const StepRow> rows;
  };

  struct State final : DecodingState {
    explicit State(const ops::Backend& backend) : backend(backend) {}

    void expect(std::int64_t /*bytes*/) override {}
    std::unique_ptr<Sequence> start(const Request& request) override {
      return std::make_unique<Sum>(request.source);
    }
    void prefill(std::span<Sequence* const> sequences) override {
      for (Sequence* sequence : sequences) {
        auto& sum = static_cast<Sum&>(*sequence);
        sum.start = std::reduce(sum.source.begin(), sum.source.end());
      }
    }
    std::unique_ptr<ModelStep> step(std::span<const StepRow> rows, std::int64_t /*steps*/,
                                    bool /*whole_beams*/) override {
      return std::make_unique<Step>(backend, rows);
    }

    const ops::Backend& backend;
  };

  ops::Backend backend_ = ops::make_backend(at::kCPU, at::kFloat);
};

TEST(InferenceModel, ARecurrentOneNeedsNothingButTheInterface) {
  const std::vector<Request> requests = some_requests(12);
  const Results results = search_with(
      Adder(), {{.beam_size = 3, .max_length = 6}, kSpecialIds, kVocabulary}, requests, 5);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    TokenId sum = std::reduce(requests[index].source.begin(), requests[index].source.end());
    TokenIds expected;
    for (; expected.size() < 6 && sum % kVocabulary != kSpecialIds.end; sum += expected.back())
      expected.push_back(sum % kVocabulary);
    EXPECT_EQ(results[index][0].tokens, expected);
  }
}

}  // namespace
}  // namespace onmt::testing
