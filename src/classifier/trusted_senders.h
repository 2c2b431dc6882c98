#ifndef TAMIS_CLASSIFIER_TRUSTED_SENDERS_H_
#define TAMIS_CLASSIFIER_TRUSTED_SENDERS_H_

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace tamis {

// A file of the addresses and domains whose mail is never flagged, one on a
// line. A domain includes those under it. Thread-safe.
class TrustedSenders {
 public:
  // The list is empty until Reload().
  explicit TrustedSenders(std::string path) : path_(std::move(path)) {}

  // Call from one thread at a time. If the file cannot be read, the list stays
  // as it was. kInvalidArgument names the first line that is no address or
  // domain; the others are in effect.
  absl::Status Reload();

  // REQUIRES: `address` is in lower case.
  bool Lists(std::string_view address) const;

 private:
  using Entries = std::set<std::string, std::less<>>;

  const std::string path_;
  std::string text_;     // Of the file, as it was last read,
  absl::Status faults_;  // and what was wrong with it.

  mutable std::mutex mutex_;  // Guards this one.
  Entries entries_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_TRUSTED_SENDERS_H_
