#include "server/recent.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "util/file.h"

namespace tamis {
namespace {

constexpr uint64_t kLatestSpan = 1000;
constexpr uint64_t kUsualSpan = 50000;

// The share has collapsed when it is this part of the usual one or less,
constexpr double kCollapsedPart = 0.25;
// or when there is not one flag among the latest verdicts.
constexpr double kLeastShare = 0.5 / kLatestSpan;
// Below this usual share, chance alone could bring such a fall.
constexpr double kLeastUsualShare = 0.02;

std::string PathIn(const std::string& directory) {
  return directory + "/traffic";
}

}  // namespace

void RecentVerdicts::Average::Add(bool flagged, uint64_t span) {
  verdicts = std::min(verdicts + 1, span);
  share += ((flagged ? 1 : 0) - share) / static_cast<double>(verdicts);
}

RecentVerdicts RecentVerdicts::Load(const std::string& directory) {
  std::istringstream text(ReadFile(PathIn(directory)).value_or(""));
  RecentVerdicts recent;
  for (Average* average : {&recent.latest_, &recent.usual_}) {
    if (!(text >> average->verdicts >> average->share) ||
        average->verdicts > kUsualSpan || average->share < 0 ||
        average->share > 1) {
      return {};
    }
  }
  return recent;
}

absl::Status RecentVerdicts::Save(const std::string& directory) const {
  NewFile file(PathIn(directory), NewFile::Owner::kDirectory);
  for (const Average& average : {latest_, usual_}) {
    file.Append(fmt::format("{} {:.9f}\n", average.verdicts, average.share));
  }
  return file.Publish(/*durable=*/false);
}

void RecentVerdicts::Add(bool flagged) {
  latest_.Add(flagged, kLatestSpan);
  usual_.Add(flagged, kUsualSpan);
}

std::optional<std::string> RecentVerdicts::Warning() const {
  if (latest_.verdicts < kLatestSpan) return std::nullopt;
  if (latest_.share < kLeastShare) return "no recent mail was flagged";
  if (usual_.share < kLeastUsualShare ||
      latest_.share > kCollapsedPart * usual_.share) {
    return std::nullopt;
  }
  return fmt::format(
      "the share of mail that is flagged has fallen from {:.1f}% to {:.1f}%",
      100 * usual_.share, 100 * latest_.share);
}

void RecentVerdicts::AddTo(JsonWriter* json) const {
  if (verdicts() == 0) return;
  json->Key("recent").Open('{').Member("verdicts", verdicts());
  json->Member("flagged",
               std::lround(flagged_share() * static_cast<double>(verdicts())));
  json->Member("flagged_share", flagged_share()).Close('}');
}

}  // namespace tamis
