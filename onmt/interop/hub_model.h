#pragma once

#include <string>

namespace onmt {

enum class HubFiles { without_weights, all };

// The folder of a model that is named as on the hub. What we read of it, and no more, is downloaded
// the first time. Throws InputError, before any weights come, for a model that we cannot run.
std::string hub_folder(const std::string& name, HubFiles wanted = HubFiles::all);

}  // namespace onmt
