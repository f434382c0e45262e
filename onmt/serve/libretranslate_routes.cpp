// LibreTranslate's protocol. Some clients look for its messages, so those keep their words.

#include <set>

#include "onmt/base/utf8.h"
#include "onmt/document/formats/formats.h"
#include "onmt/options/yaml.h"
#include "onmt/serve/downloads.h"
#include "onmt/serve/language_pairs.h"
#include "onmt/serve/pair_translation.h"
#include "onmt/serve/routes.h"
#include "onmt/text/languages.h"
#include "onmt/text/unicode.h"

namespace onmt {
namespace {

Json language_entry(const std::string& code) {
  return {{"code", code}, {"name", language_name(code)}};
}

Tokens file_extensions() {
  Tokens extensions{".txt"};
  for (const FileFormat& format : file_formats())
    extensions.insert(extensions.end(), format.extensions.begin(), format.extensions.end());
  return extensions;
}

// What would be translated of a file, since its own syntax would pass for English. No memory is
// set aside for this yet, so it reads only small files, and one at a time.
std::string prose_of(const std::string& bytes, const FileFormat& format, const std::string& target,
                     const Tokens& columns) {
  constexpr std::size_t kMostBytes = 1 << 20;
  constexpr std::size_t kMostWork = 96 << 20;
  if (bytes.size() > kMostBytes || work_bytes({bytes}, format.name, 0, 1) > kMostWork) return "";
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  Document file({"file"}, bytes);
  const Protection protection({}, {});
  file.treatment = {.reading = {.languages = {"", target}}, .protection = &protection};
  file.columns = columns;
  format.read(file);
  std::string prose;
  for (const SourcePassage& passage : file.passages()) prose += text_of(passage.fragments) + ' ';
  return prose;
}

// Without the best, and without blanks and repeats.
Tokens alternatives_among(const std::vector<ScoredText>& ranks) {
  Tokens found;
  for (const ScoredText& each : ranks) {
    if (each.text != ranks.front().text && !is_blank(each.text) &&
        std::ranges::count(found, each.text) == 0)
      found.push_back(each.text);
  }
  return found;
}

class LibreTranslateProtocol {
 public:
  LibreTranslateProtocol(Service& service, const LanguagePairs& pairs, bool needs_key,
                         std::size_t body_bytes)
      : service_(service), pairs_(pairs), needs_key_(needs_key), body_bytes_(body_bytes) {}

  HttpReply languages(const HttpRequest& /*request*/) {
    Json list = Json::array();
    for (const auto& [code, targets] : pairs_.targets())
      list.emplace_back(language_entry(code))["targets"] = targets;
    return json_reply(list);
  }

  HttpReply settings(const HttpRequest& /*request*/) {
    const std::string& source = service_.models().front()->offer().sources().front();
    const std::set<std::string>& targets = pairs_.targets().at(source);
    const auto other = std::ranges::find_if(targets, [&](auto& code) { return code != source; });
    return json_reply({{"charLimit", body_bytes_},
                       {"frontendTimeout", 500},
                       {"apiKeys", needs_key_},
                       {"keyRequired", needs_key_},
                       {"suggestions", false},
                       {"filesTranslation", true},
                       {"supportedFilesFormat", file_extensions()},
                       {"language",
                        {{"source", language_entry(source)},
                         {"target", language_entry(other == targets.end() ? source : *other)}}}});
  }

  HttpReply detect(const HttpRequest& request) {
    return json_reply(
        Json::array({as_json(pairs_.detect(RequestParameters(request).required_text("q"), ""))}));
  }

  HttpReply suggest(const HttpRequest& /*request*/) {
    return error_reply(403, "Suggestions are disabled on this server.");
  }

  HttpReply translate(const HttpRequest& request) {
    constexpr int kMostAlternatives = 10;
    const RequestParameters parameters(request);
    Tokens texts = parameters.texts("q");
    if (texts.empty()) throw HttpError(400, "Invalid request: missing q parameter");
    if (texts.size() > kMostTextsInRequest) {
      throw HttpError(413, fmt::format("Invalid request: request ({}) exceeds text limit ({})",
                                       texts.size(), kMostTextsInRequest));
    }
    const std::string format = parameters.text("format");
    const std::string target = pairs_.code_for(parameters.required_text("target"));
    const auto sources = sources_of(
        parameters, target,
        [&] { return format.empty() || format == "text" ? texts : without_tags(texts); },
        texts.size());
    const bool is_plain = format.empty() || format == "text";
    if (!is_plain && (format_named(format) == nullptr || is_archive(format)))
      throw HttpError(400, fmt::format("{} format is not supported", excerpt(format)));
    const int alternatives = std::min(parameters.count("alternatives"), kMostAlternatives);
    const std::vector<Ranked> results =
        run(request, parameters, std::move(texts), sources, target, is_plain ? "lines" : format,
            is_plain ? 1 + alternatives : 1);

    Json reply;
    const auto add = [&](const char* name, const Json& value) {
      parameters["q"].is_array() ? reply[name].push_back(value) : void(reply[name] = value);
    };
    for (std::size_t index = 0; index < results.size(); ++index) {
      const Ranked& ranks = results[index];
      add("translatedText", ranks.front().text);
      if (alternatives > 0) add("alternatives", alternatives_among(ranks));
      if (parameters.text("source") == "auto") add("detectedLanguage", as_json(sources[index]));
      add("notices", notices_as_json(ranks.front().notices));
      if (ranks.front().is_cut()) reply["cut"] = true;
    }
    return json_reply(reply);
  }

