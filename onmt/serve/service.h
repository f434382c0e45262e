#pragma once

#include "onmt/document/pivot.h"
#include "onmt/serve/metrics.h"
#include "onmt/serve/served_model.h"
#include "onmt/serve/work_memory.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {

inline constexpr std::size_t kMostTextsInRequest = 10'000;

// As both protocols' replies have them.
Json notices_as_json(const Notices& notices);

// What both protocols share: the models, and the bound on the work that is taken on.
class Service {
 public:
  Service(std::vector<ModelEntry> entries, int most_requests, std::size_t body_bytes);

  // A model's part in translating between two languages.
  struct Leg {
    // The model's defaults, with these languages.
    CallOptions call_for(const LoadedModel& loaded) const;

    ServedModel* model;
    Sided<std::string> pair;  // The clients' codes.
    OptionValues options;     // Those that tell the model.
  };

  // One request's hold on a model, and its place among the requests.
  class Turn {
   public:
    // Throws HttpError if the server is busy, or the model cannot be loaded.
    Turn(Service& service, ServedModel& model, const HttpRequest& request);
    ~Turn();
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;

    const LoadedModel& model() const { return *running_; }

    // Has `translate` send the texts through this model first.
    void start_with(const Leg& leg);

    // Its calls throw Cancelled once the client has left.
    EngineSentences& sentences(const CallOptions& call);

    // With the call's options for documents, and the request's own glossary and protected spans.
    // `prefixes` is empty, or has what each translation must start with.
    std::vector<Ranked> translate(const Tokens& texts, const CallOptions& call,
                                  const RequestParameters& parameters, const Tokens& prefixes = {});

   private:
    Caller caller() const;
    void wait_for_memory(std::size_t bytes);
    void throw_if_client_left() const;
    void count(const ServedModel& model, const EngineSentences& sentences) const;

    Service& service_;
    const ServedModel& served_;
    const HttpRequest& request_;
    std::size_t bytes_ = 0;
    std::shared_ptr<void> place_;
    std::shared_ptr<void> memory_;
    std::shared_ptr<LoadedModel> running_;
    std::optional<EngineSentences> sentences_;
    const ServedModel* first_served_ = nullptr;
    std::shared_ptr<LoadedModel> first_running_;
    std::optional<EngineSentences> first_sentences_;
  };

  std::span<const std::unique_ptr<ServedModel>> models() const { return models_; }
  ServerMetrics& metrics() { return metrics_; }
  ApiKeys& keys() { return keys_; }
  std::string metrics_text() const;

 private:
  std::shared_ptr<void> admit(std::size_t bytes);

  std::vector<std::unique_ptr<ServedModel>> models_;
  ServerMetrics metrics_;
  ApiKeys keys_;
  const int most_requests_;
  WorkMemory for_small_work_;  // Apart, so that no sentence waits for a document.
  WorkMemory for_large_work_;
  mutable std::mutex mutex_;  // Guards the next two.
  int requests_ = 0;
  int long_requests_ = 0;
};

}  // namespace onmt
