// The formats with one document on a line and no quoting.

#include "input/label_cells.h"
#include "input/readers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// fastText allows its labels anywhere on the line.
void SplitFastText(std::string_view line, Item* item) {
  constexpr std::string_view kPrefix = "__label__";
  for (size_t at = line.find(kPrefix); at != std::string_view::npos;
       at = line.find(kPrefix, at)) {
    if (at > 0 && line[at - 1] != ' ' && line[at - 1] != '\t') {
      ++at;
      continue;
    }
    item->content += line.substr(0, at);
    line.remove_prefix(at + kPrefix.size());
    std::string_view label = line.substr(0, line.find_first_of(" \t"));
    label = label.substr(0, label.find("\u00a0"));
    if (item->labels.size() <= kMaxLabels) item->labels.emplace_back(label);
    line = Trim(line.substr(label.size()));
    at = 0;
  }
  item->content += line;
}

}  // namespace

absl::Status ReadLines(Stream* stream, Format format, Emitter* out,
                       uint64_t first_line) {
  const auto read = [&](std::string_view line, uint64_t number) {
    if (format != Format::kLines && Trim(line).empty()) return absl::OkStatus();
    Item* item = out->Begin(number);
    if (format == Format::kFastText) {
      SplitFastText(line, item);
    } else if (format == Format::kTsv && line.find('\t') != std::string::npos) {
      item->label = TakeUntil(&line, '\t');
      item->content = line;
    } else {
      item->content = line;
      if (format == Format::kTsv && out->needs_labels()) {
        item->error = BadData("it has no label, or no tab after it");
      }
    }
    if (out->options().keep_columns) {
      if (format != Format::kLines) {
        item->columns.push_back(
            {"label",
             item->labels.empty()
                 ? item->label
                 : JoinLabels(item->labels, out->options().label_separator)});
      }
      item->columns.push_back({"text", item->content});
    }
    return out->Emit();
  };
  return ForEachLine(stream, out, read, first_line);
}

}  // namespace tamis
