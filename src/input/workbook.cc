#include "input/workbook.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>

#include "input/cell_format.h"
#include "input/layout.h"
#include "input/shared_strings.h"
#include "input/xml_reader.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Of each part that is not a sheet or the shared strings.
constexpr uint64_t kMaxIndexBytes = uint64_t{64} << 20;
// How many times larger than its CSV a sheet's XML may be.
constexpr uint64_t kMarkupFactor = 8;
// A spreadsheet has a sixteenth as many, but some programs write on.
constexpr uint64_t kMaxRows = uint64_t{1} << 24;

// A link from one part of a workbook to another.
struct Relationship {
  std::string type;  // The last word of its URI.
  std::string part;
};
using Relationships = std::map<std::string, Relationship, std::less<>>;

struct Sheet {
  std::string name, part;
  bool hidden = false;
};

// What it takes to read the cells of any sheet.
struct Workbook {
  std::vector<Sheet> sheets;  // Those with cells, in the order of their tabs.
  bool from_1904 = false;
  std::vector<CellFormat> formats;  // By a cell's style.
  SharedStrings strings;
};

// Calls use(XmlReader*) at each start tag of a part.
template <typename Use>
absl::Status ForEachTag(const Zip& zip, const std::string& part, Use use) {
  TAMIS_ASSIGN_OR_RETURN(Stream bytes, zip.Open(part));
  XmlReader xml(std::move(bytes), kMaxIndexBytes);
  while (xml.NextInside(0)) use(&xml);
  return xml.status();
}

// An empty `part` stands for the whole archive.
absl::StatusOr<Relationships> RelationshipsOf(
    const Zip& zip, const std::filesystem::path& part) {
  const std::filesystem::path folder = part.parent_path();
  const std::string list =
      folder / "_rels" / (part.filename().string() + ".rels");
  Relationships links;
  if (!zip.Has(list)) return links;
  TAMIS_RETURN_IF_ERROR(ForEachTag(zip, list, [&](const XmlReader* xml) {
    if (xml->name() != "Relationship") return;
    const std::string_view type = xml->Attribute("Type");
    links[std::string(xml->Attribute("Id"))] = {
        std::string(type.substr(type.rfind('/') + 1)),
        (folder / xml->Attribute("Target")).lexically_normal().relative_path()};
  }));
  return links;
}

// Empty if there is none.
std::string PartOfType(const Relationships& links, std::string_view type) {
  for (const auto& [id, link] : links) {
    if (link.type == type) return link.part;
  }
  return "";
}

absl::Status ReadSheetList(const Zip& zip, const std::string& part,
                           const Relationships& links, Workbook* book) {
  return ForEachTag(zip, part, [&](const XmlReader* xml) {
    if (xml->name() == "workbookPr" && xml->depth() == 2) {
      const std::string_view flag = xml->Attribute("date1904");
      book->from_1904 = flag == "1" || flag == "true";
    }
    if (xml->name() != "sheet") return;
    const auto link = links.find(xml->Attribute("id"));
    if (link == links.end() || link->second.type != "worksheet") return;
    const std::string_view state = xml->Attribute("state");
    book->sheets.push_back({std::string(xml->Attribute("name")),
                            link->second.part,
                            !state.empty() && state != "visible"});
  });
}

absl::Status ReadStyles(const Zip& zip, const std::string& part,
                        Workbook* book) {
  std::map<uint32_t, CellFormat> own;
  std::string list;  // Other lists have such elements too.
  return ForEachTag(zip, part, [&](const XmlReader* xml) {
    if (xml->depth() == 2) list = xml->name();
    const auto id =
        ParseNumber<uint32_t>(xml->Attribute("numFmtId")).value_or(0);
    if (list == "numFmts" && xml->name() == "numFmt") {
      own[id] = FormatOfCode(xml->Attribute("formatCode"));
    } else if (list == "cellXfs" && xml->name() == "xf") {
      book->formats.push_back(own.contains(id) ? own[id] : BuiltInFormat(id));
    }
  });
}

