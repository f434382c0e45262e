#include "onmt/data/quality/softmax_regression.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace onmt {

SoftmaxRegression::SoftmaxRegression(std::span<const Point> points, std::size_t classes)
    : classes_(classes), means_(points.front().features.size()), spreads_(means_.size()) {
  constexpr int kSteps = 250;
  constexpr double kRate = 0.5;
  constexpr double kMomentum = 0.95;
  constexpr double kWeightDecay = 1e-4;

  const auto count = static_cast<double>(points.size());
  for (std::size_t i = 0; i < means_.size(); ++i) {
    for (const Point& point : points) means_[i] += point.features[i] / count;
    for (const Point& point : points) spreads_[i] += std::pow(point.features[i] - means_[i], 2);
    spreads_[i] = std::sqrt(spreads_[i] / count) + 1e-9;
  }
  std::vector<std::vector<double>> inputs;
  double total_weight = 0;
  for (const Point& point : points) {
    inputs.push_back(standardise(point.features));
    total_weight += point.weight;
  }

  const std::size_t width = means_.size() + 1;
  weights_.resize(classes * width);
  std::vector<double> velocity(weights_.size());
  std::vector<double> errors(classes);
  for (int step = 0; step < kSteps; ++step) {
    for (std::size_t i = 0; i < weights_.size(); ++i) {
      velocity[i] = kMomentum * velocity[i] + kWeightDecay * weights_[i];
    }
    for (std::size_t point = 0; point < points.size(); ++point) {
      predict(inputs[point], errors);
      errors[points[point].label] -= 1;
      for (std::size_t label = 0; label < classes; ++label) {
        const double error = errors[label] * points[point].weight / total_weight;
        for (std::size_t i = 0; i < width; ++i)
          velocity[label * width + i] += error * inputs[point][i];
      }
    }
    for (std::size_t i = 0; i < weights_.size(); ++i) weights_[i] -= kRate * velocity[i];
  }
}

std::vector<double> SoftmaxRegression::probabilities(std::span<const double> features) const {
  std::vector<double> result(classes_);
  predict(standardise(features), result);
  return result;
}

std::vector<double> SoftmaxRegression::standardise(std::span<const double> features) const {
  std::vector<double> standard(features.size() + 1, 1.0);
  for (std::size_t i = 0; i < features.size(); ++i) {
    standard[i] = (features[i] - means_[i]) / spreads_[i];
  }
  return standard;
}

void SoftmaxRegression::predict(std::span<const double> standard, std::span<double> result) const {
  for (std::size_t label = 0; label < classes_; ++label) {
    result[label] = std::inner_product(standard.begin(), standard.end(),
                                       weights_.begin() + label * standard.size(), 0.0);
  }
  const double highest = std::ranges::max(result);
  double sum = 0;
  for (double& value : result) sum += value = std::exp(value - highest);
  for (double& value : result) value /= sum;
}

}  // namespace onmt
