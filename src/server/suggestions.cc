#include "server/suggestions.h"

#include "absl/strings/escaping.h"
#include "eval/suggester.h"
#include "input/input.h"
#include "text/numbers.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kMaxPicks = 1000;
constexpr uint64_t kMaxDocuments = 500000;

class UploadSuggester final : public Suggester {
 public:
  using Suggester::Suggester;

  absl::Status Add(Item* item) override {
    if (item->number > kMaxDocuments) {
      return OverLimit("it has more than {} documents", kMaxDocuments);
    }
    return Suggester::Add(item);
  }

  void AddRefusals(JsonWriter* json) const {
    json->Member("refused", refused_);
    if (refused_ > 0) json->Member("first_refusal", Message(first_refusal_));
  }

 private:
  void Refuse(const absl::Status& problem) override {
    ++refused_;
    first_refusal_.Update(problem);
  }

  uint64_t refused_ = 0;
  absl::Status first_refusal_;
};

// As the fields of a request that would teach it.
void AddDocument(const Item& item, JsonWriter* json) {
  if (item.type == Document::Type::kText) {
    json->Member("text", item.content);
  } else if (item.type == Document::Type::kMail) {
    json->Member("message_base64", absl::Base64Escape(item.content));
  } else {
    json->Key("row").Open('{');
    for (const Cell& cell : item.cells) {
      json->Key(cell.column);
      // Only a JSON number means the same whatever the model's decimal mark.
      const auto number =
          IsAmbiguousNumber(cell.value) && cell.decimal_mark != 0
              ? ReadNumber(cell.value, cell.decimal_mark)
              : std::nullopt;
      number ? json->Value(*number) : json->Value(cell.value);
    }
    json->Close('}');
  }
}

}  // namespace

absl::Status AddSuggestions(const Classifier& classifier,
                            const ApiRequest& request, JsonWriter* json) {
  if (request.top == 0 || request.top > kMaxPicks) {
    return BadData("top must be from 1 to {}", kMaxPicks);
  }
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier.Describe(/*full=*/false));
  InputOptions options = InputOptionsFor(info);
  if (!request.text_column.empty())
    options.text_columns = {request.text_column};
  UploadSuggester suggester(&classifier, request.options.user, request.top);
  TAMIS_RETURN_IF_ERROR(
      ReadBytes(request.file_name, *request.file, options, &suggester));
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Suggester::Pick> picks,
                         suggester.Finish());
  json->Key("suggestions").Open('[');
  for (const auto& [item, result] : picks) {
    json->Open('{').Member("id", item.Name());
    AddMembers(result, json);
    AddDocument(item, json);
    json->Close('}');
  }
  suggester.AddRefusals(&json->Close(']'));
  return absl::OkStatus();
}

}  // namespace tamis
