#pragma once

#include "onmt/formats/opennmt_checkpoint.h"
#include "onmt/formats/torch_file.h"

namespace onmt {

// Reads the file's `optim` entry, given the checkpoint's options and tensors.
std::optional<OpenNmtOptimizer> read_opennmt_optimizer(const TorchFile& file,
                                                       const OpenNmtCheckpoint& checkpoint);

}  // namespace onmt
