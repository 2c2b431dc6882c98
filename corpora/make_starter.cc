// Learns a starter model from the JSON lines that opinions.py writes.
// It needs only the library, so the Python package builds without the program.
//
// usage: make_starter EXPORT LESSONS...

#include <simdjson.h>

#include <fstream>
#include <iostream>
#include <span>
#include <string>
#include <vector>

#include "tamis/classifier.h"
#include "util/status.h"

namespace tamis {
namespace {

absl::Status AddLessons(const std::string& path, Batch* batch) {
  std::ifstream file(path);
  if (!file) return Missing("cannot read it");
  simdjson::dom::parser parser;
  for (std::string line; std::getline(file, line);) {
    auto row = parser.parse(line);
    std::string_view text;
    Example example;
    if (row["text"].get(text) != simdjson::SUCCESS ||
        row["label"].get(example.label) != simdjson::SUCCESS) {
      return BadData("a line lacks its text or label");
    }
    // With an id, merging the model into another twice adds it once.
    example.document = Document::Text(text, path);
    TAMIS_RETURN_IF_ERROR(batch->Add({&example, 1})[0]);
  }
  return absl::OkStatus();
}

absl::Status MakeStarter(const std::string& out,
                         std::span<const std::string> inputs) {
  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         Classifier::InMemory({.profile = Profile::kText}));
  const auto batch =
      classifier->NewBatch({.batch = "starter", .starter = true});
  for (const std::string& path : inputs) {
    TAMIS_RETURN_IF_ERROR(At(path, AddLessons(path, batch.get())));
  }
  TAMIS_RETURN_IF_ERROR(batch->Commit({}).status());
  return classifier->Export(out);
}

}  // namespace
}  // namespace tamis

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const absl::Status status =
      words.size() < 3
          ? tamis::BadUsage("usage: make_starter EXPORT LESSONS...")
          : tamis::MakeStarter(words[1], std::span(words).subspan(2));
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
