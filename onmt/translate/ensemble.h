#pragma once

#include "onmt/model/transformer.h"

namespace onmt {

// One or more models with the same vocabularies, on one device.
struct Ensemble {
  ops::Backend backend;
  std::vector<const Transformer*> models;

  std::int64_t cache_bytes_per_row() const {
    std::int64_t bytes = 0;
    for (const Transformer* model : models) bytes += model->cache_bytes_per_row(backend);
    return bytes;
  }
};

}  // namespace onmt
