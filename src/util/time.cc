#include "util/time.h"

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {

absl::StatusOr<int64_t> ParseTime(std::string_view text) {
  text = Trim(text);
  for (const char* format :
       {"%Y-%m-%d", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%E*S",
        "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%dT%H:%M%Ez", "%Y-%m-%dT%H:%M:%E*S%Ez",
        "%Y-%m-%d %H:%M:%E*S%Ez"}) {
    absl::Time time;
    if (absl::ParseTime(format, ToAbsl(text), absl::LocalTimeZone(), &time,
                        nullptr)) {
      return absl::ToUnixMicros(time);
    }
  }
  // A smaller number is more likely a year or a date than a time in the 1970s.
  const auto seconds =
      ParseNumber<double>(text.substr(text.starts_with('@') ? 1 : 0));
  if (seconds && *seconds >= 1e9 && *seconds < 1e11) {
    return static_cast<int64_t>(*seconds * 1e6);
  }
  const bool days = text.ends_with('d');
  std::string age_text(text);
  if (days) age_text.back() = 'h';
  absl::Duration age;
  if (absl::ParseDuration(age_text, &age) && age > absl::ZeroDuration()) {
    return absl::ToUnixMicros(absl::Now() - age * (days ? 24 : 1));
  }
  return BadUsage(
      "'{}' is not a time like 2027-01-31, 2027-01-31T09:30:00Z or 12h",
      OneLine(text));
}

}  // namespace tamis