absl::StatusOr<Sheet> ChooseSheet(const std::vector<Sheet>& sheets,
                                  const SheetOptions& options) {
  std::vector<Sheet> visible = sheets;
  std::erase_if(visible, [](const Sheet& sheet) { return sheet.hidden; });
  std::vector<std::string> names;
  names.reserve(visible.size());
  for (const Sheet& sheet : visible) names.push_back("'" + sheet.name + "'");
  const std::string list = OneLine(fmt::to_string(fmt::join(names, ", ")), 500);
  for (const Sheet& sheet : sheets) {
    if (SameName(sheet.name, options.sheet)) return sheet;
  }
  const size_t number = options.sheet.empty()
                            ? 1
                            : ParseNumber<size_t>(options.sheet).value_or(0);
  if (number == 0 || number > visible.size()) {
    return BadData("it has no sheet '{}', only {}; choose one with --sheet",
                   options.sheet, list.empty() ? "hidden ones" : list);
  }
  if (options.sheet.empty() && visible.size() > 1) {
    options.note(fmt::format(
        "only the first of its sheets {} is read; --sheet chooses another",
        list));
  }
  return visible[number - 1];
}

// The column in a reference like "AB12", from 1; 0 if it has none.
size_t ColumnOf(std::string_view reference) {
  size_t column = 0;
  for (const char letter : reference) {
    if (letter < 'A' || letter > 'Z' || column > kMaxColumns) break;
    column = 26 * column + static_cast<size_t>(letter - 'A' + 1);
  }
  return column;
}

void AppendField(std::string_view text, std::string* record) {
  if (std::ranges::none_of(text,
                           [](char c) {
                             return c == ',' || c == '"' || c == '\r' ||
                                    c == '\n';
                           }) &&
      !text.starts_with(' ') && !text.ends_with(' ')) {
    *record += text;
    return;
  }
  *record += '"';
  for (size_t quote = 0; (quote = text.find('"')) != std::string_view::npos;
       text.remove_prefix(quote + 1)) {
    record->append(text.substr(0, quote + 1)) += '"';
  }
  record->append(text) += '"';
}

class SheetReader {
 public:
  SheetReader(Workbook book, Stream sheet, uint64_t max_xml_bytes,
              SheetOptions options)
      : book_(std::move(book)),
        options_(std::move(options)),
        xml_(std::move(sheet), max_xml_bytes) {}

  absl::StatusOr<size_t> Read(char* buffer, size_t size) {
    if (given_ == csv_.size()) {
      csv_.clear();
      given_ = 0;
      // To the very end, where the archive's checksum is.
      while (csv_.size() < size && xml_.NextInside(0)) {
        if (xml_.name() == "row" && xml_.depth() == 3) {
          TAMIS_RETURN_IF_ERROR(AppendRow());
        }
      }
      TAMIS_RETURN_IF_ERROR(xml_.status());
      if ((written_ += csv_.size()) > options_.max_bytes) {
        return OverLimit("its sheet is larger than {} MiB as CSV",
                         options_.max_bytes >> 20);
      }
    }
    const size_t count = csv_.copy(buffer, size, given_);
    given_ += count;
    return count;
  }

 private:
  absl::Status AppendRow() {
    const uint64_t number =
        ParseNumber<uint64_t>(xml_.Attribute("r")).value_or(0);
    if (number > kMaxRows) {
      return OverLimit("it has more than {} rows", kMaxRows);
    }
    if (number > ++rows_)
      csv_.append(number - std::exchange(rows_, number), '\n');
    const size_t start = csv_.size();
    size_t fields = 1;
    for (size_t column = 0; xml_.NextInside(3);) {
      if (xml_.name() != "c") continue;
      const size_t named = ColumnOf(xml_.Attribute("r"));
      if (named != 0 && named <= column) {
        return BadData("it is damaged: row {} has cells out of order", rows_);
      }
      column = named != 0 ? named : column + 1;
      if (column > kMaxColumns) {
        return OverLimit("it has more than {} columns", kMaxColumns);
      }
      if (csv_.size() - start > kMaxDocumentBytes) continue;
      TAMIS_RETURN_IF_ERROR(ReadCell());
      if (text_.empty()) continue;
      csv_.append(column - std::exchange(fields, column), ',');
      AppendField(text_, &csv_);
    }
    // As a single line, a row that is too long is refused and costs no other.
    if (csv_.size() - start > kMaxDocumentBytes) {
      std::fill(csv_.begin() + static_cast<ptrdiff_t>(start), csv_.end(), 'x');
    }
    csv_ += '\n';
    return absl::OkStatus();
  }

