#include "onmt/commands/model_card.h"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "onmt/checkpoint/run_files.h"
#include "onmt/checkpoint/trained_tags.h"
#include "onmt/report/run_metrics.h"
#include "onmt/train/config.h"

namespace onmt {
namespace {

// Only a checkpoint that is still among its run's files has any.
std::string card_scores(const SavedModel& saved) {
  const RunFiles files(saved.path.substr(0, saved.path.rfind("_step_")));
  std::string rows;
  if (saved.state && std::filesystem::exists(files.metrics())) {
    const RunMetrics metrics = read_run_metrics(files.metrics());
    for (const auto& [field, name] : {std::pair{"BLEU", "BLEU"},
                                      {"chrF", "chrF"},
                                      {"TER", "TER"},
                                      {"ppl", "Perplexity"},
                                      {"acc", "Accuracy"}}) {
      const Curve& curve = metrics.curve(std::string("valid/") + field);
      if (const auto found = curve.find(saved.state->step); found != curve.end())
        rows += fmt::format("| {} | {:.2f} |\n", name, found->second);
    }
  }
  if (rows.empty()) return "No validation of these weights is on record.\n";
  return fmt::format(
      "On the run's validation corpus, at step {}:\n\n| Metric | Score |\n|---|---|\n{}",
      saved.state->step, rows);
}

// The options that are not at their defaults, as YAML.
std::string card_recipe(const SavedModel& saved) {
  std::string recipe =
      "encoder_type: transformer\n";  // Without it, the recipe base would add its own.
  const TrainConfig defaults;
  for (const Option& option : defaults.options.all()) {
    const auto stored = saved.options.find(option.name);
    if (stored == saved.options.end() || stored->second == option.default_text) continue;
    const bool is_private =
        option.type == "mapping" || (option.type == "text" && option.may_be_path);
    const bool is_of_the_run = option.policy.on_resume == OnResume::unremarkable;
    if (is_private || is_of_the_run || option.is_shorthand || !option.changes_results) continue;
    recipe += fmt::format("{}: {}\n", option.name, stored->second);
  }
  return recipe;
}

std::string card_origin(const SavedModel& saved) {
  const auto as_code = [](const std::string& name) {
    std::string quoted = nlohmann::json(name).dump();
    std::erase(quoted, '`');
    return "`" + quoted.substr(1, quoted.size() - 2) + "`";
  };
  std::string sentences;
  TrainConfig config;
  if (const auto stored = saved.options.find("train_from"); stored != saved.options.end())
    config.options.assign({*stored}, saved.path);
  if (const std::string& parent = config.run.train_from; !parent.empty()) {
    const std::filesystem::path path = parent.substr(0, parent.find_last_not_of('/') + 1);
    sentences += fmt::format("It started from {}. ", as_code(path.filename()));
  }
  Tokens corpora;
  for (const CorpusOptions& corpus : trained_corpora(saved)) {
    if (!corpus.is_validation()) corpora.push_back(as_code(corpus.name));
  }
  if (!corpora.empty()) sentences += fmt::format("It was trained on {}. ", join(corpora, ", "));
  return sentences;
}

}  // namespace

std::string model_card(const SavedModel& saved, const Sided<std::string>& languages,
                       const std::string& usage) {
  std::string card = "# A translation model\n";
  if (!languages.src.empty() && !languages.tgt.empty())
    card = fmt::format("# Translation from {} to {}\n", languages.src, languages.tgt);
  if (!usage.empty()) card += fmt::format("\n## Use\n\n```python\n{}\n```\n", usage);
  return card + fmt::format(
                    "\n## Scores\n\n{}\n## Recipe\n\n{}These are its options for `onmt_train`, "
                    "files aside:\n\n```yaml\n{}```\n",
                    card_scores(saved), card_origin(saved), card_recipe(saved));
}

std::string hub_header(const Sided<std::string>& languages) {
  Tokens codes;
  for (const Side side : kSides) {
    // The Hub takes only the language of a code such as deu_Latn.
    const std::string& code = languages[side];
    if (!code.empty()) codes.push_back(code.substr(0, code.find_first_of("_-")));
  }
  return fmt::format(
      "---\nlibrary_name: transformers\npipeline_tag: translation\nlanguage: {}\n---\n\n",
      nlohmann::json(codes).dump());
}

}  // namespace onmt
