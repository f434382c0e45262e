#include "onmt/data/cells.h"
#include "onmt/options/yaml.h"
#include "onmt/serve/glossary_store.h"
#include "onmt/serve/pair_translation.h"
#include "onmt/serve/request_glossary.h"
#include "onmt/serve/routes.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

// Version 2 of DeepL's protocol, for text and glossaries.
namespace onmt {
namespace {

// Its sources and glossaries have no regions or scripts.
std::string bare_code(const std::string& code) {
  return lower_cased(code.substr(0, code.find('-')));
}

// A form has its switches as texts, and JSON as either.
std::string word_of(const RequestParameters& parameters, const char* name) {
  const Json& value = parameters[name];
  if (value.is_boolean()) return value.get<bool>() ? "1" : "0";
  return value.is_number() ? value.dump() : parameters.text(name);
}

Tokens tags_of(const RequestParameters& parameters, const char* name) {
  std::string all = join(parameters.texts(name));
  std::ranges::replace(all, ',', ' ');
  return split_words(all);
}

// As lines with a tab. A CSV row may name its languages after its terms.
std::string entries_as_tsv(const RequestParameters& parameters) {
  const std::string format = parameters.required_text("entries_format");
  if (format != "tsv" && format != "csv") throw HttpError(400, "entries_format must be tsv or csv");
  Tokens rows;
  for (const std::string& line : split_fields(parameters.required_text("entries"), '\n')) {
    if (is_blank(line)) continue;
    std::vector<std::string_view> cells;
    const bool is_quoted = format == "csv" &&
                           split_cells(trimmed(line), true, cells, ',') == RowEnd::complete &&
                           cells.size() >= 2;
    rows.push_back(is_quoted ? unquoted(cells[0]) + '\t' + unquoted(cells[1])
                             : std::string(trimmed(line)));
  }
  return join(rows, "\n");
}

class DeeplProtocol {
 public:
  DeeplProtocol(Service& service, const LanguagePairs& pairs, const std::string& glossary_folder)
      : service_(service), pairs_(pairs), glossaries_(glossary_folder) {}

  HttpReply translate(const HttpRequest& request) {
    const RequestParameters parameters(request);
    const std::string handling = parameters.text("tag_handling");
    const std::string formality = parameters.text("formality");
    if (!handling.empty() && handling != "xml" && handling != "html")
      throw HttpError(400, "tag_handling must be xml or html");
    if (formality == "more" || formality == "less")
      throw HttpError(400, "formality is not supported for the given target_lang");
    PairRequest wanted{.texts = parameters["text"].is_string() ? Tokens{parameters.text("text")}
                                                               : parameters.texts("text"),
                       .target = pairs_.code_for(parameters.required_text("target_lang"))};
    if (wanted.texts.empty()) throw HttpError(400, "Invalid request: missing text parameter");
    if (wanted.texts.size() > kMostTextsInRequest)
      throw HttpError(413, fmt::format("a request may have at most {} texts", kMostTextsInRequest));
    if (parameters.has("source_lang")) {
      wanted.sources.assign(wanted.texts.size(), pairs_.code_for(parameters.text("source_lang")));
    } else {
      for (const auto& found : pairs_.detect_each(
               handling.empty() ? wanted.texts : without_tags(wanted.texts), wanted.target))
        wanted.sources.push_back(found.language);
    }
    const std::string splitting = word_of(parameters, "split_sentences");
    wanted.set_format = [&](DocumentOptions& options) {
      if (splitting == "0") options.split_sentences = false;
      if (handling == "html") options.src_format = "html";
      options.inline_tags = handling == "xml";
      options.tag_roles = {tags_of(parameters, "ignore_tags"),
                           tags_of(parameters, "splitting_tags"),
                           tags_of(parameters, "non_splitting_tags"),
                           word_of(parameters, "outline_detection") != "0"};
    };

    Json translations = Json::array();
    for (std::size_t index = 0; index < wanted.texts.size(); ++index) {
      translations.push_back(
          {{"detected_source_language", upper_cased(bare_code(wanted.sources[index]))},
           {"billed_characters", split_characters(wanted.texts[index]).size()}});
      static const Regex kBreakInSentence(R"((?<=[^\s.!?>])[ \t]*\R[ \t]*(?=[^\s<]))");
      if (splitting == "nonewlines" || splitting == "0")
        kBreakInSentence.replace_all(wanted.texts[index], " ");
    }
    const RequestParameters terms = glossary_for(request, parameters, wanted);
    try {
      std::size_t index = 0;
      for (const Ranked& ranks :
           translate_pairs(service_, pairs_, request, terms, std::move(wanted)))
        translations[index++].update(
            {{"text", ranks.front().text}, {"notices", notices_as_json(ranks.front().notices)}});
    } catch (const QuotaSpent& error) {
      return error_reply(456, error.what());
    }
    return json_reply({{"translations", translations}});
  }

  // Its clients refuse plain EN and PT as targets.
  HttpReply languages(const HttpRequest& request) {
    const bool are_targets = RequestParameters(request).text("type") == "target";
    std::set<std::string> codes;
    for (const auto& [source, targets] : pairs_.targets()) {
      if (!are_targets && !targets.empty()) codes.insert(bare_code(source));
      if (are_targets) codes.insert(targets.begin(), targets.end());
    }
    if (are_targets && codes.erase("en") > 0) codes.insert({"en-GB", "en-US"});
    if (are_targets && codes.erase("pt") > 0) codes.insert({"pt-BR", "pt-PT"});
    Json list = Json::array();
    for (const std::string& code : codes) {
      Json& entry =
          list.emplace_back(Json{{"language", upper_cased(code)}, {"name", language_name(code)}});
      if (are_targets) entry["supports_formality"] = false;
    }
    return json_reply(list);
  }

