// The optimisers that take two steps. Each works on a piece at a time, so that its temporaries stay
// small beside the model.
#include <ATen/ATen.h>

#include "onmt/ops/kernels.h"
#include "onmt/ops/portable/dropout_mask.h"

namespace onmt::ops {
namespace {

constexpr std::int64_t kUpdatePiece = 1 << 20;

// Takes a tensor's part of one piece. An undefined tensor stays so.
struct Piece {
  std::int64_t first;
  std::int64_t count;

  Tensor operator()(const Tensor& x) const { return x.defined() ? x.narrow(0, first, count) : x; }
};

std::vector<Piece> pieces_of(std::int64_t size, std::int64_t most) {
  std::vector<Piece> pieces;
  for (std::int64_t first = 0; first < size; first += most)
    pieces.push_back({first, std::min(most, size - first)});
  return pieces;
}

void adam_fp32_(const Tensor& gradient, const Tensor& mean, const Tensor& square,
                const MomentRates& rates) {
  gradient.mul_(rates.gradient_scale);
  mean.lerp_(gradient, rates.mean_share);
  square.lerp_(gradient.mul_(gradient), rates.square_share);
  gradient.copy_(square).mul_(rates.square_correction).sqrt_().add_(rates.epsilon);
  gradient.reciprocal_().mul_(mean).mul_(rates.mean_correction);
}

// [blocks, kBlock] fp32, filled up with zeros.
Tensor as_blocks(const Tensor& flat) {
  using moment_code::kBlock;
  Tensor blocks =
      at::zeros({(flat.numel() + kBlock - 1) / kBlock, kBlock}, flat.options().dtype(at::kFloat));
  blocks.view(-1).narrow(0, 0, flat.numel()).copy_(flat);
  return blocks;
}

void from_blocks(const Tensor& blocks, const Tensor& flat) {
  flat.copy_(blocks.view(-1).narrow(0, 0, flat.numel()));
}

// The Meta device has no abs().
Tensor magnitudes(const Tensor& x) { return x.sign().mul_(x); }

Tensor decode_moment(const Tensor& codes, const Tensor& scales, float largest) {
  const Tensor share = as_blocks(codes).div_(largest);
  return magnitudes(share).mul_(share).mul_(scales);
}

// Sets the scales, and returns the codes as blocks of fp32.
Tensor encode_moment(const Tensor& values, const Tensor& scales, float largest,
                     const Tensor& bits) {
  const Tensor sizes = magnitudes(values);
  scales.copy_(sizes.amax(1, /*keepdim=*/true).clamp_min_(moment_code::kSmallestScale));
  sizes.div_(scales).sqrt_().mul_(largest).add_(as_blocks(bits), 0x1p-16).floor_();
  return sizes.clamp_max_(largest).mul_(values.sign());
}

void adam_8bit_(const Tensor& gradient, const AdamMoments& moments, const MomentRates& rates,
                Piece piece) {
  using namespace moment_code;
  const Tensor direction = as_blocks(piece(gradient));
  const std::vector<Tensor> scales =
      moments.scales.narrow(0, piece.first / kBlock, direction.size(0)).split(1, 1);
  const Tensor mean = decode_moment(piece(moments.mean), scales[0], kLargestMean);
  const Tensor root = decode_moment(piece(moments.square), scales[1], kLargestRoot);
  const Tensor square = root * root;
  adam_fp32_(direction, mean, square, rates);
  from_blocks(direction, piece(gradient));

  const auto [low, high] =
      portable::rounding_halves(moments.rounding_key, piece.first, piece.count, gradient.device());
  from_blocks(encode_moment(mean, scales[0], kLargestMean, low), piece(moments.mean));
  from_blocks(encode_moment(square.sqrt(), scales[1], kLargestRoot, high).clamp_min_(kSmallestRoot),
              piece(moments.square));
}

}  // namespace

void Kernels::adam_direction_(const Tensor& gradient, const AdamMoments& moments,
                              const MomentRates& rates) const {
  if (!moments.scales.defined()) return adam_fp32_(gradient, moments.mean, moments.square, rates);
  for (const Piece piece : pieces_of(gradient.numel(), kUpdatePiece))
    adam_8bit_(gradient, moments, rates, piece);
}

Tensor Kernels::adafactor_direction_(const Tensor& gradient, const Tensor& weights,
                                     const FactoredMoments& moments,
                                     const MomentRates& rates) const {
  const std::vector<Piece> pieces =
      pieces_of(gradient.size(0), std::max<std::int64_t>(kUpdatePiece / gradient.size(1), 1));
  gradient.mul_(rates.gradient_scale);
  moments.columns.mul_(1 - rates.square_share);
  for (const Piece rows : pieces) {
    const Tensor squares = (rows(gradient) * rows(gradient)).add_(kAdafactorSmallestSquare);
    rows(moments.rows).lerp_(squares.sum(1), rates.square_share);
    moments.columns.add_(squares.sum(0), rates.square_share);
  }
  if (moments.mean.defined())
    gradient.copy_(moments.mean.lerp_(gradient, rates.mean_share)).mul_(rates.mean_correction);
  gradient.mul_((moments.rows / moments.columns.sum()).rsqrt_().unsqueeze(1));
  gradient.mul_(moments.columns.rsqrt());

  const auto root_mean_square = [&](const Tensor& x) {
    const Tensor sum = at::zeros({1}, gradient.options());
    for (const Piece rows : pieces) sum.add_(rows(x).to(at::kFloat).pow(2).sum());
    return sum.div_(x.numel()).sqrt_();
  };
  return root_mean_square(weights).clamp_min_(kAdafactorSmallestWeight) /
         root_mean_square(gradient).clamp_min_(1);
}

void Kernels::descend(const Descent& descent) const {
  const auto [rate, decay, average_share] = descent.rates;
  if (descent.factor.defined()) descent.direction.mul_(descent.factor);
  for (const Piece piece : pieces_of(descent.weights.numel(), kUpdatePiece)) {
    const Tensor weights = piece(descent.weights).to(at::kFloat);  // Themselves, if they are fp32.
    weights.mul_(1 - decay).sub_(piece(descent.direction), rate);
    if (descent.working.defined()) piece(descent.working).copy_(weights);
    if (descent.average.defined()) piece(descent.average).lerp_(weights, average_share);
    if (descent.weights.scalar_type() == at::kFloat) continue;

    // A bf16 is the upper half of an fp32, so the random bits carry into it with the right chance.
    const Tensor bits =
        portable::rounding_halves(descent.rounding_key, piece.first, piece.count, weights.device())
            .high;
    weights.view(at::kInt).add_(bits).bitwise_and_(~0xffff);
    piece(descent.weights).copy_(weights);
  }
  descent.direction.zero_();
}

}  // namespace onmt::ops
