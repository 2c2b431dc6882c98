#include "model/calibrator.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/fixed_log.h"

namespace tamis {
namespace {

// Bins are even in log(1 + lead / kFineLead): narrow for close calls, and wide
// enough for the leads of thousands that textbook Naive Bayes gives.
constexpr double kFineLead = 0.5;
constexpr double kBinsPerLog = 14;

// The expected curve weighs as much as this many lessons at each of these
// leads.
constexpr std::array<double, 4> kImaginedLeads = {0.5, 1.5, 3, 6};
constexpr double kImaginedLessons = 3;

constexpr double kMinSlope = 0.02;
constexpr int kMaxIterations = 30;

// SafeLead() needs this many lessons, and fits the tail to at least this many.
constexpr uint64_t kMinLessons = 10;
constexpr double kMinTail = 10;
// It aims below the rate, since new mail is less familiar than replayed mail.
// The factor falls towards the lower one as the lessons come to span the rate.
constexpr double kMaxSafetyFactor = 2;
constexpr double kMinSafetyFactor = 1.2;

double LeadOf(int bin) {
  static const auto kLeads = [] {
    std::array<double, 128> leads{};
    for (size_t i = 1; i < leads.size(); ++i) {
      leads[i] =
          kFineLead * std::expm1((static_cast<double>(i) - 0.5) / kBinsPerLog);
    }
    return leads;
  }();
  return bin < 0 ? -kLeads[-bin] : kLeads[bin];
}

double Sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

using Vector = std::array<double, 3>;  // Coefficients, in the order of Curve.

struct Point {
  Vector terms;
  double right, wrong;
};

double Dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector Terms(double lead) { return {lead, std::log1p(lead), 1}; }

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

int16_t Calibrator::Bin(double lead, bool right) {
  const double place =
      FixedLog(static_cast<float>(1 + std::min(lead, 1e9) / kFineLead)) *
      (kBinsPerLog / kFixedOne);
  const int bin = std::min(static_cast<int>(place) + 1, kBins);
  return static_cast<int16_t>(right ? bin : -bin);
}

bool Calibrator::IsBin(int16_t bin) { return std::abs(bin) <= kBins; }

void Calibrator::Add(uint32_t label, int16_t bin, int sign) {
  if (by_label_.size() <= label) by_label_.resize(label + 1);
  by_label_[label][kBins + bin] += static_cast<uint32_t>(sign);
  all_[kBins + bin] += static_cast<uint32_t>(sign);
}

void Calibrator::Fit(bool two_labels) {
  Vector curve = {expected_.linear, expected_.logarithmic, expected_.offset};
  std::vector<Point> points;
  for (const double lead : kImaginedLeads) {
    const double p = Sigmoid(Dot(Terms(lead), curve));
    points.push_back(
        {Terms(lead), kImaginedLessons * p, kImaginedLessons * (1 - p)});
  }
  for (int bin = 1; bin <= kBins; ++bin) {
    const auto right = static_cast<double>(all_[kBins + bin]);
    const auto wrong = static_cast<double>(all_[kBins - bin]);
    if (right + wrong > 0) points.push_back({Terms(LeadOf(bin)), right, wrong});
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
  curve_ = {curve[0], curve[1], curve[2]};
}

double Calibrator::LogOdds(double lead) const {
  return Dot(Terms(lead), {curve_.linear, curve_.logarithmic, curve_.offset});
}

// The worst scores are taken to fall off exponentially, which lets a few
// hundred lessons say something about one document in a thousand.
double Calibrator::SafeLead(uint32_t label, double rate) const {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  if (label >= by_label_.size()) return kNever;
  const Histogram& histogram = by_label_[label];
  const uint64_t lessons =
      std::accumulate(histogram.begin(), histogram.end(), uint64_t{0});
  if (lessons < kMinLessons) return kNever;
  const double expected = static_cast<double>(lessons) * rate;
  const double allowed =
      expected / std::clamp(1 + kMaxSafetyFactor / expected, kMinSafetyFactor,
                            kMaxSafetyFactor);
  const double tail = std::min(std::max(kMinTail, 2 * allowed),
                               static_cast<double>(lessons) - 1);
  double taken = 0;
  double sum = 0;
  double edge = 0;
  for (int bin = -kBins; taken < tail; ++bin) {
    const double count = std::min<double>(histogram[kBins + bin], tail - taken);
    edge = -LeadOf(bin);
    taken += count;
    sum += count * edge;
  }
  const double excess = std::max(sum / tail - edge, kFineLead / 2);
  return edge + excess * std::log(tail / allowed);
}

void Calibrator::Save(Encoder* out) const {
  out->Put(all_);
  out->PutArray<Histogram>(by_label_);
}

void Calibrator::Load(Decoder* in) {
  all_ = in->Get<Histogram>();
  const std::span<const Histogram> by_label = in->GetArray<Histogram>();
  by_label_.assign(by_label.begin(), by_label.end());
}

}  // namespace tamis
