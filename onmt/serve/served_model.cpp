#include "onmt/serve/served_model.h"

#include "onmt/base/log.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

TextModel text_model_of(const ModelEntry& entry) {
  TransformOptions transform;
  OptionSet options;
  transform.describe(options);
  options.assign(entry.options);
  TextModel text = open_model(entry.paths.front(), transform).text;
  text.steps.prompt = transform.prompt.value_or(text.steps.prompt);
  return text;
}

}  // namespace

ServedModel::ServedModel(ModelEntry entry)
    : entry_(std::move(entry)), offer_(text_model_of(entry_), entry_.languages) {
  entry_.options.insert(offer_.at_loading().begin(), offer_.at_loading().end());
  if (entry_.loads_at_start) acquire();
}

std::shared_ptr<LoadedModel> ServedModel::acquire() {
  const std::scoped_lock lock(mutex_);
  if (!running_) running_ = last_.lock();
  if (!running_) {
    last_ = running_ = std::make_shared<LoadedModel>(
        TranslatorConfig(entry_.paths, entry_.options, {fmt::format("model {}", entry_.id)}),
        entry_.memory);
    log::info("Model {} is loaded", entry_.label());
  }
  is_loaded_ = true;
  last_use_ = std::chrono::steady_clock::now();
  return running_;
}

void ServedModel::release() {
  if (!running_) return;
  running_.reset();
  is_loaded_ = false;
  log::info("Model {} is unloaded", entry_.label());
}

void ServedModel::unload() {
  const std::scoped_lock lock(mutex_);
  release();
}

void ServedModel::unload_if_idle() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || entry_.idle_seconds < 0 || (entry_.stays_on_cpu && !entry_.is_on_gpu)) return;
  const auto now = std::chrono::steady_clock::now();
  if (running_.use_count() > 1) last_use_ = now;
  if (now - last_use_ > std::chrono::duration<double>(entry_.idle_seconds)) release();
}

}  // namespace onmt
