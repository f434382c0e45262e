#include "onmt/model/positions.h"

#include <ATen/ATen.h>

#include <bit>
#include <cmath>

#include "onmt/device/transfer.h"
#include "onmt/ops/sinusoids.h"

namespace onmt {
namespace {

// Half of the buckets are exact distances; the rest grow logarithmically up to `reach`.
std::int64_t t5_bucket(std::int64_t distance, std::int64_t buckets, std::int64_t reach,
                       bool causal) {
  if (!causal) buckets /= 2;
  const std::int64_t side = !causal && distance > 0 ? buckets : 0;
  const std::int64_t apart = causal ? std::max<std::int64_t>(-distance, 0) : std::abs(distance);
  const std::int64_t exact = buckets / 2;
  if (apart < exact) return side + apart;
  const auto log_ratio = [&](std::int64_t n) {
    return std::log(static_cast<float>(n) / static_cast<float>(exact));
  };
  const float coarse = log_ratio(apart) / log_ratio(reach) * static_cast<float>(buckets - exact);
  return side + std::min(exact + static_cast<std::int64_t>(coarse), buckets - 1);
}

// Press et al. 2022: a geometric series, filled up from the next finer one if `heads` is no power
// of two.
std::vector<float> alibi_slopes(int heads) {
  const int whole = static_cast<int>(std::bit_floor(static_cast<unsigned>(heads)));
  std::vector<float> slopes(heads);
  for (int head = 0; head < heads; ++head) {
    const double rank = head < whole ? head + 1 : head - whole + 0.5;
    slopes[head] = static_cast<float>(std::exp2(-8 * rank / whole));
  }
  return slopes;
}

}  // namespace

ops::Sinusoids sinusoid_layout(std::int64_t width, PositionTable table) {
  const bool from_two = table == PositionTable::m2m100;  // Its first two rows are for padding.
  const bool ends_at_base = from_two || table == PositionTable::concatenated;
  const std::int64_t steps = width / 2 - (ends_at_base ? 1 : 0);
  return {.log_ratio = -std::log(10000.0) / static_cast<double>(steps),
          .first_position = from_two ? 2 : 0,
          .interleaved = table == PositionTable::interleaved};
}

RelativePositions::RelativePositions(const Scope& scope, bool causal) : model_(scope.model) {
  const std::int64_t reach = model_.relative.reach;
  switch (model_.relative.scheme) {
    case RelativeScheme::shaw:
      table_ = &scope.declare("relative_embeddings", {2 * reach + 1, model_.heads.width});
      break;
    case RelativeScheme::t5:
      table_ = &scope.declare("relative_bias", {model_.relative.buckets, model_.heads.query});
      for (std::int64_t distance = -reach; distance <= reach; ++distance) {
        bucket_of_.push_back(t5_bucket(distance, model_.relative.buckets, reach, causal));
      }
      break;
    case RelativeScheme::alibi:
      slopes_ = alibi_slopes(static_cast<int>(model_.heads.query));
      break;
    case RelativeScheme::rotary:
    case RelativeScheme::none:
      break;
  }
}

void RelativePositions::rotate_(const Tensor& x, const Tensor& positions, bool inverse) const {
  if (model_.relative.scheme != RelativeScheme::rotary) return;
  const std::int64_t width = model_.heads.width;
  const std::int64_t half = model_.relative.rotary_width / 2;
  const double log_ratio = -std::log(model_.relative.rotary_theta) / static_cast<double>(half);
  const Tensor angle = ops::position_angles(positions, half, log_ratio).unsqueeze(1);
  const Tensor cosine = angle.cos();
  const Tensor sine = angle.sin().mul_(inverse ? -1 : 1);

  // Each is [tokens, heads, half].
  const Tensor turned = x.unflatten(1, {-1, width}).narrow(2, 0, 2 * half);
  const std::vector<Tensor> sides = model_.relative.rotary_interleave
                                        ? turned.unflatten(2, {half, 2}).unbind(3)
                                        : turned.chunk(2, 2);
  const Tensor real = sides[0].to(at::kFloat);
  const Tensor imaginary = sides[1].to(at::kFloat);
  const Tensor new_real = (real * cosine).addcmul_(imaginary, sine, -1);
  sides[1].copy_((imaginary * cosine).addcmul_(real, sine));
  sides[0].copy_(new_real);
}

ops::RelativeTerms RelativePositions::terms(at::Device device) const {
  if (!slopes_.empty()) return {.slopes = upload(slopes_, device)};
  if (table_ == nullptr) return {};
  ops::RelativeTerms terms{.reach = model_.relative.reach, .gradient = table_->gradient};
  if (bucket_of_.empty()) {
    terms.embeddings = table_->value;
  } else {
    terms.bias = table_->value;
    terms.bucket_of = upload(bucket_of_, device);
  }
  return terms;
}

}  // namespace onmt
