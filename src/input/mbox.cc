// The mbox variants cannot be told apart, so one reader takes them all: it
// trusts a Content-Length that ends at a separator, and otherwise splits only
// at a "From " line that looks like an envelope and has a header after it.

#include <filesystem>

#include "input/readers.h"
#include "mail/headers.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxEnvelopeBytes = 1000;

bool IsSeparator(std::string_view bytes, bool after_blank_line) {
  static const RE2 kDated(R"(From .*(\d:\d\d.*\d{4}|\d{4}.*\d:\d\d).*)",
                          RE2::Latin1);
  static const RE2 kUndated(R"(From +(-|\S+@\S+|MAILER-DAEMON)?)", RE2::Latin1);
  static const RE2 kLoose(R"(From +(\S+|\S+@\S+ .*|- .*))", RE2::Latin1);
  if (!bytes.starts_with("From ")) return false;
  bytes = bytes.substr(0, 2 * kMaxEnvelopeBytes);
  const std::string_view line = Trim(TakeUntil(&bytes, '\n'));
  if (HeaderName(bytes).empty() && !bytes.starts_with(">From ")) return false;
  return line == "From" || RE2::FullMatch(ToRe2(line), kDated) ||
         RE2::FullMatch(ToRe2(line), kUndated) ||
         (after_blank_line && RE2::FullMatch(ToRe2(line), kLoose));
}

class MboxReader {
 public:
  MboxReader(Stream* stream, Emitter* out) : stream_(stream), out_(out) {}

  absl::Status Read() {
    if (stream_->Peek(3).starts_with(kByteOrderMark)) stream_->Skip(3);
    for (auto line = PeekLine(); line && Trim(line->text).empty();
         line = PeekLine()) {
      Skip(*line);
    }
    if (PeekLine() && !stream_->buffered().starts_with("From ")) {
      return BadData(
          "it does not start with a 'From ' line, as a mailbox does; for one "
          "message, give --format mail");
    }
    for (uint64_t place = 1; PeekLine(); ++place) {
      Item* item = out_->Begin(line_);
      item->type = Document::Type::kMail;
      ReadMessage(item);
      TAMIS_RETURN_IF_ERROR(stream_->status());
      // Many single messages are saved with their envelope line.
      const bool alone = place == 1 && !PeekLine() &&
                         FormatOfName(out_->name()) != Format::kMbox;
      if (alone) {
        item->line = 0;
      } else {
        item->id = fmt::format("{}:{}", out_->path(), place);
      }
      if (FindHeader(item->content, "subject")
              .ends_with("FOLDER INTERNAL DATA") &&
          place == 1) {
        continue;
      }
      if (out_->options().need_labels && IsExpunged(item->content)) {
        out_->LeaveOut(Emitter::Omission::kDeleted);
        continue;
      }
      TAMIS_RETURN_IF_ERROR(out_->Emit());
    }
    return stream_->status();
  }

 private:
  std::optional<Stream::Line> PeekLine() {
    return stream_->PeekLine(0, /*bare_cr=*/false);
  }

  void Skip(const Stream::Line& line) {
    stream_->SkipLine(line, /*bare_cr=*/false);
    ++line_;
  }

  // The length of the body that starts here, if the headers give it rightly.
  size_t TrustedLength(std::string_view headers) {
    const size_t length =
        ParseNumber<size_t>(FindHeader(headers, "content-length")).value_or(0);
    if (length == 0 || length > kMaxDocumentBytes) return 0;
    const std::string_view bytes =
        stream_->Peek(length + 2 * kMaxEnvelopeBytes);
    if (bytes.size() < length) return 0;
    std::string_view rest = bytes.substr(length, 2 * kMaxEnvelopeBytes);
    rest.remove_prefix(std::min(rest.find_first_not_of("\r\n"), rest.size()));
    return rest.empty() || IsSeparator(rest, true) ? length : 0;
  }

  void ReadMessage(Item* item) {
    std::string& message = item->content;
    Skip(*PeekLine());
    bool in_headers = true;
    size_t blank_size = 0;  // Of the last line, if it was blank.
    size_t protected_bytes = 0;
    while (std::optional<Stream::Line> line = PeekLine()) {
      if (protected_bytes == 0 && line->text.starts_with("From ")) {
        if (IsSeparator(stream_->Peek(2 * kMaxEnvelopeBytes), blank_size > 0))
          break;
        line = PeekLine();
      }
      std::string_view bytes = stream_->buffered().substr(0, line->size);
      protected_bytes -= std::min(protected_bytes, bytes.size());
      const size_t quotes = bytes.find_first_not_of('>');
      if (quotes > 0 && quotes < bytes.size() &&
          bytes.substr(quotes).starts_with("From ")) {
        bytes.remove_prefix(1);
      }
      blank_size = bytes == "\n" || bytes == "\r\n" ? bytes.size() : 0;
      if (message.size() + bytes.size() > kMaxDocumentBytes) {
        item->error = DocumentTooLarge();
        message.clear();
      }
      if (item->error.ok()) message += bytes;
      Skip(*line);
      if (blank_size > 0 && std::exchange(in_headers, false)) {
        protected_bytes = TrustedLength(message);
      }
    }
    // The last blank line belongs to the separator.
    if (item->error.ok()) message.resize(message.size() - blank_size);
  }

  Stream* const stream_;
  Emitter* const out_;
  uint64_t line_ = 1;
};

}  // namespace

bool LooksLikeMbox(std::string_view start) {
  start = WithoutByteOrderMark(start);
  start.remove_prefix(std::min(start.find_first_not_of("\r\n"), start.size()));
  return IsSeparator(start, /*after_blank_line=*/true);
}

absl::Status ReadMbox(Stream* stream, Emitter* out) {
  return MboxReader(stream, out).Read();
}

absl::Status ReadLabelledMailbox(Stream stream, Emitter* out) {
  const std::string_view start = stream.Peek(kSniffedBytes);
  TAMIS_RETURN_IF_ERROR(RefuseKnownBinary(start));
  const bool takeout = !GmailLabels(start).empty();
  const Place place =
      PlaceOfFolder(std::filesystem::path(out->name()).stem().native());
  if (!takeout && !out->Reads(place)) {
    return BadUsage(
        "--label-from-folder needs a folder, a mailbox from Google Takeout, or "
        "one named Inbox, Archive or Junk; otherwise give --label");
  }
  out->SetPlace(takeout ? Place::kOther : place);
  return ReadMbox(&stream, out);
}

}  // namespace tamis
