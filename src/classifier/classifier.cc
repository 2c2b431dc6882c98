#include "tamis/classifier.h"

#include <fmt/core.h>

#include <filesystem>

#include "classifier/builtin.h"
#include "classifier/bulk.h"
#include "classifier/caretaker.h"
#include "classifier/changes.h"
#include "classifier/describe.h"
#include "classifier/featurizer.h"
#include "classifier/lesson_maker.h"
#include "classifier/merge.h"
#include "classifier/planner.h"
#include "classifier/recognize.h"
#include "classifier/scorer.h"
#include "classifier/selection.h"
#include "classifier/writer.h"
#include "store/disk_store.h"
#include "store/redis/shared_store.h"
#include "store/replay.h"
#include "store/weights_file.h"
#include "tamis/settings.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// `options` as they will be when read back, if they are valid.
absl::StatusOr<ModelOptions> Checked(const ModelOptions& options) {
  TAMIS_ASSIGN_OR_RETURN(ModelOptions checked,
                         WithSettings({}, ToSettings(options)));
  for (const std::string& label : checked.labels) {
    TAMIS_RETURN_IF_ERROR(CheckName("label", label));
  }
  for (const auto& [label, mapped] : checked.label_map) {
    TAMIS_RETURN_IF_ERROR(CheckName("label", mapped));
  }
  TAMIS_RETURN_IF_ERROR(Featurizer::Make(checked).status());
  return checked;
}

// A model directory, an export or a built-in model.
absl::StatusOr<std::unique_ptr<Replica>> LoadOther(const std::string& name) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ResolveBuiltin(name));
  std::error_code error;
  if (!std::filesystem::is_directory(path, error)) {
    return Replica::LoadFile(path);
  }
  auto replica = Replica::Load(path, {});
  TAMIS_RETURN_IF_ERROR(BlameLog(
      path, replica.ok() ? (*replica)->log.Verify() : replica.status()));
  return replica;
}

// Likewise, as the start of a model of its own, outside any cluster.
absl::StatusOr<std::unique_ptr<Replica>> LoadCopy(const std::string& name) {
  TAMIS_ASSIGN_OR_RETURN(std::unique_ptr<Replica> replica, LoadOther(name));
  replica->state->SetPosition({});
  if (replica->state->format_version() < kFormatVersion) {
    TAMIS_ASSIGN_OR_RETURN(replica->state, Replayed(*replica->state));
  }
  return replica;
}

// Other commands take an input where `export` takes its output, so a slip must
// cost no file that has more in it than the new one.
absl::Status CheckReplaceable(const std::string& file, bool by_weights) {
  std::error_code error;
  if (std::filesystem::file_size(file, error) == 0 || error ||
      IsWeightsFile(file)) {
    return absl::OkStatus();
  }
  if (!IsLogFile(file)) {
    return Exists("{} is not an export, or cannot be read, so it stays", file);
  }
  if (by_weights) {
    return Exists("{} has lessons, and weights are no backup of them", file);
  }
  const std::string folder = ParentDirectory(file);
  if (std::filesystem::equivalent(file, LogPath(folder), error) &&
      std::filesystem::exists(TokenPath(folder), error)) {
    return Exists("{} is the log of a model, so it stays", file);
  }
  return absl::OkStatus();
}

// Where `options` remember no columns, takes those that `other` does.
void AdoptColumns(const ModelOptions& other, ModelOptions* options) {
  if (options->text_columns.empty()) options->text_columns = other.text_columns;
  if (options->feature_columns.empty()) {
    options->feature_columns = other.feature_columns;
  }
  if (options->label_column.empty() && options->indicator_columns.empty()) {
    options->label_column = other.label_column;
    options->indicator_columns = other.indicator_columns;
  }
  if (options->decimal_mark == 0) options->decimal_mark = other.decimal_mark;
}

// Models to merge.
struct Others {
  std::vector<std::unique_ptr<Replica>> replicas;
  ModelOptions options;
};

absl::StatusOr<Others> LoadOthers(std::span<const std::string> paths) {
  Others others;
  for (const std::string& path : paths) {
    TAMIS_ASSIGN_OR_RETURN(others.replicas.emplace_back(), LoadOther(path));
    const State& state = *others.replicas.back()->state;
    if (others.replicas.size() == 1) others.options = state.options();
    TAMIS_RETURN_IF_ERROR(
        At(path, CheckSameModel(others.options, state.options())));
    if (others.options.profile == Profile::kUndecided) {
      others.options = state.options();
    }
    AdoptColumns(state.options(), &others.options);
  }
  return others;
}

class StoredClassifier final : public Classifier {
 public:
  StoredClassifier(std::unique_ptr<Store> store, bool background)
      : store_(std::move(store)),
        scorer_(store_.get()),
        changes_(store_.get(), &scorer_) {
    if (background) caretaker_.emplace(store_.get());
  }

  void ScoreAll(std::span<const Document> documents, std::string_view user,
                std::span<Result> results,
                std::span<absl::Status> statuses) const override {
    scorer_.Score(documents, user, results, statuses);
  }

