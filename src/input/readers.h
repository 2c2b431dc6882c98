// The reader of each format, and what they share.

#ifndef TAMIS_INPUT_READERS_H_
#define TAMIS_INPUT_READERS_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "input/emitter.h"
#include "input/input.h"
#include "input/stream.h"

namespace tamis {

// How much of a file's start is looked at to tell what it is.
inline constexpr size_t kSniffedBytes = 4096;

// Reads one file's stream, in the given format or the one that its name and
// first bytes choose.
absl::Status ReadStream(Stream stream, Format format, Emitter* out);

// These take UTF-8.
absl::Status ReadLines(Stream* stream, Format format, Emitter* out,
                       uint64_t first_line = 1);
absl::Status ReadRows(Stream* stream, Format format, Emitter* out);
absl::Status ReadJson(Stream* stream, Emitter* out);
absl::Status ReadIndex(Stream* stream, Emitter* out);

absl::Status ReadMbox(Stream* stream, Emitter* out);
absl::Status ReadFolder(const std::string& path, Emitter* out);
// Lines that each name a file in a Maildir, which gives it its label.
absl::Status ReadMaildirIndex(Stream* stream, Emitter* out);
// A mailbox whose name, or whose messages' Gmail labels, give the labels.
absl::Status ReadLabelledMailbox(Stream stream, Emitter* out);

// Whether a file is one that mail programs and desktops leave beside documents.
bool IsClutter(std::string_view path);

// The format that a file's name alone gives, or kAuto.
Format FormatOfName(std::string_view path);

// Whether bytes that start like this are a message, or a mailbox.
bool LooksLikeMail(std::string_view start);
bool LooksLikeMbox(std::string_view start);

// Fails, with its name and advice, on a format that its first bytes give away.
absl::Status RefuseKnownBinary(std::string_view start);
// Fails if the start of what should be UTF-8 is full of control codes.
absl::Status RefuseUnlessText(std::string_view start);
// Both, for a message. What follows a header may be any bytes.
absl::Status RefuseUnlessMail(std::string_view start);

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
