#pragma once

#include <span>
#include <vector>

namespace onmt {

// Multinomial logistic regression, for a few features and a few thousand points.
class SoftmaxRegression {
 public:
  struct Point {
    std::vector<double> features;
    std::size_t label = 0;
    double weight = 1;
  };

  // Labels are below `classes`. The points must have some weight.
  SoftmaxRegression(std::span<const Point> points, std::size_t classes);

  std::vector<double> probabilities(std::span<const double> features) const;

 private:
  std::vector<double> standardise(std::span<const double> features) const;
  void predict(std::span<const double> standard, std::span<double> result) const;

  std::size_t classes_;
  std::vector<double> means_;
  std::vector<double> spreads_;
  std::vector<double> weights_;  // [classes, features + 1]; the last is the bias.
};

}  // namespace onmt
