#include "server/limits.h"

#include "output/text.h"
#include "util/status.h"

namespace tamis {

absl::Status TooLarge(uint64_t limit) {
  return OverLimit("the request is larger than the limit of {}",
                   FormatBytes(limit));
}

absl::Status TooBusy(std::string_view why) {
  return absl::ResourceExhaustedError(
      fmt::format("the daemon is too busy: {}", why));
}

bool Budget::Share::Resize(uint64_t bytes) {
  const uint64_t charge = bytes > Limits::kQuickBytes ? bytes : 0;
  if (charge == charged_) return true;
  const uint64_t change = charge - charged_;  // Wraps round when it shrinks.
  if ((budget_->used_ += change) > budget_->limit_ && charge > charged_) {
    budget_->used_ -= change;
    return false;
  }
  charged_ = charge;
  return true;
}

void Body::Reset(uint64_t limit) {
  if (bytes_.capacity() > Limits::kQuickBytes) std::string().swap(bytes_);
  bytes_.clear();
  share_.Resize(0);
  limit_ = limit;
  received_ = 0;
  refusal_ = absl::OkStatus();
}

void Body::Expect(uint64_t size) {
  if (size > limit_) Refuse(TooLarge(limit_));
}

void Body::Append(std::string_view bytes) {
  received_ += bytes.size();
  Expect(received_);
  if (!refusal_.ok()) return;
  if (share_.Resize(received_)) {
    bytes_ += bytes;
  } else {
    Refuse(TooBusy("its buffers are full"));
  }
}

void Body::Refuse(const absl::Status& why) {
  if (why.ok() || !refusal_.ok()) return;
  refusal_ = why;
  std::string().swap(bytes_);
  share_.Resize(0);
}

}  // namespace tamis
