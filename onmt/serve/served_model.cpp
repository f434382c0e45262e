#include "onmt/serve/served_model.h"

#include "onmt/base/log.h"
#include "onmt/interop/open_model.h"

namespace onmt {
namespace {

Batcher::Limits half_of(const Engine& engine, bool is_background) {
  Batcher::Limits limits = engine.batcher().limits();
  limits.memory /= 2;
  limits.is_background = is_background;
  return limits;
}

}  // namespace

RunningModel::RunningModel(const ModelEntry& entry)
    : model(TranslatorConfig(entry.paths, entry.options, {fmt::format("model {}", entry.id)}),
            entry.memory),
      for_short_requests(model.engine().weights().ensemble(), half_of(model.engine(), false)),
      for_long_requests(model.engine().weights().ensemble(), half_of(model.engine(), true)) {}

ServedModel::ServedModel(ModelEntry entry)
    : entry_(std::move(entry)), offer_(open_model(entry_.paths.front()).text, entry_.languages) {
  entry_.options.insert(offer_.at_loading().begin(), offer_.at_loading().end());
  if (entry_.loads_at_start) acquire();
}

std::shared_ptr<RunningModel> ServedModel::acquire() {
  const std::scoped_lock lock(mutex_);
  if (!running_) running_ = last_.lock();
  if (!running_) {
    last_ = running_ = std::make_shared<RunningModel>(entry_);
    log::info("Model {} is loaded", entry_.id);
  }
  is_loaded_ = true;
  last_use_ = std::chrono::steady_clock::now();
  return running_;
}

void ServedModel::release() {
  if (!running_) return;
  running_.reset();
  is_loaded_ = false;
  log::info("Model {} is unloaded", entry_.id);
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
