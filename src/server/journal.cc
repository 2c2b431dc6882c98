#include "server/journal.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/time/clock.h"
#include "output/json.h"
#include "util/guarded.h"
#include "util/sleep.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr auto kFlushInterval = std::chrono::milliseconds(50);
constexpr size_t kMaxPendingBytes = size_t{8} << 20;
constexpr size_t kMaxLineBytes = 2000;

}  // namespace

Journal::Journal(std::function<void(std::string_view)> sink)
    : sink_(std::move(sink)) {
  if (!sink_) return;
  writer_ = std::jthread([this](const std::stop_token& stop) {
    for (bool more = true; more;) {
      more = Sleep(stop, kFlushInterval);
      Guarded([this] { Flush(); }).IgnoreError();
    }
  });
}

void Journal::Write(std::string_view line) {
  if (!sink_) return;
  line = Utf8Prefix(line, kMaxLineBytes);
  const std::scoped_lock lock(mutex_);
  if (lines_.size() > kMaxPendingBytes) {
    ++dropped_;
    return;
  }
  lines_ += line;
  std::for_each(lines_.end() - std::ssize(line), lines_.end(), [](char& c) {
    c = static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  });
  lines_ += '\n';
}

void Journal::Flush() {
  std::string lines;
  {
    const std::scoped_lock lock(mutex_);
    lines.swap(lines_);
    if (dropped_ > 0) {
      lines += fmt::format("the log was not being read, and lost {} lines\n",
                           std::exchange(dropped_, 0));
    }
  }
  if (lines.empty()) return;
  const std::string time = FormatTime(absl::ToUnixMicros(absl::Now())) + " ";
  std::string stamped;
  for (std::string_view rest = lines; !rest.empty();) {
    stamped.append(time).append(TakeUntil(&rest, '\n')) += '\n';
  }
  sink_(stamped);
}

std::string LogValue(std::string_view text) {
  const bool utf8 = IsUtf8(text);
  std::string value;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= 0x80 ? utf8
                                    : absl::ascii_isgraph(byte) && c != '=' &&
                                          c != '"' && c != '%';
    if (plain) {
      value += c;
    } else {
      value += fmt::format("%{:02X}", byte);
    }
  }
  return value;
}

}  // namespace tamis
