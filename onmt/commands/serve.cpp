#include <malloc.h>

#include "onmt/base/atomic_file.h"
#include "onmt/base/log.h"
#include "onmt/base/signals.h"
#include "onmt/base/units.h"
#include "onmt/commands/config.h"
#include "onmt/commands/process.h"
#include "onmt/commands/serve/model_entries.h"
#include "onmt/serve/guard.h"
#include "onmt/serve/routes.h"

namespace onmt {
namespace {

// All the models of a device must fit at once. Those without a memory_limit of their own share what
// the others leave of the server's.
void share_out_memory(std::vector<ModelEntry>& entries, const DeviceOptions& server) {
  std::map<std::string, std::vector<ModelEntry*>> by_device;
  for (ModelEntry& entry : entries) {
    const TranslatorConfig config(entry.paths, entry.options, entry.at);
    const at::Device device = config.engine.wanted_device();
    take_device(device, config.engine.dtype(), config.engine.device);
    entry.is_on_gpu = !device.is_cpu();
    entry.memory = config.engine.device.memory_limit.value_or(ByteSize{0}).bytes;
    by_device[device.str()].push_back(&entry);
  }
  for (const auto& [device, own] : by_device) {
    const std::int64_t budget = cap_memory(at::Device(device), server);
    std::int64_t left = budget;
    for (const ModelEntry* entry : own) left -= entry->memory;
    const auto sharing = std::ranges::count(own, 0, &ModelEntry::memory);
    if (left < 0) {
      throw InputError(fmt::format(
          "the models' own memory limits add up to more than the {} that the server has on {}",
          format_bytes(budget), device));
    }
    for (ModelEntry* entry : own) {
      if (entry->memory == 0) entry->memory = left / sharing;
    }
  }
}

std::string glossary_folder_of(const ServerConfig& config) {
  if (!config.glossary_folder.empty()) return config.glossary_folder;
  const char* state = std::getenv("XDG_STATE_HOME");
  const char* home = std::getenv("HOME");
  return (state != nullptr && *state != 0
              ? state
              : fmt::format("{}/.local/state", home != nullptr ? home : ".")) +
         "/onmt/glossaries";
}

std::vector<Route> all_routes(Service& service, const LanguagePairs& pairs,
                              const ServerConfig& config, bool needs_key) {
  std::vector<Route> routes;
  for (const auto& some :
       {own_routes(service, config.url_root), opennmt_routes(service, config.url_root),
        libretranslate_routes(service, pairs, needs_key, config.max_request_size.bytes),
        deepl_routes(service, pairs, glossary_folder_of(config))})
    routes.insert(routes.end(), some.begin(), some.end());
  return routes;
}

std::atomic<bool> was_hung_up = false;

// A file that has been emptied or removed revokes its keys too, and a malformed line its own.
std::vector<ApiKey> keys_read_again(const ServerConfig& config) {
  std::vector<ApiKey> keys;
  try {
    Problems problems;
    keys = config.api_keys(problems);
    problems.throw_errors();
  } catch (const InputError& error) {
    log::write(log::Level::error, error.what());
  }
  log::info("API keys read again: {} are valid", keys.size());
  return keys;
}

bool is_loopback(const std::string& ip) {
  return ip == "localhost" || ip == "::1" || Regex(R"(^127(?:\.\d+){3}$)").occurs_in(ip);
}

// OpenNMT-py's -m names its conf.json, which has a default place.
void find_model_config(ServerConfig& config) {
  constexpr const char* kDefault = "available_models/conf.json";
  std::vector<std::string>& models = config.engine.models;
  if (!config.model_config.empty() || !config.models.IsNull()) return;
  if (models.empty() && std::filesystem::exists(kDefault)) config.model_config = kDefault;
  if (models.size() == 1 && models.front().ends_with(".json"))
    config.model_config = std::exchange(models, {}).front();
}

}  // namespace

void serve_command(Arguments arguments) {
  ServerConfig config;
  LoadedConfig loaded = load_own_config(
      "onmt_server",
      "Serves models over HTTP, in DeepL's, LibreTranslate's and OpenNMT-py's protocols.",
      config.options, arguments);
  if (loaded.reply) return write_file("-", *loaded.reply);
  find_model_config(config);
  config.check(loaded.problems);
  loaded.problems.throw_errors();
  std::vector<ModelEntry> entries = model_entries(config, loaded.problems);
  Tokens inputs{loaded.path, config.model_config, config.api_key_file, config.langid_model,
                config.document.glossary};
  for (const ModelEntry& entry : entries)
    inputs.insert(inputs.end(), entry.paths.begin(), entry.paths.end());
  open_log(config.log_file, inputs_of(config.engine.transform, inputs));
  const std::vector<ApiKey> keys = config.api_keys(loaded.problems);
  loaded.problems.report();
  if (keys.empty() && !is_loopback(config.ip))
    log::warning("Anyone who can reach {} can use this server; see -api_key_file", config.ip);

  // Each of the many threads would otherwise get a heap of its own, and keep what it once needed.
  mallopt(M_ARENA_MAX, config.engine.device.thread_count() + 1);
  share_out_memory(entries, config.engine.device);
  Service service(std::move(entries), config.max_requests, config.max_request_size.bytes);
  const LanguagePairs pairs(service, config.langid_model);
  config.allowed_hosts.push_back(config.ip);
  const Guard guard(service,
                    {!keys.empty(), config.allowed_origins, config.allowed_hosts, config.debug});
  service.keys().replace(keys);
  // The spare connections answer health checks and tell others that the server is busy.
  constexpr int kSpareConnections = 64;
  HttpServer server(guard.guarded(all_routes(service, pairs, config, !keys.empty())),
                    {static_cast<std::size_t>(config.max_request_size.bytes),
                     config.max_requests + kSpareConnections, config.request_timeout});

  const GracefulScope graceful;
  std::signal(SIGHUP, [](int) { was_hung_up = true; });
  const int port = server.start(config.ip, config.port);
  const bool is_ipv6 = config.ip.find(':') != std::string::npos;
  log::info("Listening on http://{}:{}", is_ipv6 ? "[" + config.ip + "]" : config.ip, port);
  while (graceful.stop_signal() == 0) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    for (const auto& model : service.models()) model->unload_if_idle();
    if (was_hung_up.exchange(false)) service.keys().replace(keys_read_again(config));
  }
  log::info("Finishing the requests that were accepted");
  server.finish();
}

}  // namespace onmt
