#include "onmt/serve/service.h"

#include "onmt/base/log.h"
#include "onmt/document/formats/formats.h"
#include "onmt/serve/request_glossary.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// A request that has more is a document, and yields to the others.
constexpr std::size_t kShortRequestBytes = 8 << 10;

std::shared_ptr<LoadedModel> acquire_or_refuse(ServedModel& model) {
  try {
    return model.acquire();
  } catch (const InputError& error) {
    log::write(log::Level::error, error.what());
    throw HttpError(
        503, fmt::format("model {} cannot be loaded; see the server's log", model.entry().id));
  }
}

void add_protection(const RequestParameters& parameters, DocumentOptions& options) {
  constexpr std::size_t kMostPatterns = 16;
  for (const std::string& name : split_words(join(parameters.texts("protect")))) {
    SpanKind kind{};
    if (!option_detail::parse(name, kind, span_kind_names()))
      throw InputError(
          "protect takes printf, braces, urls, emails, paths, code, numbers, emoji or all");
    if (std::ranges::count(options.protect, kind) == 0) options.protect.push_back(kind);
  }
  const Tokens patterns = parameters.texts("protect_pattern");
  if (patterns.size() > kMostPatterns)
    throw InputError(fmt::format("protect_pattern takes at most {} patterns", kMostPatterns));
  options.protect_pattern.insert(options.protect_pattern.end(), patterns.begin(), patterns.end());
}

}  // namespace

Service::Service(std::vector<ModelEntry> entries, int most_requests, std::size_t body_bytes)
    : most_requests_(most_requests),
      for_small_work_(32 << 20),
      for_large_work_(std::max<std::size_t>(144 << 20, 18 * body_bytes)) {
  for (ModelEntry& entry : entries)
    models_.push_back(std::make_unique<ServedModel>(std::move(entry)));
}

// The place is given up when the result goes.
std::shared_ptr<void> Service::admit(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  // Documents get half of the places, so that they cannot shut short requests out.
  const int is_long = bytes > kShortRequestBytes ? 1 : 0;
  if (requests_ >= most_requests_ ||
      (is_long && long_requests_ > 0 && 2 * requests_ >= most_requests_))
    throw HttpError(429, "the server is busy; try again shortly");
  ++requests_;
  long_requests_ += is_long;
  return {nullptr, [this, is_long](void*) {
            const std::scoped_lock lock(mutex_);
            --requests_;
            long_requests_ -= is_long;
          }};
}

std::string Service::metrics_text() const {
  const std::scoped_lock lock(mutex_);
  return metrics_.text(requests_, std::ranges::count_if(models_, &ServedModel::is_loaded),
                       keys_.totals());
}

CallOptions Service::Leg::call_for(const LoadedModel& loaded) const {
  CallOptions call = loaded.options_for(options);
  for (const Side side : kSides) {
    auto& language = call.transform.sides[side].language;
    if (!language && pair[side] != kUnnamedLanguages[side]) language = pair[side];
  }
  return call;
}

Service::Turn::Turn(Service& service, ServedModel& model, const HttpRequest& request)
    : service_(service), served_(model), request_(request) {
  for (const auto& [name, value] : request.fields) bytes_ += value.size();
  bytes_ = std::max(bytes_, request.body.size()) + (request.file ? request.file->bytes.size() : 0);
  place_ = service.admit(bytes_);
  running_ = acquire_or_refuse(model);
}

Service::Turn::~Turn() {
  if (first_sentences_) count(*first_served_, *first_sentences_);
  if (sentences_) count(served_, *sentences_);
}

void Service::Turn::count(const ServedModel& model, const EngineSentences& sentences) const {
  service_.metrics_.count_translated(model.entry().label(),
                                     model.offer().pair_for(sentences.direction().languages()),
                                     sentences.counts().sentences, sentences.counts().tokens);
}

Caller Service::Turn::caller() const {
  return {.priority = bytes_ > kShortRequestBytes ? Priority::background : Priority::foreground,
          .while_waiting = [this] { throw_if_client_left(); }};
}

void Service::Turn::start_with(const Leg& leg) {
  first_served_ = leg.model;
  first_running_ = acquire_or_refuse(*leg.model);
  const Engine& engine = first_running_->engine();
  first_sentences_.emplace(engine.scheduler(),
                           first_running_->direction(leg.call_for(*first_running_)),
                           engine.weights().limits(), caller());
}

EngineSentences& Service::Turn::sentences(const CallOptions& call) {
  if (sentences_) return *sentences_;
  sentences_.emplace(model().engine().scheduler(),
                     model().direction(call, served_.entry().replaces_unknown),
                     model().engine().weights().limits(), caller());
  if (served_.entry().replaces_unknown) sentences_->replaces_unknown.emplace();
  return *sentences_;
}

void Service::Turn::throw_if_client_left() const {
  if (request_.client_left()) throw Cancelled();
}

void Service::Turn::wait_for_memory(std::size_t bytes) {
  const bool is_small = bytes_ <= kShortRequestBytes && bytes <= service_.for_small_work_.size();
  WorkMemory& memory = is_small ? service_.for_small_work_ : service_.for_large_work_;
  if (bytes > memory.size())
    throw HttpError(413,
                    "this request would take too much memory; send less at a time, or ask for "
                    "fewer alternatives");
  memory_ = memory.take(bytes, [this] { throw_if_client_left(); });
}

std::vector<Ranked> Service::Turn::translate(const Tokens& texts, const CallOptions& call,
                                             const RequestParameters& parameters,
                                             const Tokens& prefixes) {
  wait_for_memory(
      work_bytes(texts, call.document.src_format, glossary_bytes(parameters), call.search.n_best));
  EngineSentences& last = sentences(call);
  std::optional<PivotModel> both;
  SentenceModel& model_sentences =
      first_sentences_ ? static_cast<SentenceModel&>(both.emplace(*first_sentences_, last)) : last;
  DocumentOptions options = call.treatment();
  add_protection(parameters, options);
  std::shared_ptr<const Glossary> glossary = glossary_of(parameters);
  // The last model's glossary is for the third language.
  if (!glossary && !both) glossary = model().glossary(call, last.direction().languages());
  TextTranslator translator(std::move(options), model_sentences, std::move(glossary));
  translator.bytes_at_once = kTextBytesAtOnce;
  std::vector<Document> documents;
  std::int64_t characters = 0;
  documents.reserve(texts.size());
  for (std::int64_t index = 0; index < std::ssize(texts); ++index) {
    documents.push_back(
        translator.read({texts[index],
                         {request_.file ? "file" : fmt::format("text {}", index + 1)},
                         index,
                         prefixes.empty() ? "" : prefixes[index]}));
    for (const SourcePassage& passage : documents.back().passages()) {
      characters += std::ssize(split_characters(text_of(passage.fragments)));
      if (text_bytes(passage.fragments) <= kLongestPassageBytes) continue;
      throw HttpError(413, fmt::format("{}: a paragraph may have at most {} KiB", passage.at.str(),
                                       kLongestPassageBytes >> 10));
    }
  }
  if (request_.key != nullptr) service_.keys_.count_characters(*request_.key, characters);
  return translator.translate(documents);
}

Json notices_as_json(const Notices& notices) {
  Json list = Json::array();
  for (const Notice& notice : notices)
    list.push_back(
        {{"line", notice.line}, {"kind", name_of(notice.kind)}, {"message", notice.message}});
  return list;
}

}  // namespace onmt
