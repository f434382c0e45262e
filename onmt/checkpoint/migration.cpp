#include "onmt/checkpoint/migration.h"

#include <yaml-cpp/yaml.h>

#include <nlohmann/json.hpp>

#include "onmt/checkpoint/training_state.h"
#include "onmt/data/tally.h"
#include "onmt/options/yaml.h"

namespace onmt {
namespace {

// The first release knew no headers or quotes in tables.
void state_how_tables_were_read(OptionValues& options) {
  const auto data = options.find("data");
  if (data == options.end()) return;
  YAML::Node corpora = parse_yaml(data->second, {"the stored options"});
  for (auto corpus : corpora) {
    if (!corpus.second["path_tsv"] || corpus.second["tsv_header"]) continue;
    for (const char* key : {"tsv_header", "tsv_quotes"}) corpus.second[key] = false;
    data->second = YAML::Dump(corpora);
  }
}

// It also cut each combining mark from its letter. Later ones said that they did not.
void state_how_marks_were_cut(TextModel::Blobs& text) {
  for (const std::string side : {"src", "tgt"}) {
    if (text[side + "_subword_type"] == "bpe" && text.erase(side + "_joins_marks") == 0)
      text[side + "_cuts_marks"] = "true";
  }
}

// Its only filter was for length.
std::string with_filters_named(const std::string& data_cursor) {
  nlohmann::json cursor = nlohmann::json::parse(data_cursor);
  for (nlohmann::json& position : cursor.at("positions")) {
    nlohmann::json& tally = position.at("tally");
    const std::int64_t count = tally.at("drops").at(static_cast<std::size_t>(Drop::filtered));
    if (tally.emplace("filtered", nlohmann::json::object()).second && count > 0)
      tally["filtered"]["over the length limit"] = count;
  }
  return cursor.dump();
}

std::string completed_state(const std::string& stored, const OptionValues& options) {
  nlohmann::json fields = nlohmann::json::parse(TrainingState().to_json());
  fields.update(nlohmann::json::parse(stored));
  TrainingState state = TrainingState::from_json(fields.dump());
  if (!state.data_cursor.empty()) state.data_cursor = with_filters_named(state.data_cursor);

  // These lay among the scores. Where there is none, the tie is lost.
  const auto take = [&](const char* key) {
    const auto entry = state.best_scores.extract(key);
    return entry ? entry.mapped() : std::numeric_limits<double>::lowest();
  };
  state.best_scores_tie_break = take("ppl of the best scores");
  state.best_checkpoint_tie_break = take("ppl of the best checkpoint");
  for (const char* key : {"early_stopping_criteria", "bleu_tokenize", "label_smoothing", "data"}) {
    if (const auto option = options.find(key); option != options.end())
      state.contest_options.insert(*option);
  }
  return state.to_json();
}

}  // namespace

void migrate(int version, StoredRun& run) {
  if (version >= 2) return;
  state_how_tables_were_read(run.options);
  state_how_marks_were_cut(run.text);
  if (!run.state.empty()) run.state = completed_state(run.state, run.options);
}

}  // namespace onmt
