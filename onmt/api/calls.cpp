#include "onmt/api/calls.h"

#include <numeric>

#include "onmt/api/errors.h"
#include "onmt/translate/engine_sentences.h"

namespace onmt {
namespace {

class Call {
 public:
  Call(const LoadedModel& model, const CallOptions& options, std::vector<Translator::Input> inputs,
       const std::stop_token& stop)
      : inputs_(std::move(inputs)),
        promises_(inputs_.size()),
        aligns_(options.report_align),
        sentences_(model.engine().scheduler(), model.direction(options),
                   model.engine().weights().limits(), {.stop = stop}),
        translator_(options.treatment(), sentences_,
                    model.glossary(options, sentences_.direction().languages())) {}

  std::vector<std::future<Translator::Result>> results() {
    std::vector<std::future<Translator::Result>> futures;
    futures.reserve(promises_.size());
    for (auto& promise : promises_) futures.push_back(promise.get_future());
    return futures;
  }

  void run() {
    std::vector<std::size_t> places(inputs_.size());
    std::iota(places.begin(), places.end(), 0);
    translate(places);
  }

 private:
  // If they fail together, each half is tried apart, so that only the one to blame fails.
  void translate(std::span<const std::size_t> places) {
    std::vector<Document> documents;
    std::vector<std::size_t> open;
    for (const std::size_t place : places) {
      try {
        blaming(Error::Kind::input, [&] {
          require_utf8(inputs_[place].prefix, place);
          documents.push_back(translator_.read({inputs_[place].text,
                                                {fmt::format("segment {}", place + 1)},
                                                static_cast<std::int64_t>(place),
                                                inputs_[place].prefix}));
        });
        open.push_back(place);
      } catch (const Error&) {
        promises_[place].set_exception(std::current_exception());
      }
    }
    try {
      blaming(Error::Kind::input, [&] {
        translator_.translate(documents, [&](std::size_t index, Ranked ranked) {
          promises_[open[index]].set_value(result_of(inputs_[open[index]], std::move(ranked)));
          open[index] = kEnded;
        });
      });
    } catch (const Error& error) {
      std::erase(open, kEnded);
      if (open.size() == 1 ||
          (error.kind() != Error::Kind::input && error.kind() != Error::Kind::memory)) {
        for (const std::size_t place : open)
          promises_[place].set_exception(std::current_exception());
        return;
      }
      translate(std::span(open).first(open.size() / 2));
      translate(std::span(open).subspan(open.size() / 2));
    }
  }

  Translator::Result result_of(const Translator::Input& input, Ranked ranked) {
    Translator::Result result;
    for (ScoredText& each : ranked) {
      Translator::Hypothesis& made = result.emplace_back();
      made.score = each.score;
      made.cut = each.is_cut();
      made.text = std::move(each.text);
      for (Notice& notice : each.notices)
        made.notices.push_back({notice.line, name_of(notice.kind), std::move(notice.message)});
      if (!aligns_) continue;
      const std::array<Sided<std::string_view>, 1> pair{{{input.text, made.text}}};
      const std::vector<std::vector<WordLink>> links = link_words(pair, sentences_);
      for (const WordLink& link : links.front())
        made.alignment.emplace_back(link.source, link.target);
      std::ranges::sort(made.alignment);
    }
    return result;
  }

  static constexpr std::size_t kEnded = -1;

  std::vector<Translator::Input> inputs_;
  std::vector<std::promise<Translator::Result>> promises_;
  bool aligns_;
  EngineSentences sentences_;
  TextTranslator translator_;
};

}  // namespace

Calls::~Calls() {
  for (Running& call : running_) call.stop.request_stop();
}

Translator::Submission Calls::start(const std::vector<Translator::Input>& inputs,
                                    const CallOptions& options, bool waits) {
  std::stop_source stop;
  auto call = std::make_unique<Call>(model_, options, inputs, stop.get_token());
  Translator::Submission submission{call->results(), [stop]() mutable { stop.request_stop(); }};
  if (waits) {
    call->run();
    return submission;
  }
  const std::scoped_lock lock(mutex_);
  running_.remove_if([](const Running& each) {
    return each.ended.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  running_.push_back({stop, std::async(std::launch::async, [own = std::move(call)]() mutable {
                        std::exchange(own, nullptr)->run();
                      })});
  return submission;
}

}  // namespace onmt
