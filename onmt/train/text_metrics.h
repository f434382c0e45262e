#pragma once

#include <memory>
#include <optional>

#include "onmt/metrics/bleu_tokenizer.h"
#include "onmt/metrics/metric.h"
#include "onmt/options/option_set.h"

// The metrics as users ask for them, in validation and of onmt_score.
namespace onmt {

enum class Criterion { ppl, accuracy, bleu, chrf, ter };

const char* criterion_name(Criterion criterion);
Choices<Criterion> criteria(std::initializer_list<Criterion> allowed);

struct BleuTokenize {
  std::optional<BleuTokenizer> tokenizer;  // Nothing is auto.

  void describe(OptionSet& option);
  bool operator==(const BleuTokenize&) const = default;
};

// For BLEU, chrF or TER.
std::unique_ptr<Metric> make_metric(Criterion criterion, BleuTokenizer tokenizer);

// Warns of scores that will mean nothing. `fitting` is the tokeniser for the references' script.
void warn_of_unfit_metrics(std::span<const Criterion> metrics, const BleuTokenize& chosen,
                           BleuTokenizer fitting);

}  // namespace onmt
