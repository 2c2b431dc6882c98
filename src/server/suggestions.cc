#include "server/suggestions.h"

#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/escaping.h"
#include "eval/suggester.h"
#include "server/upload.h"
#include "text/numbers.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kMaxPicks = 1000;
constexpr size_t kMaxNotes = 10;
// Picked beyond those asked for, since other labellers may have the best.
constexpr size_t kSparePicks = 10 * Claims::kMaxLabellers;

// The same for a document's copies, and wherever it is in its file. An id will
// not do, since rows may share one.
uint64_t KeyOf(const Item& item) {
  uint64_t key = Hash(item.content);
  for (const Cell& cell : item.cells) key = Mix(key, Hash(cell.value));
  return key;
}

class UploadSuggester final : public Suggester {
 public:
  UploadSuggester(const Classifier* classifier, const ApiRequest& request)
      : Suggester(classifier, request.options.user,
                  request.top + (request.labeller.empty() ? 0 : kSparePicks)),
        skipped_(request.skip.begin(), request.skip.end()) {}

  absl::Status Add(Item* item) override {
    ++documents_;
    if (item->error.ok() && skipped_.contains(KeyOf(*item)))
      return absl::OkStatus();
    return Suggester::Add(item);
  }

  void Note(std::string_view text) override {
    if (notes_.size() < kMaxNotes) notes_.emplace_back(text);
  }

  void AddFindings(JsonWriter* json) const {
    json->Member("notes", notes_);
    json->Member("documents", documents_).Member("refused", refused_);
    if (refused_ > 0) json->Member("first_refusal", Message(first_refusal_));
  }

 private:
  void Refuse(const absl::Status& problem) override {
    ++refused_;
    first_refusal_.Update(problem);
  }

  const absl::flat_hash_set<uint64_t> skipped_;
  std::vector<std::string> notes_;
  uint64_t documents_ = 0;
  uint64_t refused_ = 0;
  absl::Status first_refusal_;
};

// As the fields of a request that would teach it.
void AddDocument(const Item& item, JsonWriter* json) {
  if (item.type == Document::Type::kText) {
    json->Member("text", item.content);
  } else if (item.type == Document::Type::kMail) {
    json->Member("message_base64", absl::Base64Escape(item.content));
  }
  if (item.type == Document::Type::kRow || !item.cells.empty()) {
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
                            const ApiRequest& request, Claims* claims,
                            JsonWriter* json) {
  if (request.top == 0 || request.top > kMaxPicks) {
    return BadData("top must be from 1 to {}", kMaxPicks);
  }
  UploadSuggester suggester(&classifier, request);
  TAMIS_RETURN_IF_ERROR(ReadUpload(request, classifier, &suggester));
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Suggester::Pick> picks,
                         suggester.Finish());
  std::vector<uint64_t> keys;
  keys.reserve(picks.size());
  for (const Suggester::Pick& pick : picks) keys.push_back(KeyOf(pick.item));
  std::vector<size_t> places(picks.size());
  std::iota(places.begin(), places.end(), 0);
  if (!request.labeller.empty())
    places = claims->Choose(request.labeller, keys, request.top);

  json->Key("suggestions").Open('[');
  for (const size_t place : places) {
    const auto& [item, result] = picks[place];
    json->Open('{').Member("id", item.Name());
    json->Member("key", std::to_string(keys[place]));
    AddMembers(result, json);
    AddDocument(item, json);
    json->Close('}');
  }
  suggester.AddFindings(&json->Close(']'));
  return absl::OkStatus();
}

}  // namespace tamis
