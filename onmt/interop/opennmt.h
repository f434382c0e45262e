#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// An OpenNMT-py checkpoint under our names and options, with its Adam state if it has one.
// Throws InputError, with the reason, for a model that is not ours to run.
SavedModel import_opennmt(const std::string& path);
SavedModel describe_opennmt(const std::string& path);  // Without its tensors.

// The tensors that one of our parameters is made of.
std::vector<std::string> opennmt_names(const Parameter& parameter, const ModelOptions& options);

}  // namespace onmt
