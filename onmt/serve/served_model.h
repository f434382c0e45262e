#pragma once

#include <chrono>

#include "onmt/serve/offer.h"
#include "onmt/serve/parameters.h"
#include "onmt/translate/loaded_model.h"

namespace onmt {

// What the server's config says of one model.
struct ModelEntry {
  std::string label() const { return name.empty() ? std::to_string(id) : name; }

  int id = 0;
  std::string name;
  std::vector<std::string> paths;
  OptionValues options;  // As for a TranslatorConfig, without the languages.
  Sided<std::string> languages;
  Location at;
  std::int64_t memory = 0;  // For its weights and caches.
  bool is_on_gpu = false;
  bool loads_at_start = false;
  double idle_seconds = -1;   // After which it is unloaded; never if negative.
  bool stays_on_cpu = false;  // Only a model on a GPU is unloaded when idle.
  bool ref_is_prefix = false;
  bool replaces_unknown = false;
  Json description = Json::object();  // For the route that lists the models.
};

// A model that is loaded when it is needed. Threads can share one.
class ServedModel {
 public:
  // Reads only what the model says of itself.
  explicit ServedModel(ModelEntry entry);

  const ModelEntry& entry() const { return entry_; }
  const Offer& offer() const { return offer_; }
  bool is_loaded() const { return is_loaded_; }

  // Loads it if need be. It stays in memory while the result lives.
  std::shared_ptr<LoadedModel> acquire();

  void unload();
  void unload_if_idle();

 private:
  void release();

  ModelEntry entry_;
  Offer offer_;
  std::atomic<bool> is_loaded_ = false;
  std::mutex mutex_;  // Guards what follows, and is held while loading.
  std::shared_ptr<LoadedModel> running_;
  std::weak_ptr<LoadedModel> last_;  // Requests may still hold it after an unload.
  std::chrono::steady_clock::time_point last_use_;
};

}  // namespace onmt
