#include "onmt/commands/serve/server_config.h"

#include <cstdlib>

#include "onmt/base/line_reader.h"
#include "onmt/document/document.h"
#include "onmt/options/yaml.h"

namespace onmt {

ServerConfig::ServerConfig() {
  OptionSet& option = options;
  option.section("Server");
  option.custom(
      "models",
      [this](const YAML::Node& list, const Location& at, Problems&) {
        if (!list.IsSequence() || list.size() == 0 ||
            !std::all_of(list.begin(), list.end(),
                         [](const YAML::Node& each) { return each.IsMap(); }))
          throw InputError(at,
                           "models is a list of mappings, each with a model; for an ensemble, give "
                           "-model several files");
        models.reset(list);
      },
      [this] { return models; },
      "The models to serve, each with its model, name, id, load, timeout and any options of its "
      "own.");
  option("model_config", model_config, "OpenNMT-py's conf.json, which lists the models to serve.");
  option("langid_model", langid_model,
         "A fastText model, such as lid.176.ftz, for auto and /detect.");
  option("ip", ip, "The address to listen on.");
  option("port", port, within(0, 65535), "The port to listen on; 0 picks a free one.");
  option("url_root", url_root, "What the paths of OpenNMT-py's routes start with.").verbatim();
  option("api_key_file", api_key_file,
         "A file of API keys, one a line, each perhaps with a name and limits. The variable "
         "ONMT_API_KEYS may hold more, between spaces.");
  option("glossary_folder", glossary_folder,
         "Where the glossaries of DeepL's clients are kept; by default onmt/glossaries in "
         "$XDG_STATE_HOME or ~/.local/state.");
  option("allowed_origins", allowed_origins,
         "Other sites whose pages may use the server, as in https://example.org; * is any.")
      .verbatim();
  option("allowed_hosts", allowed_hosts,
         "Names by which the server may be called, besides localhost and addresses; * is any.")
      .verbatim();
  option("max_requests", max_requests, within(1, 4096),
         "Requests that are translated or waiting at once; further ones get status 429.");
  option("max_request_size", max_request_size, within(1024, kMaxDocumentBytes),
         "The largest body of a request, uploads included.");
  option("request_timeout", request_timeout, at_least(1),
         "Seconds that a client may take to send its request.");
  option("debug", debug, "Log each request's route, status and time.").incidental();
  option("log_file", log_file, "Also append the log to this file.").incidental();
  engine.describe(option);
  search.describe(option);
  option.section("Documents");
  document.describe_treatment(option);
}

void ServerConfig::check(Problems& problems) const {
  if (std::ranges::count(std::array{engine.models.empty(), models.IsNull(), model_config.empty()},
                         false) != 1)
    problems.error(
        {},
        "give either -model, a -config with models, or -model_config with OpenNMT-py's conf.json");
  if (options.given("api_key_file") && api_key_file.empty())
    problems.error(options.where("api_key_file"),
                   "api_key_file is empty; remove it for a server without keys");
  for (const std::string& origin : allowed_origins) {
    if (Regex(R"(^(?:\*|null|[\w+.-]+://[^/*]+/?)$)").occurs_in(origin)) continue;
    problems.error(
        options.where("allowed_origins"),
        fmt::format("'{}' is no origin; write it as in https://example.org", excerpt(origin)));
  }
  if (!Regex(R"(^(?:/[A-Za-z0-9_-]+)+$)").occurs_in(url_root)) {
    problems.error(
        options.where("url_root"),
        "url_root must be a path such as /translator, since /translate is LibreTranslate's");
  }
}

std::vector<ApiKey> ServerConfig::api_keys(Problems& problems) const {
  constexpr std::size_t kMostBytes = 1 << 20;
  const char* variable = std::getenv("ONMT_API_KEYS");
  std::vector<ApiKey> keys;
  for (std::string& secret : split_words(variable != nullptr ? variable : ""))
    keys.push_back({std::move(secret)});
  if (api_key_file.empty() && variable != nullptr && keys.empty())
    throw InputError("ONMT_API_KEYS holds no key; unset it for a server without keys");
  if (api_key_file.empty()) return keys;
  const std::size_t before = keys.size();
  std::int64_t number = 0;
  for (std::string& line : split_fields(read_text_file(api_key_file, kMostBytes), '\n')) {
    static const Regex kComment(R"((?:^|\s)#.*)");
    kComment.replace_all(line, "");
    ++number;
    try {
      if (!is_blank(line)) keys.push_back(ApiKey::parse(line));
    } catch (const InputError& error) {
      problems.error({api_key_file, number}, error.what());
    }
  }
  if (keys.size() == before) problems.error({api_key_file}, "it holds no API key");
  return keys;
}

}  // namespace onmt