  absl::StatusOr<Explanation> Explain(const Document& document,
                                      std::string_view user) const override {
    return scorer_.Explain(document, user);
  }

  absl::StatusOr<std::vector<Recognition>> Recognize(
      std::span<const Document> documents,
      std::string_view user) const override {
    TAMIS_ASSIGN_OR_RETURN(const auto featurizer, scorer_.featurizer());
    return RecognizeDocuments(*store_, *featurizer, documents, user);
  }

  std::vector<absl::StatusOr<Receipt>> Apply(
      std::span<const Change> changes) override {
    return changes_.Apply(changes);
  }

  std::unique_ptr<Batch> NewBatch(const LessonOptions& options) override {
    return NewBulkBatch(store_.get(), scorer_.featurizer(), options);
  }

  absl::StatusOr<Report> Undo(const Selector& selector, bool dry_run) override {
    TAMIS_RETURN_IF_ERROR(CheckSelector(selector));
    Report report;
    Spool spool;
    const auto plan = [&](const State& state,
                          std::vector<Record>* records) -> absl::Status {
      report = {};
      Planner planner(state, &spool, records);
      TAMIS_RETURN_IF_ERROR(planner.Undo(selector, &report));
      return planner.Finish();
    };
    // Choosing reads every lesson, so none may be damaged.
    TAMIS_RETURN_IF_ERROR(store_->Verify());
    TAMIS_ASSIGN_OR_RETURN(const uint64_t retired,
                           Write(store_.get(), plan, {dry_run, /*bulk=*/true}));
    report.retired = retired;
    return report;
  }

  absl::StatusOr<Report> Merge(std::span<const std::string> paths) override {
    TAMIS_ASSIGN_OR_RETURN(const Others others, LoadOthers(paths));
    Report report;
    Spool spool;
    const auto plan = [&](const State& state,
                          std::vector<Record>* records) -> absl::Status {
      Planner planner(state, &spool, records);
      TAMIS_RETURN_IF_ERROR(planner.Expect(others.options));
      TAMIS_ASSIGN_OR_RETURN(report, PlanMerge(others.replicas, state.options(),
                                               &spool, &planner));
      return absl::OkStatus();
    };
    TAMIS_ASSIGN_OR_RETURN(const uint64_t retired,
                           Write(store_.get(), plan, {.bulk = true}));
    report.retired = retired;
    ModelOptions merged = options();
    AdoptColumns(others.options, &merged);
    if (merged != options()) {
      TAMIS_RETURN_IF_ERROR(
          At("the lessons are stored, but not the choice of columns",
             SetOptions(merged)));
    }
    return report;
  }

  absl::Status Export(const std::string& file) const override {
    return ExportWith(ExportState, file);
  }

  absl::Status ExportWeights(const std::string& file) const override {
    return ExportWith(WriteWeightsFile, file);
  }

  absl::Status Rebuild() override {
    return store_->Rebase(
        [](const State&, std::vector<Record>*) { return absl::OkStatus(); },
        {});
  }

  absl::Status SetOptions(const ModelOptions& options) override {
    TAMIS_ASSIGN_OR_RETURN(ModelOptions wanted, Checked(options));
    Spool spool;
    const auto plan = [&](const State& state,
                          std::vector<Record>* records) -> absl::Status {
      TAMIS_RETURN_IF_ERROR(CheckSameModel(state.options(), wanted));
      if (wanted.profile == Profile::kUndecided) {
        wanted.profile = state.options().profile;
      }
      wanted.recipe = state.options().recipe;
      const std::string text = FormatOptions(wanted);
      if (text == FormatOptions(state.options())) return absl::OkStatus();
      TAMIS_ASSIGN_OR_RETURN(records->emplace_back(),
                             spool.Add(RecordType::kOptions, text));
      return absl::OkStatus();
    };
    return Write(store_.get(), plan).status();
  }

  ModelOptions options() const override {
    const Store::View view = store_->Read();
    return view.state == nullptr ? ModelOptions() : view.state->options();
  }

  absl::StatusOr<ModelInfo> Describe(bool full) const override {
    if (!full) {
      const Store::View view = store_->Read();
      if (view.state == nullptr) return view.failure;
      return Summarize(*view.state);
    }
    ModelInfo info;
    TAMIS_RETURN_IF_ERROR(store_->Verify());
    TAMIS_RETURN_IF_ERROR(store_->Inspect([&](const State& state) {
      info = Summarize(state);
      if (!store_->has_lessons()) return absl::OkStatus();
      info.digest = fmt::format("{:016x}", state.model().Digest());
      ListLessons(state, &info);
      return absl::OkStatus();
    }));
    return info;
  }

  absl::Status Refresh() override { return store_->Refresh(); }

  absl::Status Maintain() override {
    TAMIS_RETURN_IF_ERROR(store_->Maintain({}));
    // Writers that came meanwhile found the work in hand, and left it to us.
    return store_->Maintain({});
  }

  uint64_t MaintenanceBytes() const override {
    return store_->MaintenanceBytes();
  }

