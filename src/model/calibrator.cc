#include "model/calibrator.h"

#include <algorithm>
#include <cmath>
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

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

using Vector = std::array<double, 3>;  // Coefficients, in the order of Curve.

struct Point {
  Vector terms;
  double right, wrong;
};

double Dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector Terms(double lead) { return {lead, std::log(1 + lead), 1}; }

double LogLoss(const std::vector<Point>& points, const Vector& curve) {
  double loss = 0;
  for (const Point& point : points) {
    const double z = Dot(point.terms, curve);
    const double tail = std::log1p(std::exp(-std::abs(z)));
    loss += point.right * (tail + std::max(-z, 0.0)) +
            point.wrong * (tail + std::max(z, 0.0));
  }
  return loss;
}

// Newton's step for the coefficients that are free to move.
Vector NewtonStep(const std::vector<Point>& points, const Vector& curve,
                  const Vector& lowest, bool fit_offset) {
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
    // A tie is even odds at best.
    const bool held = i == 2 ? !fit_offset || (curve[i] >= 0 && gradient[i] > 0)
                             : curve[i] <= lowest[i] && gradient[i] < 0;
    hessian[i][i] += held ? 1e30 : 1e-6;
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
          fit_offset ? gradient[2] / hessian[2][2] : 0};
}

}  // namespace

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

  const Vector lowest = {0, kMinSlope, -10};
  double loss = LogLoss(points, curve);
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    const Vector step = NewtonStep(points, curve, lowest, !two_labels);
    const double previous = loss;
    for (int halvings = 0; halvings < 12 && loss == previous; ++halvings) {
      Vector next;
      for (size_t i = 0; i < 3; ++i) {
        next[i] =
            std::max(lowest[i], curve[i] + std::ldexp(step[i], -halvings));
      }
      next[2] = std::min(next[2], 0.0);
      if (const double tried = LogLoss(points, next); tried < loss) {
        loss = tried;
        curve = next;
      }
    }
    if (previous - loss < 0.01) break;
  }
  return {curve[0], curve[1], curve[2]};
}

}  // namespace tamis
