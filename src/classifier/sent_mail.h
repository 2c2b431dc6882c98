// The memory of whom the site has written to, so that their replies can be
// trusted. It is the file `sent` in a model's directory: a hash table of fixed
// size in which the oldest entries give way. docs/format.md has the layout.
//
// Any number of threads and processes may use the file at once, without locks.
// At worst, one of two entries that are written to one slot together is lost.

#ifndef TAMIS_CLASSIFIER_SENT_MAIL_H_
#define TAMIS_CLASSIFIER_SENT_MAIL_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "util/file.h"

namespace tamis {

// That mail went to someone on a day.
struct SentEntry {
  uint64_t key;  // A hash of the recipient, alone or with the message's id.
  uint64_t day;  // Since 1970, in UTC.
};

class SentMail {
 public:
  static constexpr uint64_t kLifetimeDays = 90;
  static constexpr size_t kMaxRecipients = 1000;  // Of one message.

  // Append the entries for a message that is being sent now, and for one that
  // was saved in a Sent folder. Those return false, and append nothing, if the
  // message is too old, has no recipient or is an automatic answer.
  static bool NoteSending(std::string_view message,
                          std::span<const std::string> recipients,
                          std::vector<SentEntry>* entries);
  static bool NoteSaved(std::string_view message,
                        std::vector<SentEntry>* entries);

  // Makes the file if need be. It does not wait for the disk.
  static absl::Status Store(std::string_view model_path,
                            std::span<const SentEntry> entries);

  // Empty if the file is missing or cannot be read. It reads nothing yet.
  static SentMail Open(std::string_view model_path);

  bool empty() const { return file_.fd() < 0; }

  // Addresses are alike whatever their case and their +tag.
  bool WentTo(std::string_view address) const;
  // Whether a message with one of these ids did.
  bool AnyWentTo(std::string_view address,
                 std::span<const std::string_view> ids) const;

 private:
  bool Has(uint64_t key) const;

  File file_;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_SENT_MAIL_H_
