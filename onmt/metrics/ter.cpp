#include "onmt/metrics/ter.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "onmt/metrics/ngrams.h"
#include "onmt/metrics/words.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// The fewest edits with shifts are NP-hard to find, so TER is defined by a greedy search. Its
// limits and tie-breaks are part of the score.
constexpr int kMaxShiftLength = 10;
constexpr int kMaxShiftDistance = 50;
constexpr int kMaxShiftsTried = 1000;
constexpr int kBandRadius = 25;

using Sentence = std::u32string;  // One character a word.

struct Alignment {
  std::vector<bool> hypothesis_wrong;
  std::vector<bool> reference_wrong;
  // For each start of the reference, from the empty one on, the hypothesis words that it uses up.
  std::vector<int> consumed;
};

// Levenshtein distances between the starts of two sentences, in a band around the diagonal.
class EditTable {
 public:
  EditTable(const Sentence& hypothesis, const Sentence& reference)
      : hypothesis_(hypothesis), reference_(reference) {
    const int rows = std::ssize(hypothesis);
    const int columns = std::ssize(reference) + 1;
    const double slope = rows > 0 ? static_cast<double>(reference.size()) / rows : 1;
    const int radius = kBandRadius + (slope / 2 > kBandRadius ? std::ceil(slope / 2) : 0);
    for (int i = 0; i <= rows; ++i) {
      const int diagonal = static_cast<int>(i * slope);
      const int begin = std::max(0, diagonal - radius);
      const int end = i == 0 || i == rows ? columns : std::min(columns, diagonal + radius);
      rows_.push_back({begin, end, costs_.size()});
      for (int j = begin; j < end; ++j) {
        costs_.push_back(i == 0 ? j : std::min({paired(i, j), at(i - 1, j) + 1, at(i, j - 1) + 1}));
      }
    }
  }

  int distance() const { return costs_.back(); }

  Alignment alignment() const {
    int i = std::ssize(hypothesis_);
    int j = std::ssize(reference_);
    Alignment result{std::vector(i, true), std::vector(j, true), std::vector(j + 1, 0)};
    while (j > 0) {
      if (at(i, j) == paired(i, j)) {
        result.consumed[j--] = i--;
        result.hypothesis_wrong[i] = result.reference_wrong[j] = hypothesis_[i] != reference_[j];
      } else if (at(i, j) == at(i - 1, j) + 1) {
        --i;
      } else {
        result.consumed[j--] = i;
      }
    }
    return result;
  }

 private:
  struct Row {
    int begin;
    int end;
    std::size_t offset;
  };
  static constexpr int kOutside = std::numeric_limits<int>::max() / 2;

  int at(int i, int j) const {
    if (i < 0 || j < rows_[i].begin || j >= rows_[i].end) return kOutside;
    return costs_[rows_[i].offset + j - rows_[i].begin];
  }

  // The cost if the last words of both starts are matched or substituted.
  int paired(int i, int j) const {
    if (i == 0 || j == 0) return kOutside;
    return at(i - 1, j - 1) + (hypothesis_[i - 1] != reference_[j - 1]);
  }

  const Sentence& hypothesis_;
  const Sentence& reference_;
  std::vector<Row> rows_;
  std::vector<int> costs_;
};

struct Shift {
  int start = 0;
  int length = 0;
  int target = 0;

  Sentence applied_to(Sentence sentence) const {
    const Sentence phrase = sentence.substr(start, length);
    sentence.erase(start, length);
    const int place = target > start + length ? target - length : target;
    return sentence.insert(std::min<std::size_t>(place, sentence.size()), phrase);
  }
};

// Moves of a phrase that is wrong where it stands to a place where the reference lacks it.
// Gives up once it has `limit` of them.
std::vector<Shift> candidate_shifts(const Sentence& hypothesis, const Sentence& reference,
                                    const Alignment& alignment, int limit) {
  std::vector<Shift> shifts;
  for (int from = 0; from < std::ssize(hypothesis) && std::ssize(shifts) < limit; ++from) {
    const int last = std::min<int>(std::ssize(reference) - 1, from + kMaxShiftDistance);
    for (int to = std::max(0, from - kMaxShiftDistance); to <= last; ++to) {
      const int longest =
          std::min<int>(kMaxShiftLength, std::min(hypothesis.size() - from, reference.size() - to));
      bool wrong_here = false;
      bool lacking_there = false;
      for (int k = 0; k < longest && hypothesis[from + k] == reference[to + k]; ++k) {
        wrong_here = wrong_here || alignment.hypothesis_wrong[from + k];
        lacking_there = lacking_there || alignment.reference_wrong[to + k];
        const int partner = alignment.consumed[to + 1] - 1;
        if (!wrong_here || !lacking_there || (from <= partner && partner <= from + k)) continue;
        for (int j = to; j <= to + k + 1; ++j) {
          if (j > to && alignment.consumed[j] == alignment.consumed[j - 1]) continue;
          shifts.push_back({from, k + 1, alignment.consumed[j]});
        }
      }
    }
  }
  return shifts;
}

int count_edits(Sentence hypothesis, const Sentence& reference) {
  int tries_left = kMaxShiftsTried;
  for (int shifts_made = 0;; ++shifts_made) {
    const EditTable table(hypothesis, reference);
    const std::vector<Shift> shifts =
        candidate_shifts(hypothesis, reference, table.alignment(), tries_left);
    tries_left -= std::ssize(shifts);
    if (tries_left <= 0) return shifts_made + table.distance();

    // The greatest saving, then the longest phrase, then the earliest.
    const Shift* best = nullptr;
    std::tuple best_rank(table.distance(), std::numeric_limits<int>::min(), 0, 0);
    for (const Shift& shift : shifts) {
      const int distance = EditTable(shift.applied_to(hypothesis), reference).distance();
      const std::tuple rank(distance, -shift.length, shift.start, shift.target);
      if (rank < best_rank) {
        best = &shift;
        best_rank = rank;
      }
    }
    if (best == nullptr) return shifts_made + table.distance();
    hypothesis = best->applied_to(hypothesis);
  }
}

}  // namespace

// The counts are the fewest edits to any reference, and the references' mean number of words.
Metric::Counts Ter::count(std::string_view hypothesis, References references) const {
  WordAlphabet alphabet;
  const auto sentence = [&](std::string_view text) {
    return alphabet.spell(words::split(words::decode(lower_cased(text))));
  };
  const Sentence ours = sentence(hypothesis);
  double edits = std::numeric_limits<double>::infinity();
  double words = 0;
  for (const std::string_view reference : references) {
    const Sentence theirs = sentence(reference);
    edits = std::min<double>(edits, count_edits(ours, theirs));
    words += theirs.size();
  }
  return {edits, words / references.size()};
}

double Ter::score_of(std::span<const double> counts) const {
  if (counts[1] == 0) return counts[0] > 0 ? 100 : 0;
  return 100 * counts[0] / counts[1];
}

}  // namespace onmt
