#pragma once

#include "onmt/options/option_set.h"
#include "onmt/text/text_model.h"

namespace onmt {

// What a checkpoint holds besides its tensors, before it is interpreted.
struct StoredRun {
  OptionValues options;
  TextModel::Blobs text;
  std::string state;  // JSON; empty in a model that cannot be resumed.
};

// Brings what a checkpoint of this format version holds up to date. No other code knows of earlier
// releases.
void migrate(int version, StoredRun& run);

}  // namespace onmt
