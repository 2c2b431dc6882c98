// tamis._native: the Classifier, with most answers in JSON. tamis/_native.pyi
// has the signatures. Every call into the library goes through calls.h.
//
// NumPy's arrays pass as plain buffers, so one build suits all its versions.

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "classifier/flag_grounds.h"
#include "input/label_cells.h"
#include "native/calls.h"
#include "native/documents.h"
#include "native/errors.h"
#include "native/results.h"
#include "native/scoring.h"
#include "output/json.h"
#include "tamis/classifier.h"
#include "tamis/settings.h"
#include "text/label_key.h"
#include "util/status.h"
#include "util/truncation.h"

namespace tamis::python {
namespace {

namespace py = pybind11;
using Strings = std::vector<std::string>;
using Owned = std::unique_ptr<Classifier>;

// A batch takes about this much between looks at whether to stop.
constexpr size_t kBytesPerAdd = 2 << 20;

template <typename T, typename... Options>
std::string ToJson(const T& value, Options... options) {
  std::string text;
  JsonWriter json(&text);
  AddMembers(value, options..., &json.Open('{'));
  json.Close('}');
  return text;
}

// Threads of the classifier's own would not survive a fork(), so the package
// refreshes and maintains a model as it uses it.
Owned Open(const std::string& path) {
  return Take(
      Classifier::Open(path, {.background = false, .private_copy = true}));
}

// Returns how many lessons retired to meet a lower limit.
uint64_t Configure(Classifier& classifier, const Settings& settings) {
  ModelOptions options = classifier.options();
  // Settings add to a list, but whoever names columns means these alone.
  if (settings.contains("text-column")) options.text_columns.clear();
  if (settings.contains("feature-column")) options.feature_columns.clear();
  if (settings.contains("indicator-column")) options.indicator_columns.clear();
  options = Take(WithSettings(options, settings));
  const uint64_t before = Take(classifier.Describe(/*full=*/false)).retired;
  Check(classifier.SetOptions(options));
  const uint64_t after = Take(classifier.Describe(/*full=*/false)).retired;
  return after - std::min(before, after);
}

// Without a `path` the model is in memory, and without a `source` it is empty.
// Also returns how many of the source's lessons retired.
std::pair<Owned, uint64_t> Create(const std::optional<std::string>& path,
                                  const std::optional<std::string>& source,
                                  const Settings& settings) {
  const auto empty = [&](const ModelOptions& options) -> Owned {
    if (!path) return Take(Classifier::InMemory(options));
    Check(Classifier::Create(*path, options));
    return Open(*path);
  };
  if (!source) return {empty(Take(WithSettings({}, settings))), 0};
  // Wrong settings must fail before there is anything on disk.
  Owned copy = Take(Classifier::Load(*source));
  const auto inherited_map = copy->options().label_map;
  uint64_t retired = Configure(*copy, settings);
  if (copy->options().label_map != inherited_map) {
    // A merge reads the source's labels through the map.
    Owned mapped = empty(copy->options());
    retired = Take(mapped->Merge({&*source, 1})).retired;
    return {std::move(mapped), retired};
  }
  if (path) {
    Check(Classifier::Import(*source, *path, /*replace=*/false));
    copy = Open(*path);
    retired = Configure(*copy, settings);
  }
  return {std::move(copy), retired};
}

// What documents teach. Each vector is empty, or has an element for each.
struct Teaching {
  Strings labels;
  std::vector<Strings> label_lists;
  std::vector<double> weights;
};

// A batch of all the documents. It throws if any is refused.
std::unique_ptr<Batch> Fill(Classifier& classifier, const Documents& documents,
                            const Teaching& teaching,
                            const LessonOptions& options,
                            const std::stop_token& stop) {
  std::unique_ptr<Batch> batch = classifier.NewBatch(options);
  std::vector<absl::Status> statuses;
  std::vector<Example> examples;
  size_t bytes = 0;
  for (size_t i = 0; i < documents.size(); ++i) {
    Example& example = examples.emplace_back(Example{documents.all()[i]});
    if (!teaching.labels.empty()) example.label = teaching.labels[i];
    if (!teaching.label_lists.empty()) example.labels = teaching.label_lists[i];
    if (!teaching.weights.empty()) example.weight = teaching.weights[i];
    bytes += WorkBytes(documents.all().subspan(i, 1));
    if (bytes < kBytesPerAdd && i + 1 < documents.size()) continue;
    std::ranges::move(batch->Add(examples), std::back_inserter(statuses));
    CheckStop(stop);
    examples.clear();
    bytes = 0;
  }
  CheckEach(statuses);
  return batch;
}

std::string Learn(Classifier& classifier, const Documents& documents,
                  Strings labels, std::vector<Strings> label_lists,
                  std::vector<double> weights, const std::string& batch,
                  const std::string& user) {
  if (labels.size() + label_lists.size() != documents.size() ||
      !(labels.empty() || label_lists.empty()) ||
      !(weights.empty() || weights.size() == documents.size())) {
    Check(BadUsage("the labels or weights do not fit the documents"));
  }
  const Teaching teaching = {std::move(labels), std::move(label_lists),
                             std::move(weights)};
  Report report;
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    report = Take(Fill(classifier, documents, teaching, {batch, user}, stop)
                      ->Commit({.stop = stop}));
  });
  return ToJson(report);
}

std::string LearnUnlabelled(Classifier& classifier, const Documents& documents,
                            const std::string& batch) {
  const LessonOptions options = {.batch = batch, .unlabelled = true};
  Report report;
  CallStoppable(/*lengthy=*/true, [&](const std::stop_token& stop) {
    report = Take(
        Fill(classifier, documents, {}, options, stop)->Commit({.stop = stop}));
  });
  return ToJson(report);
}

