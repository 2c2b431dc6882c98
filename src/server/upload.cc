#include "server/upload.h"

#include <algorithm>
#include <array>

#include "tamis/settings.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr uint64_t kMaxDocuments = 500000;

class LimitedSink final : public ItemSink {
 public:
  explicit LimitedSink(ItemSink* sink) : sink_(sink) {}

  absl::Status Add(Item* item) override {
    if (item->number > kMaxDocuments) {
      return OverLimit("it has more than {} documents", kMaxDocuments);
    }
    return sink_->Add(item);
  }

  void Note(std::string_view text) override { sink_->Note(text); }

 private:
  ItemSink* const sink_;
};

}  // namespace

bool IsUploadField(std::string_view field) {
  constexpr auto kFields = std::to_array<std::string_view>(
      {"file_name", "text_column", "id_column", "label_column", "sheet",
       "encoding", "format", "decimal_mark", "no_header", "no_quotes"});
  return std::ranges::count(kFields, field) > 0;
}

absl::Status ReadUpload(const ApiRequest& request, const Classifier& classifier,
                        ItemSink* sink) {
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo model,
                         classifier.Describe(/*full=*/false));
  std::string name = "file";
  InputOptions options = InputOptionsFor(model);
  for (const auto& [field, value] : request.upload_fields) {
    if (value.empty()) continue;
    if (field == "file_name") {
      name = value;
    } else if (field == "text_column") {
      options.text_columns = {value};
    } else if (field == "id_column") {
      options.id_column = value;
    } else if (field == "label_column") {
      options.label_column = value;
    } else if (field == "sheet") {
      options.sheet = value;
    } else if (field == "encoding") {
      options.encoding = value;
    } else if (field == "format") {
      TAMIS_ASSIGN_OR_RETURN(options.format, ParseFormat(value));
    } else if (field == "decimal_mark") {
      TAMIS_ASSIGN_OR_RETURN(const ModelOptions marked,
                             WithSettings({}, {{"decimal-mark", {value}}}));
      options.decimal_mark = marked.decimal_mark;
    } else {
      bool set = false;
      TAMIS_RETURN_IF_ERROR(ParseApiFlag(field, value, &set));
      if (set && field == "no_header") options.header = false;
      if (set && field == "no_quotes") options.quotes = false;
    }
  }
  LimitedSink limited(sink);
  return ReadBytes(name, *request.file, options, &limited);
}

}  // namespace tamis
