#include "server/labelled_rows.h"

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "input/label_cells.h"
#include "output/result_table.h"
#include "server/upload.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

// Each run takes a pass over the model's lessons.
constexpr size_t kRunItems = 8192;
constexpr size_t kRunBytes = size_t{16} << 20;

class LabelledRows final : public ItemSink {
 public:
  LabelledRows(const Classifier* classifier, std::string user)
      : classifier_(*classifier), user_(std::move(user)) {}

  absl::Status Add(Item* item) override {
    if (!item->error.ok()) return absl::OkStatus();
    item->id = item->Name();
    waiting_bytes_ += item->content.size() + sizeof(Cell) * item->cells.size();
    waiting_.push_back(std::move(*item));
    return waiting_.size() < kRunItems && waiting_bytes_ < kRunBytes
               ? absl::OkStatus()
               : LookUp();
  }

  absl::Status Finish() {
    TAMIS_RETURN_IF_ERROR(LookUp());
    for (const auto& [item, known] : moved_) {
      if (!contents_.contains(known.content)) Keep(item, *known.labels);
    }
    return absl::OkStatus();
  }

  size_t size() const { return rows_.size() - 1; }

  std::string Csv() const {
    std::string csv;
    for (const std::vector<std::string>& row : rows_) {
      for (size_t i = 0; i < rows_[0].size(); ++i) {
        if (i > 0) csv += ',';
        if (i < row.size())
          AppendSpreadsheetCell(row[i], ',', /*raw=*/false, &csv);
      }
      csv += '\n';
    }
    return csv;
  }

 private:
  // Keeps the waiting documents that are lessons.
  absl::Status LookUp() {
    std::vector<Document> documents;
    documents.reserve(waiting_.size());
    for (const Item& item : waiting_) documents.push_back(item.document());
    TAMIS_ASSIGN_OR_RETURN(const std::vector<Recognition> known,
                           classifier_.Recognize(documents, user_));
    for (size_t i = 0; i < known.size(); ++i) {
      Item& item = waiting_[i];
      const auto& labels = known[i].labels;
      if (!known[i].same_id) item.id.clear();
      if (!labels || !met_.insert(Hash(item.id, known[i].content)).second)
        continue;
      if (known[i].same_id) {
        contents_.insert(known[i].content);
        Keep(item, *labels);
      } else if (item.type != Document::Type::kMail) {
        moved_.emplace_back(std::move(item), known[i]);
      }
    }
    waiting_.clear();
    waiting_bytes_ = 0;
    return absl::OkStatus();
  }

  // A message is left out, since a cell cannot hold it.
  void Keep(const Item& item, const std::vector<std::string>& labels) {
    const bool whole = !options_.multi_label && labels.size() == 1;
    rows_.push_back(
        {item.id,
         whole ? labels[0] : JoinLabels(labels, options_.label_separator)});
    if (item.type == Document::Type::kText) Set("text", item.content);
    for (const Cell& cell : item.cells) Set(cell.column, cell.value);
  }

  // Sets a cell of the last row. Rows of JSON need not all have every column.
  void Set(const std::string& column, const std::string& value) {
    const auto [place, added] = places_.try_emplace(column, rows_[0].size());
    if (added) rows_[0].push_back(column);
    rows_.back().resize(rows_[0].size());
    rows_.back()[place->second] = value;
  }

  const Classifier& classifier_;
  const std::string user_;
  const ModelOptions options_ = classifier_.options();
  std::vector<Item> waiting_;
  size_t waiting_bytes_ = 0;
  absl::flat_hash_set<uint64_t> met_;
  absl::flat_hash_set<uint64_t> contents_;  // Of the rows found by their ids.
  // Rows that were learned under another id, as before rows were added above
  // them. They get none, since with this one they would be learned again.
  std::vector<std::pair<Item, Recognition>> moved_;
  std::vector<std::vector<std::string>> rows_ = {
      std::vector<std::string>{"id", "label"}};
  absl::flat_hash_map<std::string, size_t> places_;  // In the header.
};

}  // namespace

absl::Status AddLabelledRows(const Classifier& classifier,
                             const ApiRequest& request, JsonWriter* json) {
  LabelledRows rows(&classifier, request.options.user);
  TAMIS_RETURN_IF_ERROR(ReadUpload(request, classifier, &rows));
  TAMIS_RETURN_IF_ERROR(rows.Finish());
  json->Member("documents", rows.size()).Member("csv", rows.Csv());
  return absl::OkStatus();
}

}  // namespace tamis
