// The reader of each format, and what they share.

#ifndef TAMIS_INPUT_READERS_H_
#define TAMIS_INPUT_READERS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "input/input.h"
#include "input/stream.h"

namespace tamis {

// Checks, labels and numbers the items of all inputs on their way to the sink.
class Emitter {
 public:
  Emitter(const InputOptions& options, ItemSink* sink)
      : options_(options), sink_(sink), label_(options.label) {}

  const InputOptions& options() const { return options_; }

  // Whether the file in hand has to supply its own labels.
  bool needs_labels() const { return options_.need_labels && label_.empty(); }

  void SetPath(std::string_view path) { path_ = path; }
  const std::string& path() const { return path_; }
  // Labels all that follows, unless --label does.
  void SetLabel(std::string_view label);

  // A blank item, to fill in and then Emit().
  Item* Begin(uint64_t line);
  absl::Status Emit();
  absl::Status EmitError(uint64_t line, const absl::Status& error);

  void Note(std::string_view text) { sink_->Note(text); }
  absl::Status Idle() { return sink_->Idle(); }

 private:
  absl::Status Check(const Item& item) const;

  const InputOptions& options_;
  ItemSink* const sink_;
  std::string label_;
  std::string path_;
  Item item_;
  uint64_t count_ = 0;
};

// Reads one file's stream, in the given format or the one that its name and
// first bytes choose.
absl::Status ReadStream(Stream stream, Format format, Emitter* out);

// These take UTF-8.
absl::Status ReadLines(Stream* stream, Format format, Emitter* out,
                       uint64_t first_line = 1);
absl::Status ReadRows(Stream* stream, Format format, Emitter* out);
absl::Status ReadJsonLines(Stream* stream, Emitter* out);
absl::Status ReadIndex(Stream* stream, Emitter* out);

absl::Status ReadMbox(Stream* stream, Emitter* out);
absl::Status ReadFolder(const std::string& path, Emitter* out);

// The format that a file's name alone gives, or kAuto.
Format FormatOfName(std::string_view path);

// Whether bytes that start like this are a message, or a mailbox.
bool LooksLikeMail(std::string_view start);
bool LooksLikeMbox(std::string_view start);

// Fails, with advice, on a workbook or an archive.
absl::Status RefuseBinary(std::string_view start);

// Calls use(text, number) for each line, and reports one that is too long.
template <typename Use>
absl::Status ForEachLine(Stream* stream, Emitter* out, Use use,
                         uint64_t first_line = 1) {
  for (uint64_t number = first_line; const auto line = stream->PeekLine(0);
       ++number) {
    absl::Status status = line->text.size() > kMaxDocumentBytes
                              ? out->EmitError(number, DocumentTooLarge())
                              : use(line->text, number);
    if (!status.ok()) return status;
    stream->SkipLine(*line);
  }
  return stream->status();
}

}  // namespace tamis

#endif  // TAMIS_INPUT_READERS_H_