  // Sets `text_` to the value of the cell in hand.
  absl::Status ReadCell() {
    const std::string type(xml_.Attribute("t"));
    const size_t style = ParseNumber<size_t>(xml_.Attribute("s")).value_or(0);
    bool formula = false;
    text_.clear();
    stored_.clear();
    for (const int depth = xml_.depth(); xml_.NextInside(depth);) {
      formula = formula || xml_.name() == "f";
      if (xml_.name() == "v") {
        xml_.AppendText(kMaxDocumentBytes, &stored_);
      } else if (xml_.name() == "is") {
        ReadCellString(&xml_, &text_);
      }
    }
    if (!text_.empty()) return absl::OkStatus();
    if (stored_.empty()) {
      if (formula && type != "str" && !std::exchange(uncalculated_, true)) {
        options_.note(fmt::format(
            "formulas such as that in row {} were never calculated, and count "
            "as empty; open and save the workbook in a spreadsheet program",
            rows_));
      }
    } else if (type == "s") {
      return book_.strings.Get(stored_, &text_);
    } else if (type == "b") {
      text_ = stored_ == "0" || stored_ == "false" ? "FALSE" : "TRUE";
    } else if (type.empty() || type == "n") {
      text_ = NumberText(stored_,
                         {style < book_.formats.size() ? book_.formats[style]
                                                       : CellFormat::kNumber,
                          book_.from_1904, options_.decimal_mark});
    } else {  // A formula's text, an error such as #N/A, or an ISO 8601 date.
      text_ = stored_;
      UnescapeCellText(&text_);
    }
    return absl::OkStatus();
  }

  const Workbook book_;
  const SheetOptions options_;
  XmlReader xml_;
  std::string csv_;
  size_t given_ = 0;  // Of `csv_`.
  uint64_t written_ = 0, rows_ = 0;
  std::string stored_, text_;
  bool uncalculated_ = false;
};

}  // namespace

bool IsOfficeDocument(const Zip& zip) {
  return zip.Has("[Content_Types].xml") || zip.Has("mimetype");
}

absl::StatusOr<Stream> OpenSheet(const Zip& zip, SheetOptions options) {
  TAMIS_ASSIGN_OR_RETURN(const Relationships parts, RelationshipsOf(zip, ""));
  const std::string main = PartOfType(parts, "officeDocument");
  Workbook book;
  Relationships links;
  if (main.ends_with(".xml")) {
    TAMIS_ASSIGN_OR_RETURN(links, RelationshipsOf(zip, main));
    TAMIS_RETURN_IF_ERROR(ReadSheetList(zip, main, links, &book));
  }
  if (book.sheets.empty()) {
    return BadData(
        "it is an office document, but not an .xlsx workbook; save its rows as "
        ".xlsx or CSV UTF-8");
  }
  TAMIS_ASSIGN_OR_RETURN(const Sheet sheet, ChooseSheet(book.sheets, options));

  if (const std::string part = PartOfType(links, "styles"); !part.empty()) {
    TAMIS_RETURN_IF_ERROR(ReadStyles(zip, part, &book));
  }
  const uint64_t max_xml_bytes =
      kMarkupFactor * std::min(options.max_bytes, UINT64_MAX / kMarkupFactor);
  // Some programs name the table even when they have written none.
  if (const std::string part = PartOfType(links, "sharedStrings");
      !part.empty() && zip.Has(part)) {
    TAMIS_ASSIGN_OR_RETURN(Stream bytes, zip.Open(part));
    XmlReader xml(std::move(bytes), max_xml_bytes);
    TAMIS_RETURN_IF_ERROR(book.strings.Read(&xml));
  }
  TAMIS_ASSIGN_OR_RETURN(Stream bytes, zip.Open(sheet.part));
  const auto reader = std::make_shared<SheetReader>(
      std::move(book), std::move(bytes), max_xml_bytes, std::move(options));
  return Stream([reader](char* buffer, size_t size) {
    return reader->Read(buffer, size);
  });
}

}  // namespace tamis
