// OpenNMT-py's protocol. Its clients expect an error as a reply of status 200.

#include "onmt/serve/routes.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

// What an id stands for. A clone shares its model's weights, and has search options of its own.
struct Handle {
  ServedModel* model;
  OptionValues changes;
  Json changes_as_given = Json::object();
};

// In Pharaoh's form.
void add_alignment(const std::vector<WordLink>& word_links, Json& result) {
  Tokens links;
  Tokens scores;
  for (const auto& [source, target, share] : word_links) {
    links.push_back(fmt::format("{}-{}", source, target));
    scores.push_back(fmt::format("{:.5f}", share));
  }
  result["align"] = {join(links)};
  result["align_score"] = {join(scores)};
}

// Its clients count on the white space around a text coming back.
std::string with_spaces_of(std::string_view source, std::string_view translation) {
  const TextRange words = trimmed(source, {0, source.size()});
  if (words.empty()) return std::string(source);
  return fmt::format("{}{}{}", source.substr(0, words.begin), trimmed(translation),
                     source.substr(words.end));
}

class OpenNmtProtocol {
 public:
  explicit OpenNmtProtocol(Service& service) : service_(service) {
    for (const auto& model : service.models()) handles_[model->entry().id] = {model.get()};
  }

  Json list_models(const HttpRequest& /*request*/) {
    const std::scoped_lock lock(mutex_);
    Json list = Json::array();
    for (const auto& [id, handle] : handles_) {
      Json& entry = list.emplace_back(handle.model->entry().description);
      entry["model_id"] = id;
      entry["loaded"] = handle.model->is_loaded();
      entry["opt"].update(handle.changes_as_given);
    }
    return list;
  }

  // The reply's outer index is the rank, and the inner one the input.
  Json translate(const HttpRequest& request) {
    const Json items = parse_json(request.body);
    const auto has_source = [](const Json& item) {
      return item.is_object() && item.contains("src");
    };
    if (!items.is_array() || items.empty() || !std::ranges::all_of(items, has_source))
      throw InputError(R"(expected a list such as [{"id": 0, "src": "text"}])");
    if (items.size() > kMostTextsInRequest)
      throw HttpError(413, fmt::format("a request may have at most {} texts", kMostTextsInRequest));
    const RequestParameters first(items.front());
    Handle handle = handle_of(first.count("id"));
    const Sided<std::string> pair{language_tag(first.text("src_lang")),
                                  language_tag(first.text("tgt_lang"))};
    if (pair != Sided<std::string>()) {
      const std::optional<OptionValues> languages = handle.model->offer().options_for(pair);
      if (!languages) throw InputError("this model is not offered for that src_lang and tgt_lang");
      handle.changes.insert(languages->begin(), languages->end());
    } else if (handle.model->offer().needs_a_pair()) {
      throw InputError(
          "this model needs src_lang and tgt_lang, in the request or among its options");
    }
    Service::Turn turn(service_, *handle.model, request);
    CallOptions call = turn.model().options_for(handle.changes);
    call.document.verbatim |= handle.model->entry().replaces_unknown;
    name_languages(handle.model->entry().languages, call);

    Sided<Tokens> texts;
    for (const Json& item : items) {
      const RequestParameters own(item);
      texts.src.push_back(own.text("src"));
      if (handle.model->entry().ref_is_prefix) texts.tgt.push_back(own.text("ref"));
    }
    for (std::string& prefix : texts.tgt) {
      if (is_blank(prefix)) prefix.clear();
    }
    const std::vector<Ranked> results = turn.translate(texts.src, call, first, texts.tgt);
    Json ranks = Json::array();
    for (int rank = 0; rank < call.search.n_best; ++rank)
      ranks.push_back(results_of_rank(texts.src, results, rank, call, turn.sentences(call)));
    return ranks;
  }

