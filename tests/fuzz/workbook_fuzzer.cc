// A sheet becomes CSV that is valid UTF-8 and well quoted. The input is the XML
// of the parts, with a NUL after each, since a changed zip fails its checksums.

#include <archive.h>
#include <archive_entry.h>

#include "fuzz/fuzzing.h"
#include "fuzz/read_bytes.h"
#include "input/row_parser.h"
#include "util/strings.h"

namespace tamis {
namespace {

std::string Zipped(std::string_view parts) {
  std::string bytes(parts.size() + 4096, '\0');
  size_t size = 0;
  archive* const zip = archive_write_new();
  archive_write_set_format_zip(zip);
  archive_write_zip_set_compression_store(zip);
  archive_write_open_memory(zip, bytes.data(), bytes.size(), &size);
  for (const char* name :
       {"_rels/.rels", "book.xml", "_rels/book.xml.rels", "styles", "strings",
        "sheet", "[Content_Types].xml"}) {
    const std::string_view part = TakeUntil(&parts, '\0');
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_header(zip, entry);
    archive_write_data(zip, part.data(), part.size());
    archive_entry_free(entry);
  }
  archive_write_free(zip);
  bytes.resize(size);
  return bytes;
}

}  // namespace

void Fuzz(std::string_view input) {
  const std::string bytes = Zipped(input);
  const std::string name = input.size() % 8 == 0 ? "2" : "";
  // A few bytes can ask for millions of blank rows, which only waste time.
  absl::StatusOr<Stream> sheet = OpenSheet(
      Zip::InMemory(bytes).value(),
      {.sheet = name, .max_bytes = 20000, .note = [](std::string_view) {}});
  std::string csv;
  if (!sheet.ok() || !sheet->ReadDocument(&csv).ok()) return;
  Require(IsUtf8(csv), "the sheet is UTF-8");
  Stream stream = Stream::Of(csv);
  RowParser parser(',', /*quotes=*/true);
  for (Row row; parser.Peek(&stream, 0, &row); stream.Skip(row.bytes)) {
    Require(row.error);
  }
  Collector sink;
  ReadBytes(
      "upload", bytes,
      {.sheet = name, .table = input.size() % 2 == 0, .keep_columns = true},
      &sink)
      .IgnoreError();
}

}  // namespace tamis
