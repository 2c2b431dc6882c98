#include "input/input.h"
#include "util/status.h"

namespace tamis {

void Item::Clear() {
  constexpr size_t kMaxKeptBytes = 64 << 10;
  error = absl::OkStatus();
  type = Document::Type::kText;
  if (content.capacity() > kMaxKeptBytes) std::string().swap(content);
  content.clear();
  if (!cells.empty()) spare_cells = std::move(cells);
  cells.clear();
  label.clear();
  labels.clear();
  weight = 1;
  id.clear();
  line = 0;
  columns.clear();
  is_json.clear();
}

Document Item::document() const {
  // A message's path only names it. For a text it would be part of its
  // identity.
  const bool named = type == Document::Type::kMail && id.empty() && path != "-";
  return {type, content, cells, named ? path : id};
}

std::string Item::Name() const {
  if (!id.empty()) return id;
  if (line == 0) return path;
  return std::to_string(number);
}

absl::Status Item::Locate(const absl::Status& status) const {
  const std::string file = path == "-" ? "standard input" : path;
  return At(line == 0 ? file : fmt::format("{}, line {}", file, line), status);
}

}  // namespace tamis
