// Tells files that are not text, so that their bytes are never scored.

#include <algorithm>
#include <array>
#include <bitset>

#include "input/readers.h"
#include "mail/headers.h"
#include "util/status.h"

namespace tamis {
namespace {

using namespace std::string_view_literals;  // NOLINT(*-using-namespace)

struct Signature {
  std::string_view bytes, format, advice;
  size_t offset = 0;
};

constexpr std::string_view kExport = "export it as CSV or JSON Lines";
constexpr std::string_view kUnpack = "unpack it first";
constexpr std::string_view kExtract = "extract its text first";

constexpr std::string_view kDoveadm =
    "export the mailbox as a plain Maildir with doveadm backup";

constexpr std::array<Signature, 27> kSignatures = {{
    {"PAR1\x15", "a Parquet file", kExport},
    {"ARROW1\0"sv, "an Arrow or Feather file", kExport},
    {"FEA1\0"sv, "a Feather file", kExport},
    {"\xff\xff\xff\xff", "an Arrow stream", kExport},
    {"Obj\x01", "an Avro file", kExport},
    {"SQLite format 3\0"sv, "an SQLite database", kExport},
    {"\x89HDF", "an HDF5 file", kExport},
    {"\x93NUMPY", "a NumPy array", kExport},
    {"\x80\x04\x95", "a Python pickle", kExport},
    {"\x80\x05\x95", "a Python pickle", kExport},
    {"X\n\0\0\0"sv, "an R data file", kExport},
    {"$FL2@(#)", "an SPSS file", kExport},
    {"<stata_dta>", "a Stata file", kExport},
    {"\xd0\xcf\x11\xe0",
     "an old or encrypted workbook, or another file of Office or Outlook",
     "save a sheet as .xlsx or CSV UTF-8 without a password, and a message as "
     ".eml"},
    {"!BDN", "an Outlook data file", "convert it to mbox, as with readpst"},
    {"2 M1e C", "a file of Dovecot's mdbox or sdbox", kDoveadm},
    {"Dovecot-LZ4\r", "mail that Dovecot has compressed with LZ4", kDoveadm},
    {"CRYPTED\x03\x07", "mail that Dovecot has encrypted", kDoveadm},
    {"%PDF-", "a PDF document", kExtract},
    {"\x89PNG", "a PNG image", kExtract},
    {"\xff\xd8\xff", "a JPEG image", kExtract},
    {"PK\x03\x04", "a zip archive, or a workbook that is packed again",
     kUnpack},
    {"\x1f\x8b", "a gzip file", kUnpack},
    {"7z\xbc\xaf", "a 7z archive", kUnpack},
    {"Rar!\x1a", "a RAR archive", kUnpack},
    {"\x04\x22\x4d\x18", "an LZ4 file", kUnpack},
    {"\0ustar"sv, "a tar archive", kUnpack, 256},
}};

}  // namespace

absl::Status RefuseKnownBinary(std::string_view start) {
  for (const auto& [bytes, format, advice, offset] : kSignatures) {
    if (start.size() > offset && start.substr(offset).starts_with(bytes)) {
      return BadData("it is {}; {}", format, advice);
    }
  }
  return absl::OkStatus();
}

absl::Status RefuseUnlessText(std::string_view start) {
  start = start.substr(0, kSniffedBytes);
  std::bitset<' '> kinds;
  size_t controls = 0;
  for (const char c : start) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte >= kinds.size() || (c >= '\t' && c <= '\r')) continue;
    kinds.set(byte);
    ++controls;
  }
  // Text may have a stray NUL, or many of a few codes for fields and colours.
  if (controls < 2 || 20 * controls < start.size() ||
      (!kinds.test(0) && kinds.count() < 8)) {
    return absl::OkStatus();
  }
  if (std::ranges::count(start.substr(0, 4), '\0') >= 2 && kinds.count() < 8) {
    return BadData(
        "it starts with NUL bytes; if it is text, name its encoding, as in "
        "--encoding utf-16le");
  }
  return BadData("it is binary data, not text");
}

absl::Status RefuseUnlessMail(std::string_view start) {
  if (HeaderReader(start).Next()) return absl::OkStatus();
  TAMIS_RETURN_IF_ERROR(RefuseKnownBinary(start));
  return RefuseUnlessText(start);
}

}  // namespace tamis
