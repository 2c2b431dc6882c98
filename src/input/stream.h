#ifndef TAMIS_INPUT_STREAM_H_
#define TAMIS_INPUT_STREAM_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace tamis {

// A buffered run of bytes. It reads no further ahead than it must, so that a
// line from a pipe is seen as soon as it arrives.
//
// A failure to read looks like the end; check status() there.
class Stream {
 public:
  // Fills up to `size` bytes of `buffer`, and returns how many; 0 at the end.
  using Source =
      std::function<absl::StatusOr<size_t>(char* buffer, size_t size)>;

  struct Line {
    std::string_view text;
    size_t size;  // With its line end.
  };

  explicit Stream(Source source) : source_(std::move(source)) {}

  // `bytes` must outlive the stream.
  static Stream Of(std::string_view bytes);

  // What has been read and not yet skipped. Valid until the next read.
  std::string_view buffered() const {
    return {buffer_.get() + start_, end_ - start_};
  }

  // Reads once more. Returns false at the end.
  bool Fill();

  // buffered(), with at least `size` bytes unless the end comes first.
  std::string_view Peek(size_t size);

  void Skip(size_t size) { start_ += size; }

  // The line that starts `offset` bytes into buffered() and ends at LF, CRLF
  // or, with `bare_cr`, CR. A line longer than kMaxDocumentBytes is cut just
  // past it.
  std::optional<Line> PeekLine(size_t offset, bool bare_cr = true);

  // Skips the line at the start, however long it is.
  void SkipLine(Line line, bool bare_cr = true);

  // Appends all the rest to `*out`, unless that is over kMaxDocumentBytes.
  absl::Status ReadDocument(std::string* out);

  // Acts as a Source itself.
  absl::StatusOr<size_t> Read(char* buffer, size_t size);

  const absl::Status& status() const { return status_; }

 private:
  Source source_;
  std::unique_ptr<char[]> buffer_;  // NOLINT(*-c-arrays): left uninitialised.
  size_t capacity_ = 0, start_ = 0, end_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

absl::Status DocumentTooLarge();

// `bytes` as UTF-8: from the encoding of its byte-order mark, else `encoding`,
// else as it is. What cannot be converted stays invalid.
absl::StatusOr<Stream> DecodeStream(Stream bytes, const std::string& encoding);

}  // namespace tamis

#endif  // TAMIS_INPUT_STREAM_H_
