#pragma once

#include "onmt/commands/serve/server_config.h"
#include "onmt/serve/served_model.h"

namespace onmt {

// The config's one -model, its models, or those of its conf.json. Their memory is left unset.
std::vector<ModelEntry> model_entries(const ServerConfig& config, Problems& problems);

}  // namespace onmt
