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

#include "native/calls.h"
#include "native/documents.h"
#include "native/errors.h"
#include "native/scoring.h"
#include "output/json.h"
#include "tamis/classifier.h"
#include "tamis/settings.h"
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
  const ModelOptions options =
      Take(WithSettings(classifier.options(), settings));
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
  if (!source) {
    const ModelOptions options = Take(WithSettings({}, settings));
    if (!path) return {Take(Classifier::InMemory(options)), 0};
    Check(Classifier::Create(*path, options));
    return {Open(*path), 0};
  }
  // Wrong settings must fail before there is anything on disk.
  Owned copy = Take(Classifier::Load(*source));
  uint64_t retired = Configure(*copy, settings);
  if (path) {
    Check(Classifier::Import(*source, *path, /*replace=*/false));
    copy = Open(*path);
    retired = Configure(*copy, settings);
  }
  return {std::move(copy), retired};
}

// A batch of all the documents. It throws if any is refused.
std::unique_ptr<Batch> Fill(Classifier& classifier, const Documents& documents,
                            const Strings& labels, const LessonOptions& options,
                            const std::stop_token& stop) {
  std::unique_ptr<Batch> batch = classifier.NewBatch(options);
  std::vector<absl::Status> statuses;
  std::vector<Example> examples;
  size_t bytes = 0;
  for (size_t i = 0; i < documents.size(); ++i) {
    examples.push_back({documents.all()[i]});
    if (!labels.empty()) examples.back().label = labels[i];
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
                  const Strings& labels, const std::string& batch,
                  const std::string& user, bool dry_run) {
  if (labels.size() != documents.size()) {
    Check(BadUsage("there are {} labels for {} documents", labels.size(),
                   documents.size()));
  }
  Report report;
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    report = Take(Fill(classifier, documents, labels, {batch, user}, stop)
                      ->Commit({.dry_run = dry_run, .stop = stop}));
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

// Calls `make` with the fields of each result. JSON would take several times as
// long as the scoring.
py::list Score(const Classifier& classifier, const Documents& documents,
               const std::string& user, const py::object& make) {
  std::vector<Result> results;
  CallStoppable(documents.lengthy(), [&](const std::stop_token& stop) {
    results = ScoreEach(classifier, documents.all(), user, stop);
  });
  py::list made;
  const Strings* known = nullptr;
  py::list labels;
  for (const Result& result : results) {
    if (known != result.labels.get()) {
      known = result.labels.get();
      labels = py::cast(*known);
    }
    const py::dict probabilities;
    for (size_t i = 0; i < result.probabilities.size(); ++i) {
      probabilities[labels[i]] = result.probabilities[i];
    }
    const bool labelled = !result.label.empty();
    const py::tuple fields = py::make_tuple(
        labelled ? py::cast(result.label) : py::none(),
        labelled ? py::cast(result.probability) : py::none(),
        Name(result.certainty), result.reason, probabilities, result.warnings);
    made.append(FromPython(
        [&] { return PyObject_CallObject(make.ptr(), fields.ptr()); }));
  }
  return made;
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
                /*top=*/size_t{0});
}

std::string Describe(const Classifier& classifier) {
  return ToJson(Take(classifier.Describe(/*full=*/true)));
}

void Export(const Classifier& classifier, const std::string& file,
            bool weights) {
  Check(weights ? classifier.ExportWeights(file) : classifier.Export(file));
}

void Define(py::module_& module) {
  GuardForkAndExit();
  SurviveTruncatedFiles();
  const py::call_guard<LibraryCall> no_gil;
  py::enum_<Measure>(module, "Measure")
      .value("PROBABILITY", Measure::kProbability)
      .value("SCORE", Measure::kScore)
      .value("LOG_ODDS", Measure::kLogOdds)
      .value("BEST", Measure::kBest);
  py::class_<Documents>(module, "Documents")
      .def(py::init<const py::iterable&, std::string_view, Strings>())
      .def("__len__", &Documents::size);
  py::class_<Classifier>(module, "Classifier")
      .def_static("open", Open, no_gil)
      .def_static("create", Create, no_gil)
      .def("configure", Configure, no_gil)
      .def("learn", Learn)
      .def("forget", Forget)
      .def("undo", Undo, no_gil)
      .def("score", Score)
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
