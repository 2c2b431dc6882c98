#include "input/stream.h"

#include <algorithm>
#include <cstring>

#include "tamis/document.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;
// Looking for both line ends a stretch at a time keeps the search linear when
// only one of them occurs.
constexpr size_t kSearchBytes = 1024;

size_t FindLineEnd(std::string_view text, size_t from, bool bare_cr) {
  if (!bare_cr) return text.find('\n', from);
  for (; from < text.size(); from += kSearchBytes) {
    const std::string_view stretch = text.substr(from, kSearchBytes);
    const size_t feed = stretch.find('\n');
    const size_t end = std::min(feed, stretch.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return from + end;
  }
  return std::string_view::npos;
}

}  // namespace

absl::Status DocumentTooLarge() {
  return OverLimit("the document is larger than the limit of {} MiB",
                   kMaxDocumentBytes >> 20);
}

Stream Stream::Of(std::string_view bytes) {
  return Stream([bytes](char* buffer, size_t size) mutable {
    const size_t count = bytes.copy(buffer, size);
    bytes.remove_prefix(count);
    return count;
  });
}

bool Stream::Fill() {
  if (ended_) return false;
  if (capacity_ - end_ < kReadBytes / 2) {
    const std::string_view kept = buffered();
    if (2 * kept.size() + kReadBytes > capacity_) {
      capacity_ = 2 * (kept.size() + kReadBytes);
      decltype(buffer_) grown(new char[capacity_]);
      kept.copy(grown.get(), kept.size());
      buffer_ = std::move(grown);
    } else {
      std::memmove(buffer_.get(), kept.data(), kept.size());
    }
    start_ = 0;
    end_ = kept.size();
  }
  const absl::StatusOr<size_t> count = source_(
      buffer_.get() + end_, std::min(capacity_ - end_, 16 * kReadBytes));
  status_ = count.status();
  end_ += count.value_or(0);
  ended_ = count.value_or(0) == 0;
  return !ended_;
}

std::string_view Stream::Peek(size_t size) {
  while (buffered().size() < size && Fill()) {
  }
  return buffered();
}

std::optional<Stream::Line> Stream::PeekLine(size_t offset, bool bare_cr) {
  size_t end = FindLineEnd(buffered(), offset, bare_cr);
  while (end == std::string_view::npos) {
    const size_t searched = buffered().size();
    if (searched - offset > kMaxDocumentBytes || !Fill()) {
      // What is left after a failure is only part of a line.
      if (searched == offset || !status_.ok()) return std::nullopt;
      return Line{buffered().substr(offset), searched - offset};
    }
    end = FindLineEnd(buffered(), searched, bare_cr);
  }
  const bool crlf =
      buffered()[end] == '\r' && Peek(end + 2).substr(end).starts_with("\r\n");
  return Line{buffered().substr(offset, end - offset),
              end - offset + (crlf ? 2 : 1)};
}

void Stream::SkipLine(Line line, bool bare_cr) {
  Skip(line.size);
  while (line.size == line.text.size() && line.size > kMaxDocumentBytes) {
    line = PeekLine(0, bare_cr).value_or(Line{});
    Skip(line.size);
  }
}

absl::Status Stream::ReadDocument(std::string* out) {
  do {
    if (out->size() + buffered().size() > kMaxDocumentBytes) {
      out->clear();
      return DocumentTooLarge();
    }
    out->append(buffered());
    start_ = end_ = 0;
  } while (Fill());
  return status_;
}

absl::StatusOr<size_t> Stream::Read(char* buffer, size_t size) {
  const size_t count = Peek(1).copy(buffer, size);
  Skip(count);
  if (count == 0) TAMIS_RETURN_IF_ERROR(status_);
  return count;
}

}  // namespace tamis
