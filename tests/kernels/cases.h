#pragma once

#include "tests/kernels/support.h"

// The cases that meet a barrier, which the emulator's own tests run too.
namespace onmt::testing {

inline Case norm_case(std::int64_t rows, std::int64_t width, bool centres, float rate) {
  return [=](const ops::Kernels& kernels, const Inputs& in) {
    const ops::Norm norm{in.random({width}), centres ? in.random({width}) : Tensor(), 1e-3F,
                         Inputs::fp32({width}), centres ? Inputs::fp32({width}) : Tensor()};
    const Tensor branch = in.random({rows, width}) + 1;
    const Tensor residual = in.strided(rows, width);
    const ops::Dropout dropout = Inputs::dropout(rate, rows);
    const ops::Normalized y = kernels.add_normalize(branch, dropout, residual, norm);
    ops::SumGradient grad =
        kernels.add_normalize_backward(in.random({rows, width}), y, norm, residual, dropout);
    if (!grad.branch.defined()) grad.branch = kernels.dropout(grad.sum, dropout, {});
    const ops::Normalized alone = kernels.normalize(branch, norm);
    return Results{y.input,
                   y.output,
                   grad.sum,
                   grad.branch,
                   alone.output,
                   kernels.normalize_backward(residual, alone, norm, {}),
                   norm.gain_gradient,
                   centres ? norm.bias_gradient : y.inverse_std};
  };
}

inline Case best_tokens_case(std::int64_t vocabulary, std::int64_t k) {
  return [=](const ops::Kernels& kernels, const Inputs& in) {
    const Tensor logits = in.strided(3, vocabulary, 3);
    const Tensor leaders = std::get<1>(logits.to(at::kFloat).topk(3, 1));
    ops::Bans bans{leaders.select(1, 0).contiguous(), leaders.narrow(1, 1, 2).contiguous()};
    bans.skipped[0][1].fill_(-1);
    const ops::BestTokens best = kernels.best_tokens_(logits, k, bans);
    const Tensor ids = std::get<0>(best.ids.sort(1));
    // Equal logits may come in any order, but no token twice, and no skipped one.
    return Results{best.log_probs, logits.gather(1, best.ids), ids.diff().eq(0).sum(),
                   best.ids.unsqueeze(2).eq(bans.skipped.unsqueeze(1)).sum()};
  };
}

enum class Bias { none, alibi, t5 };

inline ops::RelativeTerms relative_terms(Bias bias, std::int64_t heads, const Inputs& in) {
  if (bias == Bias::none) return {};
  if (bias == Bias::alibi) return {.slopes = Inputs::fp32({heads}).abs() / 8};
  return {.bias = in.random({6, heads}),
          .bucket_of = Inputs::below(6, {2 * 35 + 1}),
          .reach = 35,
          .gradient = Inputs::fp32({6, heads})};
}

inline Case attention_case(const ops::Attention& shape, const std::vector<int>& query_lengths,
                           const std::vector<int>& key_lengths, Bias bias = Bias::none) {
  return [=](const ops::Kernels& kernels, const Inputs& in) {
    const auto segments_of = [](const std::vector<int>& lengths) {
      ops::Segments segments{.longest = std::ranges::max(lengths)};
      for (const int length : lengths) segments.offsets.push_back(segments.offsets.back() + length);
      segments.device_offsets = at::tensor(segments.offsets).to(Inputs::device());
      return segments;
    };
    const ops::Segments queries = segments_of(query_lengths);
    const ops::Segments keys = segments_of(key_lengths);
    ops::Attention rule = shape;
    rule.queries = &queries;
    rule.keys = &keys;
    rule.dropout = Inputs::dropout(0.2F, queries.offsets.back());
    rule.relative = relative_terms(bias, rule.heads.query, in);

    const auto operands = [&] {
      const std::int64_t key_width = rule.heads.key_value * rule.heads.width;
      return ops::QueryKeyValue{
          in.random({queries.offsets.back(), rule.heads.query * rule.heads.width}),
          in.random({keys.offsets.back(), 2 * key_width}).narrow(1, key_width, key_width),
          in.strided(keys.offsets.back(), key_width)};
    };
    const ops::QueryKeyValue inputs = operands();
    const ops::QueryKeyValue gradients = operands();
    const ops::Attended attended = kernels.attend(inputs, rule);
    kernels.attend_backward(operands().query, inputs, attended, rule, gradients);
    Results results{attended.output, gradients.query, gradients.key, gradients.value};
    if (bias == Bias::t5) results.push_back(rule.relative.gradient);
    return results;
  };
}

}  // namespace onmt::testing
