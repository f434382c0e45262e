#pragma once

#include "onmt/options/mapping.h"
#include "onmt/serve/api_keys.h"
#include "onmt/translate/call_options.h"

namespace onmt {

// Everything that onmt_server is told. `options` points into the other fields.
struct ServerConfig {
  ServerConfig();
  ServerConfig(const ServerConfig&) = delete;
  ServerConfig& operator=(const ServerConfig&) = delete;

  void check(Problems& problems) const;

  // Those of the file and of the environment. A malformed line is a problem, and gives no key.
  std::vector<ApiKey> api_keys(Problems& problems) const;

  YAML::Node models;  // A list of mappings, or null.
  std::string model_config;
  std::string langid_model;
  std::string ip = "127.0.0.1";
  int port = 5000;
  std::string url_root = "/translator";
  std::string api_key_file;
  std::string glossary_folder;
  std::vector<std::string> allowed_origins;
  std::vector<std::string> allowed_hosts;
  int max_requests = 128;
  ByteSize max_request_size{8 << 20};
  int request_timeout = 30;
  bool debug = false;
  std::string log_file;

  // For the -model, or as defaults for the others.
  EngineOptions engine;
  SearchOptions search;
  DocumentOptions document;

  OptionSet options;
};

}  // namespace onmt
