// The part of Search that steers it to a glossary's terms. Each hypothesis is offered the next
// token of every missing term, however unlikely, and may not end before it has them all. The beam
// is then shared between likely hypotheses and those that are further along, after Post and Vilar
// (2018).

#include <algorithm>

#include "onmt/translate/search.h"

namespace onmt {

std::vector<Search::Candidate> Search::steered_candidates(
    std::span<const Prediction> predictions) const {
  struct Ranked {
    Candidate candidate;
    float progress = 0;
    int front = 0;  // 0 if none is both likelier and as far along; 1 if only those of front 0 are.
  };
  std::vector<Ranked> all;
  for (int parent = 0; parent < std::ssize(live_); ++parent) {
    const Prediction& prediction = predictions[parent];
    std::vector<Candidate> own = allowed(parent, prediction);
    const TokenIds& proposed = edits_[parent].proposed;
    for (std::size_t index = 0; index < proposed.size(); ++index) {
      if (std::ranges::count(own, proposed[index], &Candidate::token) > 0) continue;
      own.push_back(
          {parent, proposed[index], live_[parent].log_prob + prediction.proposed_log_probs[index]});
    }
    TokenIds tokens = live_[parent].tokens;
    tokens.emplace_back();
    for (const Candidate& candidate : own) {
      tokens.back() = candidate.token;
      all.push_back({candidate, TermProgress(request_.terms, tokens).amount});
    }
  }
  std::ranges::stable_sort(all, std::greater(),
                           [](const Ranked& each) { return each.candidate.log_prob; });
  for (auto each = all.begin(); each != all.end(); ++each) {
    for (auto likelier = all.begin(); likelier != each; ++likelier) {
      if (likelier->progress >= each->progress)
        each->front = std::max(each->front, likelier->front + 1);
    }
  }
  // The one that is furthest along always stays, so that the search is sure to get there.
  std::ranges::max_element(all, {}, &Ranked::progress)->front = -1;
  std::ranges::stable_sort(all, {}, &Ranked::front);
  all.resize(std::min<std::size_t>(all.size(), options_.beam_size));

  std::vector<Candidate> picks(all.size());
  std::ranges::transform(all, picks.begin(), &Ranked::candidate);
  std::ranges::stable_sort(picks, std::greater(), &Candidate::log_prob);
  return picks;
}

// A hypothesis that put its terms in early, and badly, ends first. So the search goes on while a
// live one is still likelier.
bool Search::is_settled_with_terms() const {
  return std::ranges::count_if(finished_, [&](const Hypothesis& each) {
           return each.log_prob >= live_.front().log_prob;
         }) >= options_.n_best;
}

}  // namespace onmt
