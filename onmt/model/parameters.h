#pragma once

#include <deque>
#include <functional>
#include <string>

#include "onmt/ops/backend.h"

namespace onmt {

using at::Tensor;

struct Parameter {
  enum class Kind { matrix, gain, bias };

  std::string name;
  std::vector<std::int64_t> shape;
  Kind kind = Kind::matrix;
  bool trainable = true;
  // Rows of each matrix that was fused into this one, such as queries, keys and values.
  std::vector<std::int64_t> fused_rows;
  bool multiplied = false;  // How the model reads it; a tied table is read in both ways.
  bool indexed = false;

  Tensor master;            // fp32; training only.
  Tensor value;             // In the working precision. In fp32 it is the master itself.
  ops::Matrix matrix;       // The value as a linear layer reads it.
  Tensor gradient;          // fp32; undefined when frozen.
  std::int64_t offset = 0;  // In the flat buffers, where a frozen one takes no room.

  std::int64_t size() const;

  // This parameter's part of a buffer that is laid out like the flat ones.
  Tensor part_of(const Tensor& flat) const { return flat.narrow(0, offset, size()).view(shape); }
};

struct Initialisation {
  double param_init = 0.1;
  bool param_init_glorot = false;
};

// Owns a model's weights. Layers declare theirs, and memory comes afterwards, for one of two uses.
class Parameters {
 public:
  // Copies the named parameter's stored value into a tensor of its shape.
  using Reader = std::function<void(const Parameter&, const Tensor&)>;

  // Flat buffers are a multiple of this long.
  static constexpr std::int64_t kFlatMultiple = 1024;

  Parameter& declare(Parameter parameter) { return all_.emplace_back(std::move(parameter)); }
  const std::deque<Parameter>& all() const { return all_; }
  std::int64_t count(bool trainable_only) const;

  // Trainable weights and their gradients each lie in one flat buffer, so that the optimiser, the
  // clipping and the all-reduce are one call each.
  void allocate_for_training(const ops::Backend& backend);
  void allocate_gradients();
  const Tensor& flat_master() const { return master_; }
  const Tensor& flat_gradient() const { return gradient_; }

  // Sets each master weight, and then its working copy.
  void fill(const Reader& read);

  // Brings the 16-bit working copy up to date with the master weights.
  void refresh();

  // No master weights, and matrices in the form that the kernels read fastest.
  void load_for_inference(const ops::Backend& backend, bool int8, const Reader& read);

 private:
  std::deque<Parameter> all_;
  Tensor master_;
  Tensor working_;
  Tensor gradient_;
};

// Draws initial values on the host, so that a seed gives the same model on every device.
Parameters::Reader random_weights(const Initialisation& initialisation, std::uint64_t seed);

}  // namespace onmt