  Json clone(const HttpRequest& request) {
    constexpr std::size_t kMostIds = 1000;
    Handle handle = handle_of(id_in_path(request));
    const RequestParameters body(request.body.empty() ? Json::object() : parse_json(request.body));
    SearchOptions search;
    OptionSet allowed;
    search.describe(allowed);
    if (!body["opt"].is_null() && !body["opt"].is_object())
      throw InputError("opt must be an object");
    for (const auto& [name, value] : body["opt"].items()) {
      if (allowed.find(name) == nullptr)
        throw InputError("a clone shares its model's weights, so only search options can differ");
      handle.changes[name] = value.dump();
      handle.changes_as_given[name] = value;
    }
    const auto start = std::chrono::steady_clock::now();
    Service::Turn(service_, *handle.model, request).model().options_for(handle.changes);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;

    const std::scoped_lock lock(mutex_);
    if (handles_.size() >= kMostIds) throw InputError("there are too many clones");
    int id = 0;
    while (handles_.contains(id)) ++id;
    handles_[id] = std::move(handle);
    return {{"status", "ok"}, {"model_id", id}, {"load_time", time.count()}};
  }

  Json unload(const HttpRequest& request) {
    handle_of(id_in_path(request)).model->unload();
    return done(request);
  }

  // Weights are read from a mapped file, which is as quick as from a copy on the host.
  Json leave_gpu(const HttpRequest& request) {
    ServedModel& model = *handle_of(id_in_path(request)).model;
    if (model.entry().is_on_gpu) model.unload();
    return done(request);
  }

  Json load(const HttpRequest& request) {
    const Service::Turn turn(service_, *handle_of(id_in_path(request)).model, request);
    return done(request);
  }

 private:
  static int id_in_path(const HttpRequest& request) {
    return RequestParameters(Json{{"id", request.fields.lower_bound("id")->second}}).count("id");
  }

  static Json done(const HttpRequest& request) {
    return {{"status", "ok"}, {"model_id", id_in_path(request)}};
  }

  Handle handle_of(int id) {
    const std::scoped_lock lock(mutex_);
    const auto found = handles_.find(id);
    if (found == handles_.end()) throw InputError(fmt::format("No such model '{}'", id));
    return found->second;
  }

  // A model that is not told its languages still needs them for its glossary and its alphabet.
  static void name_languages(const Sided<std::string>& languages, CallOptions& call) {
    for (const Side side : kSides) {
      if (!languages[side].empty()) call.transform.sides[side].language = languages[side];
    }
  }

  static Json results_of_rank(const Tokens& sources, const std::vector<Ranked>& results,
                              std::size_t rank, const CallOptions& call, SentenceModel& model) {
    Json list = Json::array();
    std::vector<Sided<std::string_view>> pairs;
    for (std::size_t index = 0; index < sources.size(); ++index) {
      const ScoredText& result = results[index][std::min(rank, results[index].size() - 1)];
      list.push_back({{"src", sources[index]},
                      {"tgt", with_spaces_of(sources[index], result.text)},
                      {"n_best", call.search.n_best},
                      {"pred_score", result.score},
                      {"notices", notices_as_json(result.notices)}});
      if (result.is_cut()) list.back()["cut"] = true;
      if (call.report_align) pairs.push_back({sources[index], result.text});
    }
    if (pairs.empty()) return list;
    auto result = list.begin();
    for (const std::vector<WordLink>& links : link_words(pairs, model))
      add_alignment(links, *result++);
    return list;
  }

  Service& service_;
  std::mutex mutex_;  // Guards the next one.
  std::map<int, Handle> handles_;
};

}  // namespace

std::vector<Route> opennmt_routes(Service& service, const std::string& url_root) {
  const auto protocol = std::make_shared<OpenNmtProtocol>(service);
  const auto route = [&](Route::Method method, const char* path, auto answer) {
    return Route{method, url_root + path, [=](const HttpRequest& request) {
                   try {
                     return json_reply(std::invoke(answer, protocol, request));
                   } catch (const InputError& error) {
                     return error_reply(200, error.what());
                   }
                 }};
  };
  using enum Route::Method;
  return {route(get, "/models", &OpenNmtProtocol::list_models),
          route(post, "/translate", &OpenNmtProtocol::translate),
          route(post, "/clone_model/:id", &OpenNmtProtocol::clone),
          route(get, "/unload_model/:id", &OpenNmtProtocol::unload),
          route(get, "/to_cpu/:id", &OpenNmtProtocol::leave_gpu),
          route(get, "/to_gpu/:id", &OpenNmtProtocol::load)};
}

}  // namespace onmt
