#include "onmt/api/document_calls.h"

#include "onmt/api/errors.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {
namespace {

using Promises = std::vector<std::promise<Translator::Result>>;

// If they fail together, each half is tried apart, so that only the one to blame fails.
void keep_promises(
    std::span<const Document> documents, std::span<std::promise<Translator::Result>> promises,
    const std::function<std::vector<std::vector<ScoredText>>(std::span<const Document>)>&
        translate) {
  try {
    auto promise = promises.begin();
    for (std::vector<ScoredText>& texts : with_plain_errors([&] { return translate(documents); })) {
      Translator::Result result;
      for (ScoredText& each : texts)
        result.push_back({{std::move(each.text), each.score, each.cut}});
      promise++->set_value(std::move(result));
    }
  } catch (const std::exception& error) {
    if (documents.size() == 1 || dynamic_cast<const InputError*>(&error) == nullptr) {
      for (auto& promise : promises) promise.set_exception(std::current_exception());
      return;
    }
    const std::size_t half = documents.size() / 2;
    keep_promises(documents.first(half), promises.first(half), translate);
    keep_promises(documents.subspan(half), promises.subspan(half), translate);
  }
}

void translate_inputs(const std::vector<Translator::Input>& inputs, Promises promises,
                      const CallOptions& call, const TextTranslator& translator,
                      EngineSentences& sentences) {
  std::vector<Document> documents;
  Promises open;
  for (std::size_t place = 0; place < inputs.size(); ++place) {
    try {
      const Location at{fmt::format("segment {}", place + 1)};
      if (!inputs[place].prefix.empty())
        throw InputError(at, "a prefix needs a plain sentence, without the options for documents");
      if (!call.document.is_file()) require_utf8(inputs[place].text, place);
      documents.push_back(translator.read(inputs[place].text, at));
      open.push_back(std::move(promises[place]));
    } catch (const std::exception&) {
      promises[place].set_exception(std::current_exception());
    }
  }
  keep_promises(documents, open, [&](std::span<const Document> some) {
    return translator.translate(some, sentences, call.search.n_best);
  });
}

}  // namespace

DocumentCalls::~DocumentCalls() {
  for (Call& call : calls_) call.stop.request_stop();
}

Translator::Submission DocumentCalls::start(const std::vector<Translator::Input>& inputs,
                                            const CallOptions& call) {
  std::stop_source stop;
  Translator::Submission submission{.cancel = [stop]() mutable { stop.request_stop(); }};
  Promises promises(inputs.size());
  for (auto& promise : promises) submission.results.push_back(promise.get_future());
  const Engine& engine = model_.engine();
  auto work = [inputs, call, promises = std::move(promises),
               translator = model_.text_translator(call),
               sentences = EngineSentences(engine, engine.batcher(), model_.direction(call),
                                           stop.get_token())]() mutable {
    translate_inputs(inputs, std::move(promises), call, translator, sentences);
  };

  const std::scoped_lock lock(mutex_);
  calls_.remove_if([](const Call& each) {
    return each.ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  calls_.push_back({stop, std::async(std::launch::async, std::move(work))});
  return submission;
}

}  // namespace onmt
