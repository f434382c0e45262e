#pragma once

#include "onmt/checkpoint/saved_model.h"

namespace onmt {

// What OpenNMT-py 3.5.1 lacks of this architecture, as "key: value", or needs of these
// vocabularies.
Tokens opennmt_obstacles(const ModelOptions& options);
Tokens opennmt_obstacles(const Sided<Vocabulary>& vocabularies);

// Writes a .pt for OpenNMT-py 3.5.1, with adapters merged. It has the step that was reached, but
// not the optimiser's moments. Throws InputError if there is an obstacle. `with_text` adds the
// subword models and transforms where only we look, so that we can still give it raw text.
void export_opennmt(const SavedModel& saved, const std::string& path, at::ScalarType dtype,
                    bool with_text = false);

// About the size of that file in fp32.
std::int64_t opennmt_bytes(const Transformer& model);

// Writes it from one of our checkpoints, which the .pt then stands for wherever the two lie
// together.
void write_opennmt_twin(const std::string& checkpoint, const std::string& path);

}  // namespace onmt
