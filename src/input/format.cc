// Chooses the format of a file and hands it to that reader.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "input/layout.h"
#include "input/readers.h"
#include "mail/headers.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::array<std::string_view, 11> kNames = {
    "auto", "lines", "tsv",     "csv",    "jsonl", "fasttext",
    "mail", "mbox",  "maildir", "folder", "index"};

std::filesystem::path PlainName(std::string_view path) {
  std::filesystem::path name =
      Lower(std::filesystem::path(path).filename().string());
  for (const char* packed : {".gz", ".xz", ".zst", ".bz2"}) {
    if (name.extension() == packed) return name.stem();
  }
  return name;
}

// What has arrived, once that has a whole line. Waiting for more would hold up
// a stream of lines.
std::string_view PeekStart(Stream* stream) {
  while (stream->buffered().size() < kSniffedBytes &&
         stream->buffered().find_first_of("\r\n") == std::string_view::npos &&
         stream->Fill()) {
  }
  return stream->buffered();
}

bool LooksLikeJson(std::string_view start) {
  // A bracket alone is all that a pipe may have brought so far.
  static const RE2 kStart(
      R"(^(?:\xef\xbb\xbf)?\s*(\[\s*)?(\{\s*"[^"\n]*"\s*:|[\[{]\s*\n\s*$))",
      RE2::Latin1);
  return RE2::PartialMatch(ToRe2(start.substr(0, kSniffedBytes)), kStart);
}

// fastText's labels may be anywhere on the line.
bool LooksLikeFastText(std::string_view start) {
  static const RE2 kLabel(R"(^\s*([^\r\n]*[ \t])?__label__\S)", RE2::Latin1);
  return RE2::PartialMatch(ToRe2(start.substr(0, 16 * kSniffedBytes)), kLabel);
}

// Lines like "-1 2.0 'tag|words cold soup". Without a namespace after the bar,
// a single line could well be plain text.
bool LooksLikeVowpalWabbit(std::string_view start) {
  static const RE2 kLine(R"([-+]?\d[-+\d.,: ]* ('?\w+ ?)?\|(\S*) \S.*)",
                         RE2::Latin1);
  size_t evidence = 0;
  for (start = start.substr(0, kSniffedBytes);
       start.find('\n') != std::string_view::npos || evidence == 0;) {
    std::string name_space;
    if (!RE2::FullMatch(ToRe2(TakeUntil(&start, '\n')), kLine, nullptr,
                        &name_space)) {
      return false;
    }
    evidence += name_space.empty() ? 1 : 2;
  }
  return evidence > 1;
}

// Whether one of the first lines is a header with the text's column. Prose has
// a space after its commas, so a line like that, or one that is not the first,
// has to name the label or the id too.
bool HasHeader(std::string_view start, char delimiter,
               const InputOptions& options) {
  start = start.substr(0, kSniffedBytes);
  for (size_t place = 0; place < kMaxTitleRows && !start.empty(); ++place) {
    std::string_view line = start.substr(0, start.find_first_of("\r\n"));
    start.remove_prefix(std::min(line.size() + 1, start.size()));
    const size_t first = line.find(delimiter);
    if (first == std::string_view::npos) continue;
    const bool plain = place == 0 && !line.substr(first + 1).starts_with(' ');
    std::vector<std::string_view> names;
    while (!line.empty()) {
      const std::string_view name = Trim(TakeUntil(&line, delimiter));
      const bool quoted =
          name.size() > 2 && name.starts_with('"') && name.ends_with('"');
      names.push_back(quoted ? name.substr(1, name.size() - 2) : name);
    }
    const auto has = [&](std::string_view wanted) {
      return std::ranges::any_of(
          names, [&](auto name) { return SameName(name, wanted); });
    };
    const ColumnNames wanted = ChooseColumns(options, has);
    if (has(wanted.text[0]) && (plain || has(wanted.label) || has(wanted.id)))
      return true;
  }
  return false;
}

// For text that is not mail, and whose name does not say.
absl::StatusOr<Format> RowFormat(std::string_view start, const Emitter& out) {
  const InputOptions& options = out.options();
  if (LooksLikeJson(start)) return Format::kJsonl;
  const std::string_view line =
      start.substr(0, std::min(start.find_first_of("\r\n"), kSniffedBytes));
  const bool tabs = line.find('\t') != std::string::npos;
  if (options.NamesColumns()) {
    return tabs ? Format::kTsv : Format::kCsv;
  }
  if (LooksLikeFastText(start)) return Format::kFastText;
  const std::string extension = PlainName(out.name()).extension();
  if (extension == ".vw" || LooksLikeVowpalWabbit(start)) {
    return BadData(
        "it is in Vowpal Wabbit's format; convert it to label<TAB>text, or "
        "give --format lines if it is plain text");
  }
  if (HasHeader(start, '\t', options)) return Format::kTsv;
  if (HasHeader(start, ',', options) || HasHeader(start, ';', options)) {
    return Format::kCsv;
  }
  return tabs && out.needs_labels() && extension != ".txt" ? Format::kTsv
                                                           : Format::kLines;
}

// Gives kAuto for what is not mail.
Format MailFormat(Stream* stream, const Emitter& out) {
  const InputOptions& options = out.options();
  if (options.table || !options.text_columns.empty()) return Format::kAuto;
  const bool piped = out.path() == "-";
  std::string_view start = PeekStart(stream);
  if (!piped) {
    // The file may be a named pipe, which only the start of mail should hold
    // up.
    if (start.starts_with("From ") ||
        (!HeaderName(start).empty() && !LooksLikeJson(start))) {
      start = stream->Peek(kSniffedBytes);
    }
    if (LooksLikeMbox(start)) return Format::kMbox;
  }
  if (LooksLikeMail(start)) return Format::kMail;
  const bool rows = PlainName(out.name()).extension() == ".txt" ||
                    start.starts_with("__label__") || LooksLikeJson(start);
  const bool expected = options.profile == Profile::kMail || options.attached;
  return expected && !rows ? Format::kMail : Format::kAuto;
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
  if (!rows && !(out.options().feature_columns.empty() &&
                 out.options().indicator_columns.empty() &&
                 out.options().weight_column.empty())) {
    return BadUsage("it is read as '{}', which has no columns", name);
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
  if (name == "json") return Format::kJsonl;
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
  if (extension == ".csv" || extension == ".xlsx" || extension == ".xlsm")
    return Format::kCsv;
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

absl::Status ReadStream(Stream stream, Format format, Emitter* out) {
  if (out->is_sheet()) return ReadRows(&stream, Format::kCsv, out);
  TAMIS_RETURN_IF_ERROR(RefuseKnownBinary(PeekStart(&stream)));
  if (format == Format::kAuto) format = FormatOfName(out->name());
  if (format == Format::kAuto) format = MailFormat(&stream, *out);
  if (format == Format::kMail || format == Format::kMbox) {
    TAMIS_RETURN_IF_ERROR(CheckUsable(format, *out));
    if (format == Format::kMbox) return ReadMbox(&stream, out);
    TAMIS_RETURN_IF_ERROR(RefuseUnlessMail(stream.Peek(1)));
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
  const std::string_view start = PeekStart(&text);
  TAMIS_RETURN_IF_ERROR(text.status());
  TAMIS_RETURN_IF_ERROR(RefuseUnlessText(start));
  if (format == Format::kAuto) {
    TAMIS_ASSIGN_OR_RETURN(format, RowFormat(start, *out));
  }
  TAMIS_RETURN_IF_ERROR(CheckUsable(format, *out));
  if (format == Format::kIndex) return ReadIndex(&text, out);
  if (format == Format::kJsonl) return ReadJson(&text, out);
  if (format == Format::kCsv || format == Format::kTsv) {
    return ReadRows(&text, format, out);
  }
  return ReadLines(&text, format, out);
}

}  // namespace tamis
