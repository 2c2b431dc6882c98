// Damage to a model's files never changes a score unnoticed, and what is
// salvaged of a damaged log is a model.
//
// The first byte picks the file, and whether it is cut short. The rest are
// edits.

#include <array>
#include <map>

#include "fuzz/fuzzing.h"
#include "tamis/classifier.h"
#include "util/file.h"

namespace tamis {
namespace {

constexpr std::array kFiles = {"model/log", "model/snapshot", "weights"};

std::vector<double> Scores(const Classifier& classifier) {
  return classifier.Score(Document::Text("word1 word2 late")).value().scores;
}

struct Intact {
  Intact() {
    const std::string path = Scratch() + "/model";
    Require(Classifier::Create(path));
    const auto model = Classifier::Open(path, {.background = false}).value();
    for (int i = 0; i < 6; ++i) {
      const std::string text = fmt::format("word{}", i);
      Require(model->Learn(Document::Text(text), i < 2 ? "a" : "b").status());
    }
    Require(model->Rebuild());
    Require(model->Learn(Document::Text("late"), "a").status());
    Require(model->ExportWeights(Scratch() + "/weights"));
    scores = Scores(*model);
    for (const char* name : kFiles) {
      files[name] = ReadFile(Scratch() + "/" + name).value();
    }
  }

  std::vector<double> scores;
  std::map<std::string, std::string> files;
};

}  // namespace

void Fuzz(std::string_view input) {
  static const Intact kIntact;
  if (input.empty()) return;
  const auto choice = static_cast<uint8_t>(input[0]);
  const std::string name = kFiles[choice % kFiles.size()];
  std::string damaged = Edited(kIntact.files.at(name), input.substr(1));
  if (choice >= 128) damaged.resize(damaged.size() * (choice - 128) / 128);
  const std::string model = Scratch() + "/model";
  std::filesystem::remove_all(model);
  for (const auto& [each, bytes] : kIntact.files) {
    Put(each, each == name ? damaged : bytes);
  }

  const OpenOptions options = {.background = false, .verify = true};
  const auto opened = Classifier::Open(
      name == "weights" ? Scratch() + "/weights" : model, options);
  if (opened.ok()) {
    Require(Scores(**opened) == kIntact.scores, "the scores are the same");
  } else if (name == "model/log" && Classifier::Salvage(model).ok()) {
    Require(Classifier::Open(model, options).status());
  } else {
    Require(name != "model/snapshot", "a snapshot is only a cache");
  }
}

}  // namespace tamis
