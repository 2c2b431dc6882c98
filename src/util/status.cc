#include "util/status.h"

#include "absl/strings/cord.h"
#include "tamis/remedy.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr absl::string_view kRemedyKey = "tamis/remedy";

}  // namespace

std::string RemedyOf(const absl::Status& failure) {
  return std::string(failure.GetPayload(kRemedyKey).value_or(absl::Cord()));
}

absl::Status WithRemedy(std::string_view name, absl::Status status) {
  if (!name.empty()) status.SetPayload(kRemedyKey, absl::Cord(ToAbsl(name)));
  return status;
}

absl::Status At(std::string_view place, const absl::Status& status) {
  if (status.ok()) return status;
  return WithRemedy(
      RemedyOf(status),
      {status.code(), fmt::format("{}: {}", place, Message(status))});
}

}  // namespace tamis
