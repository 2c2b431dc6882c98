// Shorthands for making and passing on absl::Status.

#ifndef TAMIS_UTIL_STATUS_H_
#define TAMIS_UTIL_STATUS_H_

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define TAMIS_JOIN_TOKENS(a, b) a##b
#define TAMIS_JOIN(a, b) TAMIS_JOIN_TOKENS(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): these paste declarations.
#define TAMIS_RETURN_IF_ERROR_AS(name, expression)                 \
  do {                                                             \
    if (absl::Status name = (expression); !name.ok()) return name; \
  } while (false)
#define TAMIS_RETURN_IF_ERROR(expression) \
  TAMIS_RETURN_IF_ERROR_AS(TAMIS_JOIN(failed_, __COUNTER__), expression)

#define TAMIS_ASSIGN_OR_RETURN(target, expression)   \
  auto TAMIS_JOIN(result_, __LINE__) = (expression); \
  if (!TAMIS_JOIN(result_, __LINE__).ok())           \
    return TAMIS_JOIN(result_, __LINE__).status();   \
  target = *std::move(TAMIS_JOIN(result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)

namespace tamis {

template <absl::StatusCode kCode>
struct ErrorMaker {
  template <typename... Args>
  absl::Status operator()(fmt::format_string<Args...> format,
                          Args&&... args) const {
    return absl::Status(kCode,
                        fmt::format(format, std::forward<Args>(args)...));
  }
};

// The kinds of failure that callers tell apart.
inline constexpr ErrorMaker<absl::StatusCode::kInvalidArgument> BadData;
inline constexpr ErrorMaker<absl::StatusCode::kFailedPrecondition> BadUsage;
inline constexpr ErrorMaker<absl::StatusCode::kOutOfRange> OverLimit;
inline constexpr ErrorMaker<absl::StatusCode::kNotFound> Missing;
inline constexpr ErrorMaker<absl::StatusCode::kAlreadyExists> Exists;
inline constexpr ErrorMaker<absl::StatusCode::kPermissionDenied> Denied;
inline constexpr ErrorMaker<absl::StatusCode::kDataLoss> Damaged;
inline constexpr ErrorMaker<absl::StatusCode::kUnimplemented> Unsupported;
inline constexpr ErrorMaker<absl::StatusCode::kUnavailable> Unavailable;

inline std::string_view Message(const absl::Status& status) {
  return {status.message().data(), status.message().size()};
}

// `status` with "place: " before its message.
absl::Status At(std::string_view place, const absl::Status& status);

// `status` with a name for RemedyOf() to return.
absl::Status WithRemedy(std::string_view name, absl::Status status);

}  // namespace tamis

#endif  // TAMIS_UTIL_STATUS_H_
