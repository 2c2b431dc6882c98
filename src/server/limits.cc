#include "server/limits.h"

#include <utility>

#include "output/text.h"
#include "util/guarded.h"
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
  const uint64_t before = charged_;
  if (Overdraw(bytes) || bytes <= before) return true;
  Overdraw(before);
  return false;
}

bool Budget::Share::Overdraw(uint64_t bytes) {
  const uint64_t charge = bytes > Limits::kQuickBytes ? bytes : 0;
  // The difference wraps round when the share shrinks.
  if (charge != charged_)
    budget_->used_ += charge - std::exchange(charged_, charge);
  return charge == 0 || budget_->used_ <= budget_->limit_;
}

void Body::Reset(uint64_t limit, Excess excess) {
  if (bytes_.capacity() > Limits::kQuickBytes) std::string().swap(bytes_);
  bytes_.clear();
  share_.Resize(0);
  limit_ = limit;
  excess_ = excess;
  received_ = 0;
  refusal_ = absl::OkStatus();
}

void Body::Expect(uint64_t size) {
  if (size > limit_ && excess_ == Excess::kRefused) Refuse(TooLarge(limit_));
}

void Body::Append(std::string_view bytes) {
  received_ += bytes.size();
  Expect(received_);
  if (!refusal_.ok()) return;
  bytes = bytes.substr(0, limit_ - bytes_.size());
  if (share_.Resize(bytes_.size() + bytes.size())) {
    Refuse(Guarded([&] { bytes_ += bytes; }));
  } else {
    Refuse(TooBusy("its buffers are full"));
  }
}

bool Body::Extend(uint64_t bytes, uint64_t most) {
  if (!refusal_.ok() || limit_ + bytes > most || !share_.Resize(limit_ + bytes))
    return false;
  limit_ += bytes;
  return true;
}

void Body::Shorten(size_t size) {
  bytes_.resize(size);
  received_ = size;
}

void Body::Refuse(const absl::Status& why) {
  if (why.ok() || !refusal_.ok()) return;
  refusal_ = why;
  std::string().swap(bytes_);
  share_.Resize(0);
}

}  // namespace tamis