std::string Forget(Classifier& classifier, const Documents& documents,
                   const std::string& user) {
  Report report;
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    report = Take(Fill(classifier, documents, {}, {.user = user}, stop)
                      ->CommitForget(/*dry_run=*/false));
  });
  return ToJson(report);
}

std::string Undo(Classifier& classifier, std::optional<std::string> batch,
                 std::optional<std::string> user,
                 std::optional<std::string> id) {
  return ToJson(Take(classifier.Undo(
      {.batch = std::move(batch), .user = std::move(user), .id = std::move(id)},
      /*dry_run=*/false)));
}

py::list Score(const Classifier& classifier, const Documents& documents,
               const std::string& user, const py::object& make) {
  std::vector<Result> results;
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    results = ScoreEach(classifier, documents.all(), user, stop);
  });
  return MakeResults(results, make);
}

std::pair<std::vector<size_t>, py::list> Pick(const Classifier& classifier,
                                              const Documents& documents,
                                              const std::string& user,
                                              int64_t count,
                                              const py::object& make) {
  if (count < 1) Check(BadUsage("top must be at least 1"));
  std::pair<std::vector<size_t>, std::vector<Result>> picks;
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    picks = Suggest(classifier, documents.all(), user,
                    static_cast<size_t>(count), stop);
  });
  return {std::move(picks.first), MakeResults(picks.second, make)};
}

void Tabulate(const Classifier& classifier, const Documents& documents,
              const Strings& labels, Measure measure, const py::buffer& table) {
  const py::buffer_info cells = table.request(/*writable=*/true);
  if (cells.format != "d" || PyBuffer_IsContiguous(cells.view(), 'C') == 0) {
    throw py::type_error("the table must be a contiguous array of doubles");
  }
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    ScoreToTable(
        classifier, documents.all(), labels, measure,
        {static_cast<double*>(cells.ptr), static_cast<size_t>(cells.size)},
        stop);
  });
}

std::string Explain(const Classifier& classifier, const Documents& documents,
                    const std::string& user) {
  if (documents.size() != 1) Check(BadUsage("explain one document at a time"));
  return ToJson(Take(classifier.Explain(documents.all()[0], user)),
                /*grounds=*/std::optional<FlagGrounds>(), /*top=*/size_t{0});
}

std::string Describe(const Classifier& classifier, bool full) {
  return ToJson(Take(classifier.Describe(full)));
}

void Export(const Classifier& classifier, const std::string& file,
            bool weights) {
  Check(weights ? classifier.ExportWeights(file) : classifier.Export(file));
}

Strings LabelsIn(std::string_view cell, std::string_view separator) {
  Strings labels;
  SplitLabels(cell, separator, &labels);
  return labels;
}

// Why the cells look like lists of labels; empty if they do not.
std::string SignOfLists(const Strings& cells, const Strings& known) {
  ListDetector detector(known);
  for (const std::string& cell : cells) {
    if (const absl::Status status = detector.Add(cell); !status.ok()) {
      // The rest names the program's options.
      const std::string_view message = Message(status);
      return std::string(message.substr(0, message.rfind("; give")));
    }
  }
  return {};
}

void Define(py::module_& module) {
  GuardForkAndExit();
  SurviveTruncatedFiles();
  const py::call_guard<LibraryCall> no_gil;
  py::enum_<Measure>(module, "Measure")
      .value("PROBABILITY", Measure::kProbability)
      .value("SCORE", Measure::kScore)
      .value("LOG_ODDS", Measure::kLogOdds)
      .value("BEST", Measure::kBest)
      .value("GIVEN", Measure::kGiven);
  module.def("label_key", LabelKey);
  module.def("labels_in", LabelsIn);
  module.def("sign_of_lists", SignOfLists);
  py::class_<ModelOptions>(module, "Options")
      .def_property_readonly(
          "kind", [](const ModelOptions& self) { return Name(self.kind); })
      .def_readonly("multi_label", &ModelOptions::multi_label)
      .def_readonly("text_columns", &ModelOptions::text_columns)
      .def_readonly("feature_columns", &ModelOptions::feature_columns)
      .def_readonly("label_separator", &ModelOptions::label_separator)
      .def("mapped", MappedLabel);
  py::class_<Documents>(module, "Documents")
      .def(py::init<const py::iterable&, std::string_view, Strings,
                    const std::vector<Documents::Column>&>())
      .def("blanks", &Documents::Blanks)
      .def("__len__", &Documents::size);
  py::class_<Classifier>(module, "Classifier")
      .def_static("open", Open, no_gil)
      .def_static("create", Create, no_gil)
      .def("configure", Configure, no_gil)
      .def("options", &Classifier::options, no_gil)
      .def("learn", Learn)
      .def("learn_unlabelled", LearnUnlabelled)
      .def("forget", Forget)
      .def("undo", Undo, no_gil)
      .def("score", Score)
      .def("suggest", Pick)
      .def("tabulate", Tabulate)
      .def("explain", Explain, no_gil)
      .def("describe", Describe, no_gil)
      .def("export", Export, no_gil)
      .def(
          "refresh", [](Classifier& self) { Check(self.Refresh()); }, no_gil)
      .def(
          "maintain", [](Classifier& self) { Check(self.Maintain()); }, no_gil);
}

}  // namespace
}  // namespace tamis::python

PYBIND11_MODULE(_native, module) { tamis::python::Define(module); }
