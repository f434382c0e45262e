#include "onmt/train/text_metrics.h"

#include <algorithm>
#include <array>

#include "onmt/base/log.h"
#include "onmt/metrics/bleu.h"
#include "onmt/metrics/chrf.h"
#include "onmt/metrics/ter.h"

namespace onmt {

const char* criterion_name(Criterion criterion) {
  constexpr std::array kNames = {"ppl", "accuracy", "BLEU", "chrF", "TER"};
  return kNames[static_cast<std::size_t>(criterion)];
}

Choices<Criterion> criteria(std::initializer_list<Criterion> allowed) {
  Choices<Criterion> choices;
  for (const Criterion criterion : allowed)
    choices.names.emplace_back(criterion_name(criterion), criterion);
  return choices;
}

void BleuTokenize::describe(OptionSet& option) {
  using enum BleuTokenizer;
  Choices<BleuTokenize> choices{{{"auto", {}}}};
  for (const BleuTokenizer each : {v13a, international, chinese, characters, none})
    choices.names.emplace_back(name_of(each), BleuTokenize{each});
  option("bleu_tokenize", *this, choices,
         "sacreBLEU's tokeniser. auto takes zh for Chinese references, char for other scripts "
         "without spaces, and otherwise 13a.");
}

std::unique_ptr<Metric> make_metric(Criterion criterion, BleuTokenizer tokenizer) {
  if (criterion == Criterion::bleu) return std::make_unique<Bleu>(tokenizer);
  if (criterion == Criterion::chrf) return std::make_unique<Chrf>();
  return std::make_unique<Ter>();
}

void warn_of_unfit_metrics(std::span<const Criterion> metrics, const BleuTokenize& chosen,
                           BleuTokenizer fitting) {
  using enum BleuTokenizer;
  if (fitting == v13a) return;
  if (std::ranges::count(metrics, Criterion::ter) > 0)
    log::warning("TER counts words, and the references have no spaces between them; prefer chrF");
  const BleuTokenizer used = chosen.tokenizer.value_or(fitting);
  if (std::ranges::count(metrics, Criterion::bleu) > 0 && used != chinese && used != characters) {
    log::warning("bleu_tokenize: {} goes by spaces, which the references' script lacks; prefer {}",
                 name_of(used), name_of(fitting));
  }
}

}  // namespace onmt
