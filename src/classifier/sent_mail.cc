#include "classifier/sent_mail.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "mail/correspondence.h"
#include "util/coding.h"
#include "util/hash.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// A key's low bits choose its bucket. A slot has the day in place of those.
constexpr uint64_t kLowBits = 0xffff;
using Bucket = std::array<uint64_t, 16>;

uint64_t OffsetOf(uint64_t key) { return (key & kLowBits) * sizeof(Bucket); }
uint64_t DayIn(uint64_t slot) { return slot & kLowBits; }
bool Holds(uint64_t slot, uint64_t key) { return (slot ^ key) <= kLowBits; }

// The file is sparse, and what lies past its end is empty too.
Bucket ReadBucket(const File& file, uint64_t key) {
  Bucket bucket{};
  file.ReadAt(OffsetOf(key), reinterpret_cast<char*>(bucket.data()),
              sizeof(bucket))
      .IgnoreError();
  return bucket;
}

uint64_t DayNumber(absl::CivilDay day) {
  return static_cast<uint64_t>(std::max<int64_t>(day - absl::CivilDay(), 0));
}

uint64_t Today() {
  return DayNumber(absl::ToCivilDay(absl::Now(), absl::UTCTimeZone()));
}

// The clock of another machine may be a little ahead.
bool IsCurrent(uint64_t day, uint64_t today) {
  return day <= today + 1 && day + SentMail::kLifetimeDays >= today;
}

uint64_t KeyOf(std::string_view address) {
  const size_t at = std::min(address.rfind('@'), address.size());
  std::string plain = Lower(address);
  const size_t tag = std::min(address.find('+', 1), at);
  return Hash(plain.erase(tag, at - tag));
}

uint64_t KeyOf(uint64_t recipient, std::string_view id) {
  return Hash(id, recipient);
}

bool Note(std::string_view message, std::span<const std::string> recipients,
          uint64_t day, std::vector<SentEntry>* entries) {
  if (recipients.empty() || !IsCurrent(day, Today()) ||
      IsAutomaticAnswer(message)) {
    return false;
  }
  const std::string_view id = MessageId(message);
  for (const std::string& recipient : recipients.first(
           std::min(recipients.size(), SentMail::kMaxRecipients))) {
    const uint64_t key = KeyOf(recipient);
    entries->push_back({key, day});
    if (!id.empty()) entries->push_back({KeyOf(key, id), day});
  }
  return true;
}

std::string PathIn(std::string_view model_path) {
  return std::string(model_path) + "/sent";
}

absl::StatusOr<File> OpenToWrite(const std::string& directory) {
  const std::string path = PathIn(directory);
  if (access(path.c_str(), F_OK) != 0) {
    // So that two processes cannot each make their own.
    TAMIS_ASSIGN_OR_RETURN(
        const File lock,
        File::Lock(directory, LOCK_EX, std::chrono::seconds(1)));
    if (access(path.c_str(), F_OK) != 0) {
      // Whoever may read the model may read this.
      NewFile file(path, NewFile::Owner::kDirectory, directory + "/log");
      TAMIS_RETURN_IF_ERROR(file.Publish(/*durable=*/false));
    }
  }
  return File::Open(path, O_RDWR | O_NOFOLLOW);
}

}  // namespace

bool SentMail::NoteSending(std::string_view message,
                           std::span<const std::string> recipients,
                           std::vector<SentEntry>* entries) {
  return Note(message, recipients, Today(), entries);
}

bool SentMail::NoteSaved(std::string_view message,
                         std::vector<SentEntry>* entries) {
  const std::optional<absl::CivilDay> day = DayWritten(message);
  return Note(message, Recipients(message),
              day ? std::min(DayNumber(*day), Today()) : Today(), entries);
}

absl::Status SentMail::Store(std::string_view model_path,
                             std::span<const SentEntry> entries) {
  if (entries.empty()) return absl::OkStatus();
  TAMIS_ASSIGN_OR_RETURN(const File file, OpenToWrite(std::string(model_path)));
  const uint64_t today = Today();
  const auto freshness = [today](uint64_t slot) {
    return IsCurrent(DayIn(slot), today) ? DayIn(slot) : 0;
  };
  for (const SentEntry& entry : entries) {
    if (!IsCurrent(entry.day, today)) continue;
    Bucket bucket = ReadBucket(file, entry.key);
    auto* slot = std::ranges::find_if(
        bucket, [&](uint64_t each) { return Holds(each, entry.key); });
    if (slot == bucket.end()) {
      slot = std::ranges::min_element(bucket, {}, freshness);
    }
    const uint64_t wanted = (entry.key & ~kLowBits) | entry.day;
    if (*slot == wanted || freshness(*slot) > entry.day) continue;
    const auto index = static_cast<size_t>(slot - bucket.begin());
    TAMIS_RETURN_IF_ERROR(file.WriteAt(
        OffsetOf(entry.key) + index * sizeof(wanted), BytesOf(wanted)));
  }
  return absl::OkStatus();
}

SentMail SentMail::Open(std::string_view model_path) {
  SentMail sent;
  if (auto file = File::Open(PathIn(model_path), O_RDONLY); file.ok()) {
    sent.file_ = *std::move(file);
  }
  return sent;
}

bool SentMail::WentTo(std::string_view address) const {
  return Has(KeyOf(address));
}

bool SentMail::AnyWentTo(std::string_view address,
                         std::span<const std::string_view> ids) const {
  const uint64_t recipient = KeyOf(address);
  return std::ranges::any_of(
      ids, [&](std::string_view id) { return Has(KeyOf(recipient, id)); });
}

bool SentMail::Has(uint64_t key) const {
  return !empty() &&
         std::ranges::any_of(ReadBucket(file_, key), [key](uint64_t slot) {
           return Holds(slot, key) && IsCurrent(DayIn(slot), Today());
         });
}

}  // namespace tamis