  absl::StatusOr<std::string> Token() const override {
    const std::string directory = store_->directory();
    if (directory.empty())
      return Missing("only a model's directory has a token");
    TAMIS_ASSIGN_OR_RETURN(const std::string text,
                           ReadFile(TokenPath(directory)));
    return std::string(Trim(text));
  }

  absl::Status Health() const override { return store_->Health(); }
  std::optional<double> SharedLogLag() const override {
    return store_->SharedLogLag();
  }

 private:
  absl::Status ExportWith(absl::Status (*write)(const State&,
                                                const std::string&),
                          const std::string& file) const {
    if (!store_->has_lessons()) {
      return BadUsage("this file holds only weights; copy it as it is");
    }
    std::error_code error;
    if (std::filesystem::equivalent(ParentDirectory(file), store_->directory(),
                                    error)) {
      return BadUsage("write the export outside the model's directory");
    }
    TAMIS_RETURN_IF_ERROR(CheckReplaceable(file, write == WriteWeightsFile));
    return store_->Inspect(
        [&](const State& state) { return write(state, file); });
  }

  const std::unique_ptr<Store> store_;
  const Scorer scorer_;
  ChangeQueue changes_;
  std::optional<Caretaker> caretaker_;  // Stops before the store goes.
};

}  // namespace

absl::Status Classifier::Create(const std::string& path,
                                const ModelOptions& options) {
  TAMIS_RETURN_IF_ERROR(CheckNotBuiltin(path));
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions checked, Checked(options));
  TAMIS_ASSIGN_OR_RETURN(const std::unique_ptr<State> empty,
                         Replayed(State(checked)));
  return InstallModel(path, *empty, /*replace=*/false);
}

absl::StatusOr<std::unique_ptr<Classifier>> Classifier::Open(
    const std::string& path, const OpenOptions& options) {
  const bool shared = !options.shared_log.empty();
  const bool private_copy = options.background || options.private_copy;
  TAMIS_ASSIGN_OR_RETURN(const std::string place, ResolveBuiltin(path));
  if (std::error_code error; std::filesystem::is_regular_file(place, error)) {
    if (shared)
      return BadUsage("{} is a file, and cannot join a cluster", path);
    TAMIS_ASSIGN_OR_RETURN(std::unique_ptr<Store> file,
                           OpenFileStore(place, private_copy));
    return std::make_unique<StoredClassifier>(std::move(file),
                                              /*background=*/false);
  }
  TAMIS_ASSIGN_OR_RETURN(
      std::unique_ptr<DiskStore> disk,
      DiskStore::Open(path, {options.background, private_copy, options.verify,
                             shared, options.only_scoring}));
  std::unique_ptr<Store> store;
  if (shared) {
    TAMIS_ASSIGN_OR_RETURN(store,
                           NewSharedStore(std::move(disk), options.shared_log,
                                          options.background));
  } else {
    store = std::move(disk);
  }
  return std::make_unique<StoredClassifier>(std::move(store),
                                            options.background);
}

absl::StatusOr<std::unique_ptr<Classifier>> Classifier::InMemory(
    const ModelOptions& options) {
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions checked, Checked(options));
  return std::make_unique<StoredClassifier>(NewMemoryStore(checked),
                                            /*background=*/false);
}

absl::StatusOr<std::unique_ptr<Classifier>> Classifier::Load(
    const std::string& path) {
  TAMIS_ASSIGN_OR_RETURN(std::unique_ptr<Replica> replica, LoadCopy(path));
  return std::make_unique<StoredClassifier>(NewMemoryStore(std::move(replica)),
                                            /*background=*/false);
}

absl::Status Classifier::Import(const std::string& file,
                                const std::string& path, bool replace) {
  TAMIS_RETURN_IF_ERROR(CheckNotBuiltin(path));
  TAMIS_ASSIGN_OR_RETURN(const std::unique_ptr<Replica> replica,
                         LoadCopy(file));
  return InstallModel(path, *replica->state, replace);
}

absl::StatusOr<ModelOptions> Classifier::OptionsOf(
    std::span<const std::string> paths) {
  TAMIS_ASSIGN_OR_RETURN(const Others others, LoadOthers(paths));
  return others.options;
}

absl::StatusOr<uint64_t> Classifier::Salvage(const std::string& path) {
  return SalvageModel(path);
}

absl::Status Classifier::Score(const Document& document, std::string_view user,
                               Result* result) const {
  absl::Status status;
  ScoreAll({&document, 1}, user, {result, 1}, {&status, 1});
  return status;
}

absl::StatusOr<Result> Classifier::Score(const Document& document) const {
  Result result;
  TAMIS_RETURN_IF_ERROR(Score(document, {}, &result));
  return result;
}

absl::StatusOr<Receipt> Classifier::Learn(const Document& document,
                                          std::string_view label,
                                          const LessonOptions& options) {
  const Change change = {document, label, options};
  return Apply({&change, 1})[0];
}

absl::StatusOr<Receipt> Classifier::Forget(const Document& document,
                                           const LessonOptions& options) {
  const Change change = {document, std::nullopt, options};
  return Apply({&change, 1})[0];
}

}  // namespace tamis
