#include "tests/support/cuda_imitations.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

namespace onmt::testing {
namespace {

using at::Tensor;
using Returned = std::vector<c10::IValue>;

Tensor in_fp32(const c10::IValue& x) { return x.toTensor().to(at::kFloat); }
bool is_given(const c10::IValue& x) { return x.isTensor() && x.toTensor().defined(); }

Tensor new_seed() { return at::randint(1 << 30, {}, at::kLong); }

void require_aligned(NamedArguments& arguments) {
  for (const char* name : {"query", "key", "value"}) {
    const Tensor& x = arguments[name].toTensor();
    TORCH_CHECK(x.stride(-1) == 1 && x.size(-1) % 8 == 0, name, " has an odd width");
    TORCH_CHECK(reinterpret_cast<std::uintptr_t>(x.data_ptr()) % 16 == 0, name, " is misaligned");
    for (int axis = 0; axis + 1 < x.dim(); ++axis)
      TORCH_CHECK(x.size(axis) == 1 || x.stride(axis) % 8 == 0);
  }
}

// Operands are [..., heads, positions, width] in fp32.
struct DenseAttention {
  DenseAttention(const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& bias, double rate,
                 const c10::IValue& given_scale, at::Generator& random)
      : scale(given_scale.isNone() ? 1 / std::sqrt(q.size(-1)) : given_scale.toDouble()),
        query(q * scale),
        key(k),
        value(v),
        weights((query.matmul(key.mT()) + bias).softmax(-1)),
        kept(at::empty_like(weights).bernoulli_(1 - rate, random) / (1 - rate)) {}

  Tensor output() const { return (weights * kept).matmul(value); }

  std::array<Tensor, 3> gradients(const Tensor& grad_output, const Tensor& saved_output) const {
    const Tensor along = (grad_output * saved_output).sum(-1, /*keepdim=*/true);
    const Tensor grad_scores = weights * (grad_output.matmul(value.mT()) * kept - along);
    return {grad_scores.matmul(key) * scale, grad_scores.mT().matmul(query),
            (weights * kept).mT().matmul(grad_output)};
  }

