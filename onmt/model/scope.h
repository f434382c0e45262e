#pragma once

#include <string>

#include "onmt/base/random.h"
#include "onmt/model/options.h"
#include "onmt/model/parameters.h"

namespace onmt {

// A place in the model, such as "decoder.layers.2.cross_attention", while it is being built.
struct Scope {
  Parameters& parameters;
  const Architecture& model;
  std::string name;
  bool trainable = true;
  const LoraOptions* lora = nullptr;  // Null where no adapter is wanted.

  Scope operator/(const std::string& child) const {
    return {parameters, model, name + "." + child, trainable, lora};
  }

  Parameter& declare(const std::string& leaf, std::vector<std::int64_t> shape,
                     Parameter::Kind kind = Parameter::Kind::matrix) const {
    return parameters.declare({name + "." + leaf, std::move(shape), kind, trainable});
  }

  // Tells this place's dropout masks from all others.
  std::uint32_t dropout_id() const {
    return static_cast<std::uint32_t>(derive_key_from_text(0, name));
  }
};

}  // namespace onmt
