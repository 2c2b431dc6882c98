#include "server/recent.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "util/file.h"

namespace tamis {
namespace {

constexpr uint64_t kUsualSpan = 50000;

// The share has collapsed when it is this part of the usual one or less,
constexpr double kCollapsedPart = 0.25;
// or when there is not one flag among the latest verdicts.
constexpr double kLeastShare = 0.5 / FadingMean::kRecentSpan;
// Below this usual share, chance alone could bring such a fall.
constexpr double kLeastUsualShare = 0.02;

// Misses are weighed against about this many verdicts. Reports come in bursts,
// which a shorter span would take for a collapse.
constexpr double kMissSpan = 3000;
// Users report perhaps half of what is missed, so from this share on it is most
// of the spam. A healthy filter misses about a tenth.
constexpr double kAlarmingMissedShare = 1.0 / 3;
constexpr double kLeastMisses = 10;

std::string PathIn(const std::string& directory) {
  return directory + "/traffic";
}

void Fade(double* count) {
  // Numbers that faded for ever would become slow to multiply.
  *count = *count < 1e-3 ? 0 : *count * (1 - 1 / kMissSpan);
}

}  // namespace

void FadingMean::Add(double value, uint64_t span) {
  count = std::min(count + 1, span);
  mean += (value - mean) / static_cast<double>(count);
}

RecentVerdicts RecentVerdicts::Load(const std::string& directory) {
  std::istringstream text(ReadFile(PathIn(directory)).value_or(""));
  RecentVerdicts recent;
  for (FadingMean* average : {&recent.latest_, &recent.usual_}) {
    if (!(text >> average->count >> average->mean) ||
        average->count > kUsualSpan || average->mean < 0 || average->mean > 1) {
      return {};
    }
  }
  double flagged = 0;
  double passed = 0;
  double missed = 0;
  if (text >> flagged >> passed >> missed && flagged >= 0 && missed >= 0) {
    recent.flagged_ = flagged;
    recent.passed_ = passed;
    recent.missed_ = missed;
  }
  for (Reporter& reporter : recent.reporters_) {
    if (!(text >> reporter.user >> reporter.doubtful)) reporter = {};
  }
  return recent;
}

absl::Status RecentVerdicts::Save(const std::string& directory) const {
  NewFile file(PathIn(directory), NewFile::Owner::kDirectory);
  for (const FadingMean& average : {latest_, usual_}) {
    file.Append(fmt::format("{} {:.9f}\n", average.count, average.mean));
  }
  file.Append(
      fmt::format("{:.3f} {:.3f} {:.3f}\n", flagged_, passed_, missed_));
  for (const Reporter& reporter : reporters_) {
    file.Append(fmt::format("{} {:.3f}\n", reporter.user, reporter.doubtful));
  }
  return file.Publish(/*durable=*/false);
}

void RecentVerdicts::Add(bool flagged) {
  latest_.Add(flagged ? 1 : 0);
  usual_.Add(flagged ? 1 : 0, kUsualSpan);
  for (double* count : {&flagged_, &passed_, &missed_}) Fade(count);
  for (Reporter& reporter : reporters_) Fade(&reporter.doubtful);
  ++(flagged ? flagged_ : passed_);
}

void RecentVerdicts::AddMiss() { missed_ = std::min(missed_ + 1, passed_); }

void RecentVerdicts::AddDoubtfulMiss(uint64_t user) {
  auto* reporter = std::ranges::find(reporters_, user, &Reporter::user);
  if (reporter == reporters_.end()) {
    reporter = std::ranges::min_element(reporters_, {}, &Reporter::doubtful);
    *reporter = {user};
  }
  const double before = missed_;
  AddMiss();
  reporter->doubtful += missed_ - before;
}

double RecentVerdicts::CountedMisses() const {
  const double most =
      std::ranges::max(reporters_, {}, &Reporter::doubtful).doubtful;
  const double others = std::max(missed_ - most, 0.0);
  return std::min(missed_, 2 * others);
}

std::optional<double> RecentVerdicts::missed_share() const {
  const double missed = CountedMisses();
  if (flagged_ + missed < kLeastMisses) return std::nullopt;
  return missed / (flagged_ + missed);
}

void RecentVerdicts::Warn(ModelInfo* info) const {
  if (!info->flagging) return;
  if (const double share = missed_share().value_or(0);
      CountedMisses() >= kLeastMisses && share >= kAlarmingMissedShare) {
    info->warnings.push_back(fmt::format(
        "users' reports show that {:.0f}% of recent spam was missed",
        100 * share));
  }
  if (latest_.count < FadingMean::kRecentSpan) return;
  if (latest_.mean < kLeastShare) {
    info->warnings.emplace_back("no recent mail was flagged");
  } else if (usual_.mean >= kLeastUsualShare &&
             latest_.mean <= kCollapsedPart * usual_.mean) {
    info->warnings.push_back(fmt::format(
        "the share of mail that is flagged has fallen from {:.1f}% to {:.1f}%",
        100 * usual_.mean, 100 * latest_.mean));
  }
}

void RecentVerdicts::AddTo(JsonWriter* json) const {
  if (verdicts() == 0) return;
  json->Key("recent").Open('{').Member("verdicts", verdicts());
  json->Member("flagged",
               std::lround(flagged_share() * static_cast<double>(verdicts())));
  json->Member("flagged_share", flagged_share());
  if (const auto share = missed_share()) json->Member("missed_share", *share);
  json->Close('}');
}

}  // namespace tamis