  // Tools ask for this to try a key.
  HttpReply usage(const HttpRequest& request) {
    constexpr std::int64_t kNoLimit = 1'000'000'000'000;
    const ApiKey key = request.key != nullptr ? *request.key : ApiKey();
    return json_reply({{"character_count", service_.keys().characters_today(key)},
                       {"character_limit", key.characters_per_day.value_or(kNoLimit)}});
  }

  HttpReply glossary_pairs(const HttpRequest& /*request*/) {
    std::set<Json> all;
    for (const auto& [source, targets] : pairs_.targets()) {
      for (const std::string& target : targets)
        all.insert(Json{{"source_lang", bare_code(source)}, {"target_lang", bare_code(target)}});
    }
    return json_reply({{"supported_languages", all}});
  }

  HttpReply create_glossary(const HttpRequest& request) {
    constexpr std::size_t kLongestName = 1024;
    const RequestParameters parameters(request);
    const std::string name = parameters.required_text("name");
    if (name.size() > kLongestName)
      throw HttpError(400,
                      fmt::format("a glossary's name may have at most {} bytes", kLongestName));
    const std::string entries = entries_as_tsv(parameters);
    const RequestParameters terms(Json{{"glossary", entries}});
    if (glossary_bytes(terms) == 0 || glossary_of(terms)->empty())
      throw HttpError(400, "a glossary needs entries");
    HttpReply reply = json_reply(glossaries_.add(
        owner_of(request),
        {{"name", name},
         {"ready", true},
         {"source_lang", bare_code(pairs_.code_for(parameters.required_text("source_lang")))},
         {"target_lang", bare_code(pairs_.code_for(parameters.required_text("target_lang")))},
         {"entry_count", std::ranges::count(entries, '\n') + 1},
         {"entries", entries}}));
    reply.status = 201;
    return reply;
  }

  HttpReply list_glossaries(const HttpRequest& request) {
    return json_reply({{"glossaries", glossaries_.list(owner_of(request))}});
  }

  HttpReply get_glossary(const HttpRequest& request) {
    Json glossary = glossaries_.get(owner_of(request), id_of(request));
    glossary.erase("entries");
    return json_reply(glossary);
  }

  HttpReply get_entries(const HttpRequest& request) {
    return {glossaries_.get(owner_of(request), id_of(request))["entries"],
            "text/tab-separated-values; charset=utf-8"};
  }

  HttpReply delete_glossary(const HttpRequest& request) {
    glossaries_.remove(owner_of(request), id_of(request));
    return {.status = 204};
  }

 private:
  static std::string owner_of(const HttpRequest& request) {
    return request.key != nullptr ? request.key->name : "";
  }
  static std::string id_of(const HttpRequest& request) {
    return request.fields.lower_bound("id")->second;
  }

  RequestParameters glossary_for(const HttpRequest& request, const RequestParameters& parameters,
                                 const PairRequest& wanted) const {
    if (!parameters.has("glossary_id")) return RequestParameters(Json::object());
    const Json glossary = glossaries_.get(owner_of(request), parameters.text("glossary_id"));
    const auto is_its_source = [&](const std::string& source) {
      return glossary.at("source_lang") == bare_code(source);
    };
    if (!std::ranges::all_of(wanted.sources, is_its_source) ||
        glossary.at("target_lang") != bare_code(wanted.target))
      throw HttpError(400, "the glossary is for other languages than the request");
    return RequestParameters(Json{{"glossary", glossary.at("entries")}});
  }

  Service& service_;
  const LanguagePairs& pairs_;
  GlossaryStore glossaries_;
};

}  // namespace

std::vector<Route> deepl_routes(Service& service, const LanguagePairs& pairs,
                                const std::string& glossary_folder) {
  const auto protocol = std::make_shared<DeeplProtocol>(service, pairs, glossary_folder);
  const auto route = [&](Route::Method method, const char* path, auto answer) {
    return Route{method, path, std::bind_front(answer, protocol), Route::Access::with_key,
                 "message"};
  };
  using enum Route::Method;
  return {route(post, "/v2/translate", &DeeplProtocol::translate),
          route(get, "/v2/translate", &DeeplProtocol::translate),
          route(get, "/v2/languages", &DeeplProtocol::languages),
          route(post, "/v2/languages", &DeeplProtocol::languages),
          route(get, "/v2/usage", &DeeplProtocol::usage),
          route(post, "/v2/usage", &DeeplProtocol::usage),
          route(get, "/v2/glossary-language-pairs", &DeeplProtocol::glossary_pairs),
          route(post, "/v2/glossaries", &DeeplProtocol::create_glossary),
          route(get, "/v2/glossaries", &DeeplProtocol::list_glossaries),
          route(get, "/v2/glossaries/:id", &DeeplProtocol::get_glossary),
          route(get, "/v2/glossaries/:id/entries", &DeeplProtocol::get_entries),
          route(remove, "/v2/glossaries/:id", &DeeplProtocol::delete_glossary)};
}

}  // namespace onmt
