#include "onmt/ops/cuda/trials.h"

#include <ATen/ATen.h>

#include "onmt/device/transfer.h"
#include "onmt/ops/cuda/kernel_call.h"

namespace onmt::ops {
namespace {

using Results = std::vector<Tensor>;

constexpr float kTrialRate = 0.25F;
constexpr std::int64_t kTrialBeam = 4;
constexpr std::int32_t kTypicalLength = 28;

// Keys and values are columns of a wider tensor, as in the model.
QueryKeyValue split_heads(const Tensor& fused, const Heads& heads) {
  const std::int64_t keys = heads.key_value * heads.width;
  const Results parts = fused.split_with_sizes({heads.query * heads.width, keys, keys}, 1);
  return {parts[0], parts[1], parts[2]};
}

std::int64_t fused_width(const Heads& heads) {
  return (heads.query + 2 * heads.key_value) * heads.width;
}

}  // namespace

Trial Trials::of(Fusion fusion) const {
  const float rate = sizes_.trains ? kTrialRate : 0;
  switch (fusion) {
    case Fusion::fp32_sums:
      return fp32_sums();
    case Fusion::libtorch_norm:
    case Fusion::libtorch_dropout:
      return norm(0);
    case Fusion::flash_attention:
      return attention(0, /*with_bias=*/false, /*window=*/40);
    case Fusion::efficient_attention:
      return attention(0, /*with_bias=*/false, /*window=*/0);
    case Fusion::efficient_cached_attention:
      return cached_attention(/*with_bias=*/false);
    case Fusion::embedding:
      return embedding();
    case Fusion::dropout_norm:
      return norm(rate);
    case Fusion::activation:
      return activation();
    case Fusion::attention:
      return attention(rate, sizes_.position_bias, /*window=*/40);
    case Fusion::cached_attention:
      return cached_attention(sizes_.position_bias);
    case Fusion::cross_entropy:
      return cross_entropy();
    case Fusion::best_tokens:
      return best_tokens();
    case Fusion::widening:
      return widening();
    case Fusion::updates:
      return updates();
    case Fusion::adam:
      break;
  }
  return adam();
}

std::int64_t Trials::rows_for(std::int64_t columns) const {
  return std::clamp<std::int64_t>(most_elements_ / columns, 1, 37);
}

// Values from -1 to 1 that follow no pattern that a faulty kernel could share. Each `kind` differs.
Tensor Trials::sample(std::int64_t rows, std::int64_t columns, int kind) const {
  const auto angles = [&](std::int64_t count, double step) {
    const Tensor counting = at::arange(count, at::kDouble) + 1000 * kind + 1;
    return (counting * counting * step).remainder(100).to(options_.device(), at::kFloat);
  };
  return (angles(rows, 0.37).unsqueeze(1) * angles(columns, 0.61)).sin_().to(options_);
}

// Padded, as the generator gives them.
Tensor Trials::logits(std::int64_t rows, int kind) const {
  const std::int64_t padded = divide_up(sizes_.vocabulary, gpu::kChunkSize) * gpu::kChunkSize;
  return sample(rows, padded, kind).narrow(1, 0, sizes_.vocabulary);
}

// Scattered over [0, bound), as int64.
Tensor Trials::indices(std::int64_t count, std::int64_t bound) const {
  return (at::arange(count, at::kLong) * 7919).remainder(bound).to(options_.device());
}

Dropout Trials::dropout(float rate, std::int64_t rows) const {
  return {.rate = rate, .dropout_id = 1, .row_keys = indices(rows, 1 << 30).to(at::kInt)};
}

Segments Trials::sentences() const {
  // One is long enough to cross a tile of every kernel.
  const std::vector<std::int32_t> lengths{5, 1, 150, 18};
  Segments segments{.longest = std::ranges::max(lengths)};
  for (const std::int32_t length : lengths) {
    segments.offsets.push_back(segments.offsets.back() + length);
  }
  segments.device_offsets = upload(segments.offsets, options_.device());
  return segments;
}

RelativeTerms Trials::t5_bias() const {
  constexpr std::int64_t kBuckets = 8;
  constexpr std::int64_t kReach = 20;
  const Tensor bias = sample(kBuckets, sizes_.heads.query, 5);
  return {.bias = bias,
          .bucket_of = indices(2 * kReach + 1, kBuckets),
          .reach = kReach,
          .gradient = at::zeros_like(bias, at::kFloat)};
}

Trial Trials::fp32_sums() const {
  const std::int64_t width = sizes_.width;
  return
      [x = sample(24, width, 1), y = sample(24, 64, 2), sum = sample(width, 64, 3).to(at::kFloat),
       total = sample(1, width, 4)[0].to(at::kFloat)](const Kernels& kernels) {
        kernels.add_gemm_(sum, x.t(), y);
        kernels.add_rows_(total, x);
        return Results{sum, total};
      };
}

Trial Trials::embedding() const {
  const std::int64_t rows = rows_for(sizes_.width);
  Embedding embedding{.table = sample(rows, sizes_.width, 1), .scale = 2};
  if (sizes_.width % 2 == 0) embedding.sinusoids = {.log_ratio = -0.02, .interleaved = true};
  return [embedding, ids = indices(rows, rows), positions = indices(rows, 64)](
             const Kernels& kernels) { return Results{kernels.embed(embedding, ids, positions)}; };
}

Trial Trials::norm(float rate) const {
  const std::int64_t width = sizes_.width;
  const std::int64_t rows = rows_for(width);
  const Tensor weights = sample(2, width, 1);
  const Tensor sums = sample(2, width, 2).to(at::kFloat);
  const auto bias = [&](const Tensor& both) { return sizes_.rms_norm ? Tensor() : both[1]; };
  return [=, norm = Norm{weights[0], bias(weights), 1e-6F, sums[0], bias(sums)},
          x = sample(rows, width, 3), residual = sample(rows, width, 4),
          gradient = sample(rows, width, 5), dropout = dropout(rate, rows),
          trains = sizes_.trains](const Kernels& kernels) {
    const Normalized y = kernels.add_normalize(x, dropout, residual, norm);
    if (!trains) return Results{y.input, y.output};
    SumGradient grad = kernels.add_normalize_backward(gradient, y, norm, residual, dropout);
    if (!grad.branch.defined()) grad.branch = kernels.dropout(grad.sum, dropout, {});
    return Results{y.input,     y.output, grad.sum,
                   grad.branch, sums,     kernels.dropout(x, dropout, residual)};
  };
}

Trial Trials::activation() const {
  const std::int64_t width = sizes_.feed_forward;
  const std::int64_t inputs = is_gated(sizes_.activation) ? 2 * width : width;
  const std::int64_t rows = rows_for(inputs);
  return [x = sample(rows, inputs, 1), gradient = sample(rows, width, 2), sizes = sizes_,
          dropout = dropout(sizes_.trains ? kTrialRate : 0, rows)](const Kernels& kernels) {
    Results results{kernels.activate(x, sizes.activation, dropout)};
    if (sizes.trains) {
      results.push_back(kernels.activate_backward(gradient, x, sizes.activation, dropout));
    }
    return results;
  };
}

// Once as in the encoder, and once as in the decoder.
Trial Trials::attention(float rate, bool with_bias, std::int64_t window) const {
  const Segments segments = sentences();
  const std::int64_t rows = segments.offsets.back();
  return [=, sizes = sizes_, fused = sample(rows, fused_width(sizes_.heads), 1),
          gradient = sample(rows, sizes_.query_width(), 2), dropout = dropout(rate, rows),
          relative = with_bias ? t5_bias() : RelativeTerms()](const Kernels& kernels) {
    const QueryKeyValue inputs = split_heads(fused, sizes.heads);
    Results results;
    for (const bool causal : {false, true}) {
      const Attention attention{sizes.heads,         &segments, &segments, causal,
                                causal ? window : 0, dropout,   relative};
      const Attended attended = kernels.attend(inputs, attention);
      results.push_back(attended.output);
      if (!sizes.trains) continue;
      const QueryKeyValue gradients = split_heads(at::empty_like(fused), sizes.heads);
      kernels.attend_backward(gradient, inputs, attended, attention, gradients);
      results.insert(results.end(), {gradients.query, gradients.key, gradients.value});
    }
    if (with_bias) results.push_back(relative.gradient);
    return results;
  };
}

// Each hypothesis's own past, and then the source that a beam shares.
Trial Trials::cached_attention(bool with_bias) const {
  const Heads& heads = sizes_.heads;
  const std::int64_t sentences = 2;
  const std::int64_t queries = sentences * kTrialBeam;
  const std::int64_t rows = sentences * kTypicalLength;
  const auto by_beam = [&](const Tensor& x) {
    return x.repeat_interleave(kTrialBeam, 0).to(options_.device(), at::kInt);
  };
  const Tensor lengths = by_beam(kTypicalLength - at::arange(sentences).remainder(3) * 9);
  const CachedAttention past{
      .heads = heads,
      .rows = indices(queries * kTypicalLength, rows).view({queries, -1}).to(at::kInt),
      .lengths = lengths,
      .relative = with_bias ? t5_bias() : RelativeTerms()};
  const CachedAttention source{.heads = heads,
                               .rows = by_beam(at::arange(rows).view({sentences, -1})),
                               .lengths = lengths,
                               .consecutive = true,
                               .group = kTrialBeam};
  QueryKeyValue inputs = split_heads(sample(rows, fused_width(heads), 1), heads);
  inputs.query = sample(queries, sizes_.query_width(), 2);
  return [=](const Kernels& kernels) {
    return Results{kernels.attend_cached(inputs, past), kernels.attend_cached(inputs, source)};
  };
}

Trial Trials::cross_entropy() const {
  const std::int64_t rows = rows_for(sizes_.vocabulary);
  return [logits = this->logits(rows, 1).mul_(4),
          views = sizes_.trains ? this->logits(2, 2).mul_(4) : Tensor(),
          targets = indices(rows, sizes_.vocabulary)](const Kernels& kernels) {
    Results results{kernels.cross_entropy_(logits, targets, 0.1F, 64.0F), logits};
    // The target's gradient is so large that it would hide an error in all the others.
    results.push_back(logits.clamp_min(0));
    if (!views.defined()) return results;
    results.push_back(
        kernels.consistency_loss_(views, targets.narrow(0, 0, 1), 0.1F, {0.25F, 2, 1}, 64));
    results.insert(results.end(), {views, views.clamp_min(0)});
    return results;
  };
}

Trial Trials::best_tokens() const {
  const std::int64_t rows = rows_for(sizes_.vocabulary);
  const std::int64_t k = std::clamp<std::int64_t>(sizes_.vocabulary - 2, 1, kTrialBeam);
  const auto peaked = [&] { return logits(rows, 1).add_(1).pow_(4); };
  return [k, logits = peaked(), twin = peaked()](const Kernels& kernels) {
    const BestTokens best = kernels.best_tokens_(logits, k, {});
    const Tensor leaders = logits.argmax(1, /*keepdim=*/true);
    const BestTokens allowed = kernels.best_tokens_(twin, k, {leaders[0], leaders});
    // Equal logits may come in any order, so the ids are judged by what they point to.
    return Results{best.log_probs, logits.gather(1, best.ids), allowed.log_probs};
  };
}

Trial Trials::adam() const {
  const auto flat = [&](int kind) {
    return sample(rows_for(sizes_.width), sizes_.width, kind).flatten().to(at::kFloat);
  };
  const Tensor weights = flat(1);
  const bool is_16_bit = options_.dtype() != at::kFloat;
  const AdamStep step{.weights = weights,
                      .gradient = flat(2),
                      .mean = flat(3),
                      .square = flat(4).add_(2),
                      .working = is_16_bit ? weights.to(options_) : Tensor(),
                      .average = flat(5),
                      .average_share = 0.3,
                      .gradient_divisor = 0.5,
                      .count = 2,
                      .rate = 0.5,
                      .beta1 = 0.6,
                      .beta2 = 0.7,
                      .epsilon = 1e-8,
                      .weight_decay = 0.4};
  return [step](const Kernels& kernels) {
    kernels.adam(step);
    return Results{step.weights, step.gradient,
                   step.mean,    step.square,
                   step.average, step.working.defined() ? step.working : step.weights};
  };
}

Trial Trials::of_dropout_masks() const {
  return [x = sample(512, 512, 1), dropout = dropout(kTrialRate, 512)](const Kernels& kernels) {
    const Tensor factors = kernels.dropout(at::ones_like(x), dropout, {}).to(at::kFloat);
    const Tensor kept_share = factors.gt(0).to(at::kFloat).mean();
    return Results{kept_share, at::full_like(kept_share, 1 - kTrialRate),
                   kernels.dropout(x, dropout, x), x * factors + x};
  };
}

Trial Trials::of_attention_masks() const {
  const Segments segments = sentences();
  const std::int64_t rows = segments.offsets.back();
  return [=, heads = sizes_.heads, fused = sample(rows, fused_width(sizes_.heads), 1),
          dropout = dropout(kTrialRate, rows)](const Kernels& kernels) {
    const Attention attention{
        .heads = heads, .queries = &segments, .keys = &segments, .dropout = dropout};
    const QueryKeyValue inputs = split_heads(fused, heads);
    const QueryKeyValue gradients = split_heads(at::empty_like(fused), heads);
    const Attended attended = kernels.attend(inputs, attention);
    kernels.attend_backward(attended.output, inputs, attended, attention, gradients);
    // The output is linear in the values, so these sums agree if both directions draw one mask.
    const auto dot = [](const Tensor& a, const Tensor& b) {
      return (a.to(at::kFloat) * b.to(at::kFloat)).sum();
    };
    return Results{dot(gradients.value, inputs.value), dot(attended.output, attended.output),
                   kernels.attend(inputs, attention).output, attended.output};
  };
}

}  // namespace onmt::ops
