// Chooses the format of a file and hands it to that reader.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "input/readers.h"
#include "mail/headers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::array<std::string_view, 11> kNames = {
    "auto", "lines", "tsv",     "csv",    "jsonl", "fasttext",
    "mail", "mbox",  "maildir", "folder", "index"};

constexpr size_t kSniffedBytes = 4096;

std::filesystem::path PlainName(std::string_view path) {
  std::filesystem::path name =
      Lower(std::filesystem::path(path).filename().string());
  for (const char* packed : {".gz", ".xz", ".zst", ".bz2"}) {
    if (name.extension() == packed) return name.stem();
  }
  return name;
}

// For text that is not mail, and whose name does not say.
Format RowFormat(std::string_view start, const Emitter& out) {
  const InputOptions& options = out.options();
  const bool piped = out.path() == "-";
  const bool txt = PlainName(out.path()).extension() == ".txt";
  start = start.substr(0, kSniffedBytes);
  const std::string line = Lower(start.substr(0, start.find_first_of("\r\n")));
  const bool tabs = line.find('\t') != std::string::npos;
  const bool columns = options.table || !options.text_columns.empty() ||
                       !options.label_column.empty() ||
                       !options.id_column.empty();
  const bool json = line.starts_with("{\"") || line.starts_with("{ \"");
  if (columns)
    return json ? Format::kJsonl : tabs ? Format::kTsv : Format::kCsv;
  if (piped) return Format::kLines;
  if (line.starts_with("__label__")) return Format::kFastText;
  // Spreadsheets call their tab-separated files .txt.
  if (tabs && ("\t" + line + "\t").find("\ttext\t") != std::string::npos) {
    return Format::kTsv;
  }
  if (txt) return Format::kLines;
  if (json) return Format::kJsonl;
  return tabs && out.needs_labels() ? Format::kTsv : Format::kLines;
}

Format MailFormat(Stream* stream, const Emitter& out) {
  const InputOptions& options = out.options();
  const bool mail_model = options.profile == Profile::kMail;
  if (options.table || !options.text_columns.empty()) return Format::kAuto;
  if (out.path() == "-") {
    // Waiting for more than has arrived would hold up a stream of lines.
    const bool first_lesson = options.profile == Profile::kUndecided &&
                              LooksLikeMail(stream->Peek(1));
    return mail_model || first_lesson ? Format::kMail : Format::kAuto;
  }
  // The file may be a named pipe, which only the start of mail should hold up.
  const std::optional<Stream::Line> first = stream->PeekLine(0);
  const bool may_be_mail = first && (first->text.starts_with("From ") ||
                                     !HeaderName(first->text).empty());
  const std::string_view start = stream->Peek(may_be_mail ? kSniffedBytes : 1);
  if (LooksLikeMbox(start)) return Format::kMbox;
  const bool named = PlainName(out.path()).extension() == ".txt" ||
                     start.starts_with("__label__") || start.starts_with("{\"");
  return LooksLikeMail(start) || (mail_model && !named) ? Format::kMail
                                                        : Format::kAuto;
}

bool HoldsSeveralMessages(std::string_view bytes) {
  if (!LooksLikeMbox(bytes)) return false;
  const size_t next = bytes.find("\nFrom ");
  return next != std::string_view::npos && LooksLikeMbox(bytes.substr(next));
}

