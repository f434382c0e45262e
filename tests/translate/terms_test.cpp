#include "tests/translate/support.h"

namespace onmt::testing {
namespace {

bool holds(const TokenIds& tokens, const TokenIds& term) {
  return !std::ranges::search(tokens, term).empty();
}

TEST(SteeredSearch, EveryResultHoldsEveryTermAndHasTheModelsScore) {
  const Subject subject;
  std::vector<Request> requests = some_requests(8);
  for (Request& request : requests) request.terms = {{{{7, 9, 7}}}, {{{11, 5}, {12}}}};
  const SearchOptions options{.beam_size = 6, .n_best = 2, .max_length = 30, .max_length_ratio = 0};
  const Results results = subject.search(options, requests);
  for (std::size_t index = 0; index < requests.size(); ++index) {
    for (const Hypothesis& found : results[index]) {
      EXPECT_TRUE(holds(found.tokens, {7, 9, 7}) &&
                  (holds(found.tokens, {11, 5}) || holds(found.tokens, {12})));
      TokenIds steps = found.tokens;
      if (!found.cut) steps.push_back(kSpecialIds.end);
      const Tensor log_probs =
          subject.plain->log_probs(requests[index].source, found.tokens).detach();
      double sum = 0;
      for (std::int64_t step = 0; step < std::ssize(steps); ++step)
        sum += log_probs[step][steps[step]].item<double>();
      EXPECT_NEAR(found.log_prob, sum, 1e-3);
    }
  }
}

TEST(SteeredSearch, LeavesItsCompanyAlone) {
  const Subject subject;
  const SearchOptions options{.beam_size = 4, .max_length = 12};
  std::vector<Request> requests = some_requests(4);
  const Results alone = subject.search(options, requests);
  requests[0].terms = {{{{7, 9}}}};
  const Results together = subject.search(options, requests);
  for (std::size_t index = 1; index < requests.size(); ++index)
    EXPECT_EQ(together[index][0].tokens, alone[index][0].tokens);
}

}  // namespace
}  // namespace onmt::testing
