#ifndef TAMIS_SERVER_LIMITS_H_
#define TAMIS_SERVER_LIMITS_H_

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "tamis/document.h"

namespace tamis {

// What a client may ask of the daemon. See docs/limits.md.
struct Limits {
  // A request's first line and headers, in every protocol.
  static constexpr size_t kMaxHeadBytes = size_t{64} << 10;
  // A request up to this size is answered on the thread that read it.
  static constexpr size_t kQuickBytes = size_t{128} << 10;
  // A small request can have a large reply, as from a model of many labels. So
  // only this many are answered between two looks at the size of the output.
  static constexpr size_t kRequestsAtOnce = 16;
  // Requests past this size queue only behind each other.
  static constexpr size_t kLargeBytes = size_t{2} << 20;

  // How much of a message is read. A lesson is known by its content, so one
  // that was cut short could not be forgotten or relabelled from its file.
  uint64_t mail_bytes(bool lesson) const {
    return lesson ? kMaxDocumentBytes : message_bytes;
  }

  // A JSON line or body has room for that much in base64.
  uint64_t json_bytes(bool lesson = false) const {
    return mail_bytes(lesson) / 2 * 3 + kMaxHeadBytes;
  }

  // Compressed data of this size holds more than `plain` bytes.
  static uint64_t PackedBytes(uint64_t plain) {
    return 2 * (plain + kQuickBytes);
  }

  // A connection is not read while this many bytes of replies wait for it.
  uint64_t unsent_bytes() const {
    return std::max<uint64_t>(buffered_bytes / 4, kQuickBytes);
  }

  uint64_t message_bytes = kMaxDocumentBytes;   // Also once it is inflated.
  uint64_t buffered_bytes = uint64_t{1} << 30;  // Over all connections.
  size_t connections = 4096;
  std::chrono::milliseconds idle_time = std::chrono::hours(1);
  std::chrono::milliseconds request_time = std::chrono::minutes(2);
};

// The bytes that all connections may hold together. Thread-safe.
class Budget {
 public:
  explicit Budget(uint64_t limit) : limit_(limit) {}

  uint64_t used() const { return used_; }

  // One holder's part, which is given back on destruction. The first
  // Limits::kQuickBytes are free, so ordinary mail flows whatever others hold.
  class Share {
   public:
    explicit Share(Budget* budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { Overdraw(0); }

    // Returns false, and changes nothing, if the budget has no room.
    bool Resize(uint64_t bytes);

    // For bytes that exist already, and so count even if the budget has no
    // room. Returns whether it had.
    bool Overdraw(uint64_t bytes);

   private:
    Budget* const budget_;
    uint64_t charged_ = 0;
  };

 private:
  const uint64_t limit_;
  std::atomic<uint64_t> used_ = 0;
};

// The bytes of a request as they arrive. If it cannot hold them, it drops them
// all and says why.
class Body {
 public:
  // What becomes of a body that is longer than its limit.
  enum class Excess { kRefused, kCutOff };

  Body(Budget* budget, uint64_t limit, Excess excess = Excess::kRefused)
      : share_(budget), limit_(limit), excess_(excess) {}

  // Empties it for the next request.
  void Reset(uint64_t limit, Excess excess = Excess::kRefused);

  // Refuses at once a body that is announced to be too long.
  void Expect(uint64_t size);
  void Append(std::string_view bytes);
  void Refuse(const absl::Status& why);
  // Raises the limit by `bytes`, unless that passes `most` or the budget.
  bool Extend(uint64_t bytes, uint64_t most);
  // Makes it as if only the first `size` bytes had come.
  void Shorten(size_t size);

  uint64_t room() const { return limit_ - bytes_.size(); }
  // Whether it would keep no more bytes.
  bool full() const { return !refusal_.ok() || received_ > limit_; }
  const absl::Status& refusal() const { return refusal_; }
  std::string_view bytes() const { return bytes_; }
  uint64_t received() const { return received_; }  // Dropped ones too.

 private:
  Budget::Share share_;
  uint64_t limit_;
  Excess excess_;
  std::string bytes_;
  uint64_t received_ = 0;
  absl::Status refusal_;
};

absl::Status TooLarge(uint64_t limit);
absl::Status TooBusy(std::string_view why);

}  // namespace tamis

#endif  // TAMIS_SERVER_LIMITS_H_
