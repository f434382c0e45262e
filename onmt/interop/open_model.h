#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// A missing X.pt stands for X.safetensors, so that scripts written for OpenNMT-py keep working. So
// does an X.pt that training wrote as its twin, since ours has the tokeniser and the training
// state. A name on the hub stands for its folder in the cache, which is downloaded if need be.
std::string resolve_model_path(const std::string& path);

// The path and its twin, as far as they exist.
std::vector<std::string> files_behind(const std::string& path);

// The files that make up a model, in a fixed order: its own, or several in its folder.
std::vector<std::string> model_files(const std::string& path);

// Reads a model in any format that we know, which is told by its content, or by the name .npz.
// Of `text`, only Marian's models need something: the subword models that are their vocabularies.
SavedModel open_model(const std::string& path, const TransformOptions& text = {});
std::vector<SavedModel> open_models(const std::vector<std::string>& paths,
                                    const TransformOptions& text);

// Only its options and tokeniser, for which LibTorch is not needed.
SavedModel describe_model(const std::string& path);

}  // namespace onmt