  double scale;
  Tensor query, key, value, weights, kept;
};

// Hides the keys more than `left` before a query or `right` after it.
Tensor band(std::int64_t queries, std::int64_t keys, std::int64_t left, std::int64_t right) {
  const Tensor distance = at::arange(keys) - at::arange(queries).unsqueeze(1);
  return at::zeros({queries, keys}).masked_fill((distance < -left) | (distance > right), -INFINITY);
}

constexpr std::int64_t kEndless = 1 << 30;

// Calls visit(attention, query rows, key rows) for each sentence of a flash call.
template <class Visit>
void for_each_sentence(NamedArguments& arguments, const Tensor& seed, const Visit& visit) {
  require_aligned(arguments);
  const Tensor& query = arguments["query"].toTensor();
  TORCH_CHECK(query.element_size() == 2 && query.dim() == 3 && query.size(2) <= 256);
  const std::int64_t group = query.size(1) / arguments["key"].toTensor().size(1);
  const auto query_starts = arguments["cum_seq_q"].toTensor().accessor<std::int32_t, 1>();
  const auto key_starts = arguments["cum_seq_k"].toTensor().accessor<std::int32_t, 1>();
  const auto reach = [&](const char* side) {
    return arguments[side].isNone() ? kEndless : arguments[side].toInt();
  };
  at::Generator random = at::detail::createCPUGenerator(seed.item<std::int64_t>());

  for (std::int64_t index = 0; index + 1 < query_starts.size(0); ++index) {
    const auto queries = [&](const Tensor& x) {
      return x.slice(0, query_starts[index], query_starts[index + 1]).transpose(0, 1);
    };
    const auto keys = [&](const Tensor& x) {
      return x.slice(0, key_starts[index], key_starts[index + 1]).transpose(0, 1);
    };
    const auto repeated = [&](const char* name) {
      return keys(arguments[name].toTensor()).to(at::kFloat).repeat_interleave(group, 0);
    };
    const Tensor own = queries(query).to(at::kFloat);
    const Tensor key = repeated("key");
    TORCH_CHECK(own.size(1) <= arguments["max_q"].toInt() &&
                key.size(1) <= arguments["max_k"].toInt());
    const Tensor bias = band(own.size(1), key.size(1), reach("window_size_left"),
                             arguments["is_causal"].toBool() ? 0 : reach("window_size_right"));
    visit(DenseAttention(own, key, repeated("value"), bias, arguments["dropout_p"].toDouble(),
                         arguments["scale"], random),
          queries, keys);
  }
}

Tensor contiguous_like(const c10::IValue& x) {
  return at::empty(x.toTensor().sizes(), x.toTensor().options());
}

Returned flash_forward(NamedArguments& arguments) {
  const Tensor output = contiguous_like(arguments["query"]);
  const Tensor seed = new_seed();
  for_each_sentence(arguments, seed,
                    [&](const DenseAttention& attention, auto queries, auto /*keys*/) {
                      queries(output).copy_(attention.output());
                    });
  return {output, at::empty({output.size(1), output.size(0)}), seed, at::empty({}), Tensor()};
}

Returned flash_backward(NamedArguments& arguments) {
  const std::array results{contiguous_like(arguments["query"]), contiguous_like(arguments["key"]),
                           contiguous_like(arguments["value"])};
  const Tensor grad_output = in_fp32(arguments["grad_out"]);
  const Tensor output = in_fp32(arguments["out"]);
  for_each_sentence(
      arguments, arguments["rng_state"].toTensor(),
      [&](const DenseAttention& attention, auto queries, auto keys) {
        const auto gradients = attention.gradients(queries(grad_output), queries(output));
        queries(results[0]).copy_(gradients[0]);
        for (const int index : {1, 2}) {
          keys(results[index])
              .copy_(gradients[index].unflatten(0, {results[index].size(1), -1}).sum(1));
        }
      });
  return {results[0], results[1], results[2]};
}

DenseAttention padded_attention(NamedArguments& arguments, const Tensor& seed) {
  require_aligned(arguments);
  const Tensor query = in_fp32(arguments["query"]);
  const Tensor key = in_fp32(arguments["key"]);
  TORCH_CHECK(query.dim() == 4 && query.size(1) == key.size(1), "heads cannot be shared");
  Tensor bias =
      band(query.size(2), key.size(2), kEndless, arguments["is_causal"].toBool() ? 0 : kEndless);
  if (is_given(arguments["attn_bias"])) {
    const Tensor& given = arguments["attn_bias"].toTensor();
    TORCH_CHECK(given.dtype() == arguments["query"].toTensor().dtype() && given.stride(3) == 1);
    TORCH_CHECK(given.sizes().equals({query.size(0), query.size(1), query.size(2), key.size(2)}));
    for (const int axis : {0, 1, 2})
      TORCH_CHECK(given.stride(axis) % 8 == 0, "the bias is misaligned");
    bias = bias + given;
  }
  at::Generator random = at::detail::createCPUGenerator(seed.item<std::int64_t>());
  return {query,
          key,
          in_fp32(arguments["value"]),
          bias,
          arguments["dropout_p"].toDouble(),
          arguments["scale"],
          random};
}

// The kernel writes [sentences, positions, heads, width].
Tensor as_written(const Tensor& x, NamedArguments& arguments) {
  return x.to(arguments["query"].toTensor().dtype()).transpose(1, 2).contiguous().transpose(1, 2);
}

Returned efficient_forward(NamedArguments& arguments) {
  const Tensor seed = new_seed();
  const Tensor output = padded_attention(arguments, seed).output();
  return {as_written(output, arguments), at::empty(output.sizes().slice(0, 3)), seed,
          at::empty({})};
}

Returned efficient_backward(NamedArguments& arguments) {
  const auto [query, key, value] =
      padded_attention(arguments, arguments["philox_seed"].toTensor())
          .gradients(in_fp32(arguments["grad_out_"]), in_fp32(arguments["out"]));
  return {as_written(query, arguments), as_written(key, arguments), as_written(value, arguments),
          Tensor()};
}

Returned efficient_packed_forward(NamedArguments& arguments) {
  require_aligned(arguments);
  const Tensor output = contiguous_like(arguments["query"]);
  const auto numbers = [&](const char* name) {
    TORCH_CHECK(arguments[name].toTensor().is_contiguous());
    return arguments[name].toTensor().accessor<std::int32_t, 1>();
  };
  const auto query_starts = numbers("cu_seqlens_q");
  TORCH_CHECK(output.size(0) == 1 && query_starts.size(0) == numbers("cu_seqlens_k").size(0));
  at::Generator unused = at::detail::createCPUGenerator();
  for (std::int64_t index = 0; index + 1 < query_starts.size(0); ++index) {
    const auto queries = [&](const Tensor& x) {
      return x[0].slice(0, query_starts[index], query_starts[index + 1]).transpose(0, 1);
    };
    const auto keys = [&](const char* name) {
      const Tensor rows = arguments[name].toTensor()[0].narrow(0, numbers("cu_seqlens_k")[index],
                                                               numbers("seqlen_k")[index]);
      return rows.transpose(0, 1).to(at::kFloat);
    };
    const Tensor query = queries(arguments["query"].toTensor()).to(at::kFloat);
    queries(output).copy_(DenseAttention(query, keys("key"), keys("value"), at::zeros({}), 0,
                                         arguments["scale"], unused)
                              .output());
  }
  return {output, at::empty({0}), at::empty({}), at::empty({}), 1, 0};
}

Returned gemm_into_fp32(NamedArguments& arguments) {
  TORCH_CHECK(arguments["mat1"].toTensor().dtype() == arguments["mat2"].toTensor().dtype());
  arguments["out"].toTensor().copy_(at::addmm(
      in_fp32(arguments["self"]), in_fp32(arguments["mat1"]), in_fp32(arguments["mat2"])));
  return {};
}

// Unlike the CPU's, these keep their statistics in fp32 for 16-bit inputs too.
Returned layer_norm_forward(NamedArguments& arguments) {
  const Tensor& x = arguments["input"].toTensor();
  const auto [output, mean, inverse_std] =
      at::native_layer_norm(x.to(at::kFloat), x.size(1), in_fp32(arguments["weight"]),
                            in_fp32(arguments["bias"]), arguments["eps"].toDouble());
  return {output.to(x.dtype()), mean, inverse_std};
}

Returned layer_norm_backward(NamedArguments& arguments) {
  const Tensor& x = arguments["input"].toTensor();
  const auto [grad_input, grad_gain, grad_bias] = at::native_layer_norm_backward(
      in_fp32(arguments["grad_out"]), x.to(at::kFloat), x.size(1), arguments["mean"].toTensor(),
      arguments["rstd"].toTensor(), in_fp32(arguments["weight"]), in_fp32(arguments["bias"]),
      {true, true, true});
  return {grad_input.to(x.dtype()), grad_gain.to(x.dtype()), grad_bias.to(x.dtype())};
}

Returned rms_norm_forward(NamedArguments& arguments) {
  const Tensor x = in_fp32(arguments["input"]);
  const Tensor inverse_std = (x.square().mean(1, true) + arguments["eps"].toDouble()).rsqrt();
  return {
      (x * inverse_std * in_fp32(arguments["weight"])).to(arguments["input"].toTensor().dtype()),
      inverse_std};
}

Returned rms_norm_backward(NamedArguments& arguments) {
  const Tensor& inverse_std = arguments["rstd"].toTensor();
  const Tensor unit = in_fp32(arguments["input"]) * inverse_std;
  const Tensor grad_output = in_fp32(arguments["grad_out"]);
  const Tensor grad_unit = grad_output * in_fp32(arguments["weight"]);
  const auto dtype = arguments["input"].toTensor().dtype();
  return {((grad_unit - unit * (grad_unit * unit).mean(1, true)) * inverse_std).to(dtype),
          (grad_output * unit).sum(0).to(dtype)};
}

}  // namespace

std::map<std::string, Imitation>& cuda_imitations() {
  static std::map<std::string, Imitation> imitations{
      {"aten::_flash_attention_forward", flash_forward},
      {"aten::_flash_attention_backward", flash_backward},
      {"aten::_scaled_dot_product_efficient_attention", efficient_forward},
      {"aten::_scaled_dot_product_efficient_attention_backward", efficient_backward},
      {"aten::_efficient_attention_forward", efficient_packed_forward},
      {"aten::addmm.dtype_out", gemm_into_fp32},
      {"aten::_fused_rms_norm", rms_norm_forward},
      {"aten::_fused_rms_norm_backward", rms_norm_backward},
      {"aten::native_layer_norm", layer_norm_forward},
      {"aten::native_layer_norm_backward", layer_norm_backward}};
  return imitations;
}

}  // namespace onmt::testing