  HttpReply translate_file(const HttpRequest& request) {
    static const Regex kHost(R"(^[A-Za-z0-9._:\[\]-]+$)");
    const RequestParameters parameters(request);
    if (!request.file) throw HttpError(400, "Invalid request: missing file parameter");
    if (!kHost.occurs_in(request.header("Host")))
      throw HttpError(400, "Invalid request: bad Host header");
    const std::string name = repair_utf8(request.file->name);
    const std::string given = parameters.text("src_format");
    // An upload has no folder to tell that its XML is Android's, but no other is read.
    const FileFormat* format =
        given.empty() ? format_of_file("values/" + name) : format_named(given);
    if (!given.empty() && format == nullptr)
      throw HttpError(400, fmt::format("{} format is not supported", excerpt(given)));
    if (format != nullptr && (format->name == "csv" || format->name == "tsv") &&
        !parameters.has("columns"))
      throw HttpError(400,
                      "Invalid request: a table needs columns, the headings of those to translate");
    if (format == nullptr && !case_folded(name).ends_with(".txt"))
      throw HttpError(400, "Invalid request: the file must be one of " + join(file_extensions()));
    Document file({"file"}, std::string(request.file->bytes));
    if (format == nullptr) file.decode();
    const Tokens texts{file.text()};
    const std::string target = pairs_.code_for(parameters.required_text("target"));
    const auto prose = [&] {
      return format ? Tokens{prose_of(file.text(), *format, target, parameters.texts("columns"))}
                    : texts;
    };
    ScoredText result = run(request, parameters, texts, sources_of(parameters, target, prose, 1),
                            target, format ? std::string(format->name) : "lines", 1)[0][0];

    const std::string stored = downloads_.add(
        std::string(name).insert(std::min(name.rfind('.'), name.size()), "_" + target),
        std::move(result.text));
    const char* scheme = request.header("X-Forwarded-Proto") == "https" ? "https" : "http";
    Json reply{{"translatedFileUrl",
                fmt::format("{}://{}{}/download_file/{}", scheme, request.header("Host"),
                            forwarded_prefix(request), stored)}};
    reply["notices"] = notices_as_json(result.notices);
    if (result.is_cut()) reply["cut"] = true;
    return json_reply(reply);
  }

  HttpReply download(const HttpRequest& request) {
    return downloads_.get(request.fields.lower_bound("name")->second);
  }

 private:
  static Json as_json(const LanguagePairs::Detection& detection) {
    return {{"confidence", detection.confidence}, {"language", detection.language}};
  }

  // One for each of `count` texts, whose `prose` is needed only for auto.
  std::vector<LanguagePairs::Detection> sources_of(const RequestParameters& parameters,
                                                   const std::string& target,
                                                   const std::function<Tokens()>& prose,
                                                   std::size_t count) const {
    const std::string source = parameters.required_text("source");
    return source == "auto" ? pairs_.detect_each(prose(), target)
                            : std::vector(count, LanguagePairs::Detection{pairs_.code_for(source)});
  }

  std::vector<Ranked> run(const HttpRequest& request, const RequestParameters& parameters,
                          Tokens texts, std::span<const LanguagePairs::Detection> sources,
                          const std::string& target, const std::string& format, int n_best) {
    PairRequest wanted{std::move(texts), {}, target, n_best, [&](DocumentOptions& options) {
                         options.src_format = format;
                         options.columns = parameters.texts("columns");
                       }};
    for (const LanguagePairs::Detection& source : sources)
      wanted.sources.push_back(source.language);
    return translate_pairs(service_, pairs_, request, parameters, std::move(wanted));
  }

  Service& service_;
  const LanguagePairs& pairs_;
  bool needs_key_;
  std::size_t body_bytes_;
  Downloads downloads_;
};

}  // namespace

std::vector<Route> libretranslate_routes(Service& service, const LanguagePairs& pairs,
                                         bool needs_key, std::size_t body_bytes) {
  const auto protocol =
      std::make_shared<LibreTranslateProtocol>(service, pairs, needs_key, body_bytes);
  using enum Route::Access;
  const auto route = [&](Route::Method method, const char* path, auto answer,
                         Route::Access access) {
    return Route{method, path, std::bind_front(answer, protocol), access};
  };
  using enum Route::Method;
  // Its clients send no key for the last three. Nobody can guess a download's name.
  return {route(post, "/translate", &LibreTranslateProtocol::translate, with_key),
          route(post, "/translate_file", &LibreTranslateProtocol::translate_file, with_key),
          route(post, "/detect", &LibreTranslateProtocol::detect, with_key),
          route(post, "/suggest", &LibreTranslateProtocol::suggest, with_key),
          route(get, "/languages", &LibreTranslateProtocol::languages, without_key),
          route(get, "/frontend/settings", &LibreTranslateProtocol::settings, without_key),
          route(get, "/download_file/:name", &LibreTranslateProtocol::download, linked)};
}

}  // namespace onmt
