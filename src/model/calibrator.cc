#include "model/calibrator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace tamis {
namespace {

// The expected curve weighs as much as this many lessons at each of these
// leads.
constexpr std::array<double, 4> kImaginedLeads = {0.5, 1.5, 3, 6};
constexpr double kImaginedLessons = 3;

constexpr double kMinSlope = 0.02;
constexpr int kMaxIterations = 30;

using Vector = Regression::Vector;
using Point = Regression::Point;

double Dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector Terms(double lead) { return {lead, std::log(1 + lead), 1}; }

double LogLoss(const Regression& regression, std::span<const Point> points,
               const Vector& curve) {
  double loss = 0;
  for (size_t i = 0; i < 3; ++i) {
    const double distance = curve[i] - regression.start[i];
    loss += regression.pull[i] * distance * distance / 2;
  }
  for (const Point& point : points) {
    const double z = Dot(point.terms, curve);
    const double tail = std::log1p(std::exp(-std::abs(z)));
    loss += point.right * (tail + std::max(-z, 0.0)) +
            point.wrong * (tail + std::max(z, 0.0));
  }
  return loss;
}

// Newton's step for the coefficients that are free to move.
Vector NewtonStep(const Regression& regression, std::span<const Point> points,
                  const Vector& curve) {
  Vector gradient{};
  std::array<Vector, 3> hessian{};
  for (const Point& point : points) {
    const double p = Sigmoid(Dot(point.terms, curve));
    const double count = point.right + point.wrong;
    for (size_t i = 0; i < 3; ++i) {
      gradient[i] += (point.right - count * p) * point.terms[i];
      for (size_t j = 0; j < 3; ++j) {
        hessian[i][j] += count * p * (1 - p) * point.terms[i] * point.terms[j];
      }
    }
  }
  for (size_t i = 0; i < 3; ++i) {
    gradient[i] -= regression.pull[i] * (curve[i] - regression.start[i]);
    const bool held = (curve[i] <= regression.lowest[i] && gradient[i] <= 0) ||
                      (curve[i] >= regression.highest[i] && gradient[i] > 0);
    hessian[i][i] += held ? 1e30 : regression.pull[i] + 1e-6;
  }
  for (size_t pivot = 0; pivot < 3; ++pivot) {  // Gauss-Jordan elimination.
    for (size_t row = 0; row < 3; ++row) {
      if (row == pivot) continue;
      const double factor = hessian[row][pivot] / hessian[pivot][pivot];
      for (size_t j = 0; j < 3; ++j)
        hessian[row][j] -= factor * hessian[pivot][j];
      gradient[row] -= factor * gradient[pivot];
    }
  }
  return {gradient[0] / hessian[0][0], gradient[1] / hessian[1][1],
          gradient[2] / hessian[2][2]};
}

}  // namespace

double Logit(double probability) {
  constexpr double kLeast = 1e-15;
  return std::log(std::max(probability, kLeast) /
                  std::max(1 - probability, kLeast));
}

Vector Regression::Fit(std::span<const Point> points) const {
  Vector curve = start;
  double loss = LogLoss(*this, points, curve);
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const Vector step = NewtonStep(*this, points, curve);
    const double previous = loss;
    for (int halvings = 0; halvings < 12 && loss == previous; ++halvings) {
      Vector next;
      for (size_t i = 0; i < 3; ++i) {
        next[i] = std::clamp(curve[i] + std::ldexp(step[i], -halvings),
                             lowest[i], highest[i]);
      }
      if (const double tried = LogLoss(*this, points, next); tried < loss) {
        loss = tried;
        curve = next;
      }
    }
    if (previous - loss < 0.01) break;
  }
  return curve;
}

double Curve::LogOdds(double lead) const {
  return Dot(Terms(lead), {linear, logarithmic, offset});
}

double Curve::LeadFor(double probability) const {
  const double wanted = std::log(probability / (1 - probability));
  double low = 0;
  double high = 1e6;
  while (high - low > 1e-4) {
    const double middle = (low + high) / 2;
    (LogOdds(middle) < wanted ? low : high) = middle;
  }
  return high;
}

Curve Calibrate(const LeadHistogram& held_out, const Curve& expected,
                bool two_labels) {
  Vector curve = {expected.linear, expected.logarithmic, expected.offset};
  std::vector<Point> points;
  for (const double lead : kImaginedLeads) {
    const double p = Sigmoid(Dot(Terms(lead), curve));
    points.push_back(
        {Terms(lead), kImaginedLessons * p, kImaginedLessons * (1 - p)});
  }
  for (int bin = 1; bin <= LeadHistogram::kBins; ++bin) {
    const auto right = static_cast<double>(held_out.count(bin));
    const auto wrong = static_cast<double>(held_out.count(-bin));
    if (right + wrong == 0) continue;
    points.push_back({Terms(LeadHistogram::LeadOf(bin)), right, wrong});
  }

  // A tie is even odds at best.
  constexpr double kAny = std::numeric_limits<double>::infinity();
  curve =
      Regression{curve, {0, kMinSlope, two_labels ? 0.0 : -10}, {kAny, kAny, 0}}
          .Fit(points);
  return {curve[0], curve[1], curve[2]};
}

}  // namespace tamis