absl::Status CheckUsable(Format format, const Emitter& out) {
  const bool rows = format == Format::kTsv || format == Format::kCsv ||
                    format == Format::kJsonl;
  const std::string_view name = kNames[static_cast<size_t>(format)];
  if (out.options().table && !rows) {
    return BadUsage("a table model reads csv, tsv or jsonl, not {}", name);
  }
  if (out.needs_labels() && !rows && format != Format::kFastText &&
      format != Format::kIndex) {
    return BadUsage(
        "it is read as '{}', which has no labels; give --label, or another "
        "--format",
        name);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Format> ParseFormat(std::string_view name) {
  const auto* const found = std::find(kNames.begin(), kNames.end(), name);
  if (found == kNames.end()) {
    return BadUsage("--format {}: choose one of {}", name,
                    fmt::join(kNames, ", "));
  }
  return static_cast<Format>(found - kNames.begin());
}

Format FormatOfName(std::string_view path) {
  const std::filesystem::path name = PlainName(path);
  const std::string extension = name.extension();
  if (name == "index") return Format::kIndex;
  if (extension == ".csv") return Format::kCsv;
  if (extension == ".tsv" || extension == ".tab") return Format::kTsv;
  if (extension == ".eml") return Format::kMail;
  if (extension == ".mbox" || name == "mbox") return Format::kMbox;
  if (extension == ".jsonl" || extension == ".ndjson" || extension == ".json") {
    return Format::kJsonl;
  }
  return Format::kAuto;
}

bool LooksLikeMail(std::string_view start) {
  constexpr std::array<std::string_view, 9> kTelling = {
      "from",     "to",          "subject",      "message-id",  "date",
      "received", "return-path", "content-type", "mime-version"};
  HeaderReader reader(start);
  int headers = 0;
  bool telling = false;
  while (const auto header = reader.Next()) {
    // Lines of text that all start alike, as in a list of subjects, are not
    // mail.
    if (std::ranges::count(kTelling, Lower(header->name)) > 0 && !telling) {
      telling = true;
      ++headers;
    } else if (!StartsWithIgnoreCase(start, header->name) ||
               EqualsIgnoreCase(header->name, "received")) {
      ++headers;
    }
  }
  const bool blank_line =
      reader.rest().starts_with('\n') || reader.rest().starts_with("\r\n");
  return telling && (blank_line || headers >= 2);
}

absl::Status RefuseBinary(std::string_view start) {
  if (start.starts_with("PK\x03\x04") ||
      start.starts_with("\xd0\xcf\x11\xe0")) {
    return BadData(
        "it is a workbook or a zip archive; save the sheet as CSV UTF-8, or "
        "unpack the archive");
  }
  constexpr size_t kTarMagicOffset = 257;
  if (start.size() > kTarMagicOffset && start[kTarMagicOffset - 1] == '\0' &&
      start.substr(kTarMagicOffset).starts_with("ustar")) {
    return BadData("it is a tar archive; unpack it first");
  }
  return absl::OkStatus();
}

absl::Status ReadStream(Stream stream, Format format, Emitter* out) {
  TAMIS_RETURN_IF_ERROR(RefuseBinary(stream.Peek(1)));
  if (format == Format::kAuto) format = FormatOfName(out->path());
  if (format == Format::kAuto) format = MailFormat(&stream, *out);
  if (format == Format::kMail || format == Format::kMbox) {
    TAMIS_RETURN_IF_ERROR(CheckUsable(format, *out));
    if (format == Format::kMbox) return ReadMbox(&stream, out);
    Item* item = out->Begin(0);
    item->type = Document::Type::kMail;
    item->error = stream.ReadDocument(&item->content);
    if (out->path() == "-" && HoldsSeveralMessages(item->content)) {
      out->Note(
          "standard input is read as one message; if it is a mailbox, give "
          "--format mbox");
    }
    return out->Emit();
  }

  TAMIS_ASSIGN_OR_RETURN(
      Stream text, DecodeStream(std::move(stream), out->options().encoding));
  const std::string_view start = text.Peek(1);
  if (start.size() >= 4 && std::ranges::count(start.substr(0, 4), '\0') >= 2) {
    return BadData(
        "it starts with NUL bytes; if it is text, name its encoding, as in "
        "--encoding utf-16le");
  }
  if (format == Format::kAuto) format = RowFormat(start, *out);
  TAMIS_RETURN_IF_ERROR(CheckUsable(format, *out));
  if (format == Format::kIndex) return ReadIndex(&text, out);
  if (format == Format::kJsonl) return ReadJsonLines(&text, out);
  if (format == Format::kCsv || format == Format::kTsv) {
    return ReadRows(&text, format, out);
  }
  return ReadLines(&text, format, out);
}

}  // namespace tamis
