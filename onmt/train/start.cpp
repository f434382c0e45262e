#include "onmt/train/start.h"

#include <ATen/ATen.h>
#include <fmt/ranges.h>

#include <set>

#include "onmt/base/log.h"
#include "onmt/checkpoint/element_type.h"
#include "onmt/checkpoint/run_files.h"
#include "onmt/data/text_setup.h"
#include "onmt/hub/repository.h"
#include "onmt/interop/hub_model.h"
#include "onmt/interop/huggingface.h"
#include "onmt/interop/open_model.h"
#include "onmt/interop/peft.h"
#include "onmt/options/problems.h"
#include "onmt/train/inherited_text.h"
#include "onmt/train/new_tokens.h"

namespace onmt {
namespace {

// The value as we would write it, so that OpenNMT-py's [0.0] equals our [0].
std::string canonical(const std::string& key, const std::string& value, const std::string& path) {
  TrainConfig scratch;
  scratch.options.assign({{key, value}}, path);
  return scratch.options.find(key)->text();
}

// Sets each new row to the mean of its relatives' rows.
void start_from_relatives(const RowRange& rows, const std::vector<TokenIds>& relatives,
                          const std::function<void(const RowRange&)>& read_old) {
  for (std::int64_t row = rows.first; row < rows.end(); ++row) {
    const Tensor mean = rows.within(row, 1).values.zero_();
    const Tensor relative = at::empty_like(mean);
    for (const TokenId id : relatives[row]) {
      read_old({relative, id});
      mean.add_(relative);
    }
    mean.div_(std::ssize(relatives[row]));
  }
}

}  // namespace

Start::Start(TrainConfig& config, Problems& problems) : config_(config) {
  open();
  if (saved_) {
    inherit_settings(problems);
    if (config.run.update_vocab && !resumes_) add_languages(config, saved_->text);
    if (config.update.model_dtype == at::kHalf && saved_->text.overflows_fp16()) {
      problems.error(config.options.where("model_dtype"),
                     saved_->path + " overflows in fp16; use model_dtype: bf16 or fp32");
    }
    inherit_text_settings(*saved_, resumes_, config.data, config.options, problems);
    if (config.run.update_vocab) inherit_share_vocab(*saved_, config.data, config.options);
    choose_optimizer(problems);
  }
  if (!saved_ && config.lora.on() && !config.run.dry_run) {
    problems.error(
        config.options.where(config.lora.lora_embedding ? "lora_embedding" : "lora_layers"),
        "LoRA adapts a trained model, so it needs train_from");
  }
  config.model.resolve(config.options, problems);
  if (saved_) check_architecture(problems);
  if (resumes_) report_changes(problems);
  const bool is_prompted = saved_ && saved_->text.is_language_model();
  if (config.model.is_language_model() != is_prompted && (saved_ || !config.run.dry_run))
    problems.error(config.options.where("enc_layers"),
                   "enc_layers is 0 just if train_from is a language model");
  keeps_adapters_ = resumes_ || (saved_ && is_peft_folder(saved_->path) && has_same_adapters());
  if (saved_ && is_peft_folder(saved_->path)) {
    problems.note(
        {saved_->path},
        keeps_adapters_
            ? "training goes on from its adapters"
            : "its adapters are merged, since lora_layers, lora_rank or lora_alpha differ");
  }
}

bool Start::has_same_adapters() const {
  const LoraOptions stored = saved_->lora();
  if (stored.lora_rank != config_.lora.lora_rank || stored.lora_alpha != config_.lora.lora_alpha)
    return false;
  ModelSpec spec = saved_->spec();
  spec.lora = config_.lora;
  spec.frozen = config_.frozen;
  const Transformer model(spec);
  const auto& all = model.parameters().all();
  return all.size() == saved_->tensors.size() &&
         std::ranges::all_of(all, [&](const Parameter& parameter) {
           return saved_->has(slot::name(slot::kWeights, parameter.name));
         });
}

FrozenWeights Start::frozen_weights() const {
  const bool is_changed = !saved_ || (saved_->has_adapters() && !keeps_adapters_) ||
                          (!resumes_ && (config_.run.update_vocab || config_.run.override_opts));
  if (is_changed) return {};
  std::set<ElementType> types;
  for (const auto& [name, blocks] : saved_->tensors) {
    if (name.find(".lora_") != std::string::npos || !name.starts_with(slot::kWeights)) continue;
    for (const TensorView& block : blocks) types.insert(block.type);
  }
  return {resumes_ ? saved_->frozen_file : "", saved_->base,
          types.size() == 1 ? scalar_type_of(*types.begin()).value_or(at::kFloat) : at::kFloat};
}

OptionValues Start::search_defaults() const {
  return saved_ && saved_->text.is_language_model() ? saved_->text.generation.search
                                                    : OptionValues();
}

void Start::open() {
  const RunOptions& run = config_.run;
  const RunFiles files(run.save_model);
  if (run.resume) saved_ = files.newest_whole();
  resumes_ = saved_.has_value();
  if (!saved_ && !run.train_from.empty()) {
    if (run.dry_run)
      saved_ = outline_language_model(is_hub_name(run.train_from)
                                          ? hub_folder(run.train_from, HubFiles::without_weights)
                                          : run.train_from);
    if (!saved_) saved_ = open_model(run.train_from, config_.data.transform);
    resumes_ =
        files.owns(saved_->path) && run.reset_optim == ResetOptim::none && !run.override_opts;
  }
  if (resumes_ && !saved_->state) {
    throw InputError({saved_->path},
                     "it has no training state to resume from; start a run with another "
                     "save_model from it, with train_from");
  }
}

bool Start::inherits_optimizer() const {
  const ResetOptim reset = config_.run.reset_optim;
  return resumes_ || reset == ResetOptim::none || reset == ResetOptim::states;
}

bool Start::inherits(const Option& option) const {
  const Inherit when = option.policy.inherit;
  return when == Inherit::always || (when == Inherit::with_optimizer && inherits_optimizer()) ||
         (when == Inherit::on_resume && resumes_);
}

void Start::inherit_settings(Problems& problems) {
  OptionValues stored = saved_->options;
  for (const auto& [key, value] : values_of(saved_->spec().options)) stored[key] = value;
  OptionSet& options = config_.options;
  OptionValues keys = options.values();
  std::erase_if(keys, [&](const auto& entry) { return !inherits(*options.find(entry.first)); });
  // A schedule of rates is taken or replaced as a whole.
  if (options.given("dropout") || options.given("attention_dropout")) keys.erase("dropout_steps");
  if (options.given("enc_hid_size") || options.given("dec_hid_size")) keys.erase("hidden_size");

  ModelOptions& model = config_.model;
  if (model.layers > 0) model.enc_layers = model.dec_layers = model.layers;
  if (options.given("layers")) {
    for (const char* key : {"enc_layers", "dec_layers"}) keys.erase(key);
  }

  std::vector<std::string> from_checkpoint;
  for (const auto& [key, unused] : keys) {
    const auto value = stored.find(key);
    if (value == stored.end()) continue;
    const std::string before = options.find(key)->text();
    const std::string theirs = canonical(key, value->second, saved_->path);
    if (theirs == before) continue;
    if (!options.given(key)) {
      options.assign({*value}, saved_->path);
      if (!options.find(key)->is_shorthand)
        from_checkpoint.push_back(fmt::format("{} {}", key, theirs));
    } else if (!resumes_ && options.find(key)->policy.on_resume != OnResume::architecture) {
      problems.note(options.where(key), fmt::format("{} is {}, as set here; the checkpoint has {}",
                                                    key, before, theirs));
    }
  }
  if (!from_checkpoint.empty()) {
    problems.note({saved_->path},
                  fmt::format("settings taken from it: {}", fmt::join(from_checkpoint, ", ")));
  }
}

// OpenNMT-py's default, SGD at a rate of 1, would ruin a trained model in a few steps.
void Start::choose_optimizer(Problems& problems) {
  OptionSet& options = config_.options;
  const auto is_open = [&](const char* key) {
    const bool inherited = inherits_optimizer() && saved_->options.contains(key);
    return !inherited && options.origin(key).kind == Origin::Kind::by_default;
  };
  const auto choose = [&](const char* key, const char* value) {
    options.assign({{key, value}}, saved_->path);
    problems.note({}, fmt::format("{} is {}, the default for a {} model", key, value,
                                  saved_->text.is_pretrained() ? "pretrained" : "trained"));
  };
  // The other schedules scale the rate down by themselves.
  const OptimizerOptions& optimizer = config_.optimizer;
  const bool is_constant = optimizer.decay_method == Decay::none;
  constexpr double kHighestRateForAdam = 0.01;
  const bool is_rate_for_sgd =
      is_constant && !is_open("learning_rate") && optimizer.learning_rate > kHighestRateForAdam;

  const bool is_pretrained = saved_->text.is_pretrained();
  if (is_open("optim") && (is_pretrained || !is_rate_for_sgd)) choose("optim", "adam");
  if (is_open("learning_rate") && is_constant && (is_pretrained || optimizer.optim.state_bytes > 0))
    choose("learning_rate", optimizer.optim.fine_tuning_rate != nullptr
                                ? optimizer.optim.fine_tuning_rate
                            : config_.lora.on() ? "3e-4"
                                                : "5e-5");
}

void Start::check_architecture(Problems& problems) {
  const ModelOptions stored = saved_->spec().options;
  const OptionValues wanted = values_of(config_.model);
  // A fine-tuning config is the same when it is resumed, and is told the same.
  const std::string& parent = config_.run.train_from;
  const bool tunes =
      !parent.empty() && (!resumes_ || is_hub_name(parent) ||
                          !RunFiles(config_.run.save_model).owns(resolve_model_path(parent)));
  const bool overrides = config_.run.override_opts && !resumes_;
  for (const auto& [key, value] : values_of(stored)) {
    if (wanted.at(key) == value || config_.options.find(key)->is_shorthand) continue;
    const std::string difference =
        fmt::format("{} is {} here and {} in {}", key, wanted.at(key), value, saved_->path);
    const Location& at = config_.options.where(
        config_.options.given(key) || !key.ends_with("_layers") ? key : "layers");
    if (overrides) {
      problems.note(at, difference + "; override_opts applies this config's");
    } else if (tunes) {
      problems.warning(at, difference + "; the checkpoint's applies, unless override_opts is set");
    } else {
      problems.error(at, difference + "; a resumed run cannot change its architecture");
    }
  }
  if (!overrides) config_.model = stored;
}

void Start::report_changes(Problems& problems) const {
  const bool has_adapters = config_.lora.on() || saved_->has_adapters();
  for (const auto& [key, value] : config_.options.values()) {
    const auto earlier = saved_->options.find(key);
    if (earlier == saved_->options.end() || earlier->second == value) continue;
    const OnResume rule = config_.options.find(key)->policy.on_resume;
    if (rule == OnResume::unremarkable || rule == OnResume::architecture) continue;
    if (key == "data" && canonical(key, earlier->second, saved_->path) == value) continue;
    if (key == "seed" && (config_.run.seed < 0 || config_.run.seed == saved_->state->seed))
      continue;

    const std::string change = fmt::format("{} was {} and is now {}", key, earlier->second, value);
    const Location& at = config_.options.where(key);
    if (rule == OnResume::checkpoint_wins) {
      problems.warning(at, change + "; the run keeps the vocabulary in its checkpoint");
    } else if (rule == OnResume::fixed || (rule == OnResume::fixed_with_adapters && has_adapters)) {
      problems.error(at,
                     change + "; a resumed run cannot change it. Start a new run with train_from");
    } else {
      problems.note(at, change + ", which applies from here on");
    }
  }
}

TextModel Start::text_model() const {
  if (!saved_) return make_text_model(config_.data);
  TextModel text = make_text_model(config_.data, saved_->text);
  for (const Side side : kSides) {
    const std::string& before = saved_->text.subwords[side].model;
    if (resumes_ && before != text.subwords[side].model) {
      throw InputError({text.subwords[side].name},
                       "it is not the subword model that " + saved_->path + " was trained with");
    }
  }
  if (config_.run.update_vocab && !resumes_) {
    update_vocabularies(config_, text);
    for (const Side side : kSides) {
      log::info("The {} vocabulary grows from {} to {} entries", side_name(side),
                saved_->text.vocabularies[side].size(), text.vocabularies[side].size());
    }
  }
  if (!resumes_) require_readable_tags(config_.data, text);
  if (config_.model.share_embeddings && text.vocabularies.src != text.vocabularies.tgt) {
    throw InputError({saved_->path},
                     "its two vocabularies differ, so share_embeddings cannot be set");
  }
  return text;
}

Sided<SubwordSpec> Start::subwords() const {
  return saved_ ? saved_->text.subwords : Sided<SubwordSpec>();
}

std::optional<DataCursor> Start::data_cursor(const Dataset& dataset) const {
  if (!resumes_) return std::nullopt;
  DataCursor cursor = DataCursor::from_json(saved_->state->data_cursor);
  const std::optional<std::string> mismatch = cursor.mismatch(dataset);
  if (!mismatch) return cursor;
  if (config_.run.resume) {
    throw InputError(fmt::format(
        "cannot resume: {}. To go on with the new data, from its start, replace -resume "
        "by -train_from {}",
        *mismatch, saved_->path));
  }
  log::warning("{}; the data is read from its start", *mismatch);
  return std::nullopt;
}

// A run that goes on continues from its raw weights, and a new one from their average.
std::string Start::stored_name(const Parameter& parameter) const {
  const bool goes_on = resumes_ || config_.run.reset_optim == ResetOptim::none;
  const std::string raw = slot::name(slot::kRawWeights, parameter.name);
  return goes_on && saved_->has(raw) ? raw : slot::name(slot::kWeights, parameter.name);
}

bool Start::is_added_by_override(const Parameter& parameter) const {
  const bool is_new_adapter = parameter.factor_bound && !keeps_adapters_;
  return config_.run.override_opts && !is_new_adapter && !saved_->has(stored_name(parameter));
}

Parameters::Reader Start::stored_weights(std::uint64_t seed) const {
  Parameters::Reader draw = random_weights(config_.initialisation, seed);
  if (!saved_) return draw;
  const bool grows = config_.run.update_vocab && !resumes_;
  const auto relatives =
      grows ? relatives_of_new_tokens(config_, saved_->text) : Sided<std::vector<TokenIds>>();
  return [this, draw, grows, relatives](const Parameter& parameter, const RowRange& into) {
    if ((parameter.factor_bound && !keeps_adapters_) || is_added_by_override(parameter))
      return draw(parameter, into);
    Shape shape = parameter.shape;
    const auto read_stored = [&](const RowRange& rows) {
      saved_->read(stored_name(parameter), shape, rows);
      if (!keeps_adapters_) saved_->merge_adapters(parameter, rows);
    };
    const bool by_token = parameter.indexed || parameter.name.starts_with("generator");
    if (!grows || !by_token) return read_stored(into);

    const Side side = parameter.name.starts_with("encoder") ? Side::src : Side::tgt;
    shape[0] = saved_->text.vocabularies[side].size();
    if (into.end() > shape[0]) draw(parameter, into);
    read_stored(into.within(0, shape[0]));
    const std::int64_t count = std::ssize(relatives[side]);
    start_from_relatives(into.within(parameter.shape[0] - count, count), relatives[side],
                         read_stored);
  };
}

TrainingState Start::restore(Learner& learner, std::int64_t drawn_seed,
                             std::int64_t contest) const {
  const ResetOptim reset = config_.run.reset_optim;
  TrainingState state;
  if (resumes_) {
    state = *saved_->state;
    const auto has_changed = [&](const auto& option) {
      return canonical(option.first, option.second, saved_->path) !=
             config_.options.find(option.first)->text();
    };
    if (std::ranges::any_of(std::exchange(state.contest_options, {}), has_changed) ||
        (state.contest != 0 && state.contest != contest)) {
      if (state.best_step > 0) {
        log::info("Validation has changed, so its earlier scores no longer count");
        state.former_best_steps.push_back(std::exchange(state.best_step, 0));
      }
      state.best_scores.clear();
      state.scores_to_beat.clear();
      state.worse_validations = state.stalled_validations = 0;
    }
  } else {
    state.seed = config_.run.seed >= 0 ? config_.run.seed : drawn_seed;
    if (saved_ && saved_->state && reset != ResetOptim::all) state.step = saved_->state->step;
  }
  state.contest = contest;
  // Frozen weights are read again at each save, perhaps after a touch or a backup.
  if (saved_ && config_.has_frozen_layers()) {
    for (const MappedFile* file : saved_->files) file->remember_contents();
  }
  for (const Parameter& parameter : learner.model().parameters().all()) {
    if (saved_ && is_added_by_override(parameter))
      log::info("{} is not in {}, and starts afresh", parameter.name, saved_->path);
  }
  learner.set_weights(stored_weights(state.seed));
  if (resumes_) learner.load_average(*saved_);

  if (saved_ && (resumes_ || reset == ResetOptim::none || reset == ResetOptim::keep_states)) {
    if ((resumes_ || !saved_->has_adapters()) && learner.optimizer().load(*saved_)) {
      state.optimizer_steps = saved_->state->optimizer_steps;
    } else if (learner.optimizer().has_state()) {
      log::info("{} holds no state of {} for these weights, so that starts afresh", saved_->path,
                config_.options.find("optim")->text());
    }
  }
  return state;
}

}  // namespace onmt
