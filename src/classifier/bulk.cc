#include "classifier/bulk.h"

#include <algorithm>
#include <atomic>
#include <tuple>

#include "classifier/lesson_maker.h"
#include "classifier/planner.h"
#include "classifier/repeats.h"
#include "classifier/unlabelled.h"
#include "classifier/writer.h"
#include "tamis/settings.h"
#include "util/buffer.h"
#include "util/guarded.h"
#include "util/hash.h"
#include "util/parallel.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kExamplesPerTurn = 32;
// For all threads together, and at most this part of the model's limit. Further
// lessons wait on the disk.
constexpr uint64_t kSpoolMemoryBytes = uint64_t{256} << 20;
constexpr uint64_t kSpoolPart = 4;

class BulkBatch final : public Batch {
 public:
  BulkBatch(Store* store,
            absl::StatusOr<std::shared_ptr<const Featurizer>> featurizer,
            const LessonOptions& options)
      : store_(store), maker_(options), sources_(1) {
    failure_ = featurizer.ok() ? maker_.Check() : featurizer.status();
    if (!failure_.ok()) return;
    featurizer_ = *std::move(featurizer);
    options_ = featurizer_->options();
    if (options.unlabelled) failure_ = CheckTakesUnlabelled(*store);
    labels_.emplace(options_);
    const uint64_t memory =
        std::min(kSpoolMemoryBytes, options_.max_memory / kSpoolPart);
    for (size_t i = CoreCount(); i > 0; --i) {
      spools_.emplace_back(store->directory(), memory / CoreCount());
    }
  }

  void StartSource(std::string_view name) override {
    sources_.push_back({std::string(name)});
  }

  std::vector<absl::Status> Add(std::span<const Example> examples) override {
    std::vector<absl::Status> statuses(examples.size());
    // A batch without any label is one to forget.
    labelled_ |= options_.multi_label ||
                 std::ranges::any_of(examples, [](const Example& example) {
                   return !example.label.empty() || !example.labels.empty();
                 });
    // First, since a mapped label lies in the options that this replaces.
    if (failure_.ok()) SettleProfile(examples);
    std::vector<LessonMaker::Labelling> labellings(examples.size());
    std::vector<std::string> buffers(options_.multi_label ? examples.size()
                                                          : 1);
    if (maker_.options().unlabelled) {
      labelled_ = false;
      labellings.assign(examples.size(), {.weight = kUnitWeight});
    }
    for (size_t i = 0; i < examples.size() && failure_.ok() && labelled_; ++i) {
      statuses[i] =
          Label(examples[i], &buffers[i % buffers.size()], &labellings[i]);
      if (absl::IsFailedPrecondition(statuses[i])) failure_ = statuses[i];
    }
    if (!failure_.ok()) return {examples.size(), failure_};

    std::vector<Record> records(examples.size());
    std::atomic<size_t> next = 0;
    const size_t threads =
        std::min(spools_.size(), examples.size() / (2 * kExamplesPerTurn) + 1);
    const auto stage = [&](size_t thread) {
      Featurizer::Reader reader(*featurizer_);
      for (size_t first = 0;
           (first = next.fetch_add(kExamplesPerTurn)) < examples.size();) {
        const size_t last = std::min(first + kExamplesPerTurn, examples.size());
        for (size_t i = first; i < last; ++i) {
          if (i + 1 < last) PrefetchBytes(examples[i + 1].document.content);
          if (!statuses[i].ok()) continue;
          statuses[i] = Stage(&reader, examples[i].document, labellings[i],
                              count_ + i, &spools_[thread], &records[i]);
        }
      }
      // NOLINTNEXTLINE(*NewDeleteLeaks): the analyser skips ~Reader.
    };
    failure_ = Guarded([&] { RunInParallel(threads, stage); });
    if (!failure_.ok()) return {examples.size(), failure_};
    count_ += examples.size();
    for (size_t i = 0; i < examples.size(); ++i) {
      if (statuses[i].ok()) Keep(records[i]);
      if (absl::IsUnavailable(statuses[i])) failure_ = statuses[i];
    }
    return statuses;
  }

  absl::StatusOr<Report> Commit(const CommitOptions& options) override {
    TAMIS_RETURN_IF_ERROR(failure_);
    if (maker_.options().unlabelled) {
      std::vector<Record> texts;
      for (const Source& source : sources_) {
        texts.insert(texts.end(), source.lessons.begin(), source.lessons.end());
      }
      return LearnUnlabelled(store_, options_, maker_.options().batch, texts,
                             options);
    }
    for (Source& source : sources_) Finish(&source);
    Report report;
    TAMIS_ASSIGN_OR_RETURN(
        const uint64_t retired,
        Write(store_,
              [&](const State& state, std::vector<Record>* records) {
                report = {};
                return PlanLearning(state, options.overlap, records, &report);
              },
              {options.dry_run, /*bulk=*/true, SurelyNew(), options.stop}));
    report.retired = retired;
    return report;
  }

  absl::StatusOr<Report> CommitForget(bool dry_run) override {
    TAMIS_RETURN_IF_ERROR(failure_);
    Report report;
    const auto plan = [&](const State& state, std::vector<Record>* records) {
      report = {};
      Planner planner(state, spools_.data(), records);
      for (const Source& source : sources_) {
        for (const Record& record : source.lessons) {
          planner.Forget(Lesson::From(record), maker_.options().or_without_id)
              .AddTo(&report);
        }
      }
      return planner.Finish();
    };
    TAMIS_RETURN_IF_ERROR(
        Write(store_, plan, {dry_run, /*bulk=*/true}).status());
    return report;
  }

 private:
  absl::Status Label(const Example& example, std::string* buffer,
                     LessonMaker::Labelling* labelling) {
    TAMIS_ASSIGN_OR_RETURN(*labelling,
                           LessonMaker::LabellingOf(example, options_, buffer));
    return labelling->weight == 0 ? absl::OkStatus()
                                  : labels_->UseAll(labelling->labels);
  }

  // The first example that can be learned decides.
  void SettleProfile(std::span<const Example> examples) {
    if (options_.profile != Profile::kUndecided) return;
    for (const Example& example : examples) {
      if (!maker_.IsLearnable(*featurizer_, example)) continue;
      options_ = featurizer_->OptionsFor(example.document);
      featurizer_ = *Featurizer::Make(options_);  // Its patterns are the same.
      return;
    }
  }

  absl::Status Stage(Featurizer::Reader* reader, const Document& document,
                     const LessonMaker::Labelling& labelling, uint64_t number,
                     Spool* spool, Record* record) const {
    TAMIS_ASSIGN_OR_RETURN(
        const Lesson lesson,
        maker_.Make(reader, options_, document, labelling, number));
    TAMIS_ASSIGN_OR_RETURN(*record, lesson.AddTo(spool));
    return absl::OkStatus();
  }

  // Notes a lesson while it is still in the cache.
  void Keep(const Record& record) {
    const Lesson lesson = Lesson::From(record);
    Source& source = sources_.back();
    if (source.lessons.empty()) source.hash = Hash(maker_.options().user);
    source.lessons.push_back(record);
    source.hash = Mix(source.hash, Hash(lesson.labels, lesson.head.content));
    // Files that were learned before there were weights keep their hashes.
    if (lesson.weight != kUnitWeight) {
      source.hash = Mix(source.hash, lesson.weight);
    }
    source.has_observations |= lesson.observation;
    if (lesson.weight == 0 || IsBlank(lesson, options_)) return;
    const auto [place, added] =
        label_places_.try_emplace(lesson.labels, label_places_.size());
    if (added) label_names_.push_back(lesson.labels);
    label_order_.push_back(place->second);
  }

  // Writes into a file's lessons what is known only once it has been read.
  static void Finish(Source* source) {
    if (!source->has_observations || source->name.empty()) return;
    source->fingerprint = source->hash;
    for (const Record& record : source->lessons) {
      Lesson::SetSource(record, source->fingerprint);
    }
  }

  // How many of the lessons must be new to the shared model, unless they repeat
  // one another.
  uint64_t SurelyNew() const {
    const Store::View view = store_->Read();
    if (view.state == nullptr || !maker_.options().user.empty()) return 0;
    const uint64_t known = 2 * view.state->ledger().all().lessons;
    return label_order_.size() - std::min<uint64_t>(label_order_.size(), known);
  }

  absl::Status PlanLearning(const State& state, Overlap overlap,
                            std::vector<Record>* records, Report* report) {
    Planner planner(state, spools_.data(), records);
    TAMIS_RETURN_IF_ERROR(planner.Expect(options_));
    const auto preamble = std::ssize(*records);
    for (const uint32_t place : label_order_) {
      TAMIS_RETURN_IF_ERROR(planner.UseLabels(label_names_[place]));
    }
    Repeats repeats(state, overlap, &planner);
    absl::flat_hash_map<std::tuple<std::string_view, Outcome, bool>, uint64_t>
        outcomes;
    for (const Source& source : sources_) {
      TAMIS_ASSIGN_OR_RETURN(const Repeats::Found found, repeats.Find(source));
      if (found.whole_file) report->repeated_sources.push_back(source.name);
      for (size_t i = 0; i < source.lessons.size(); ++i) {
        Lesson::Prefetch(source.lessons, i);
        Planner::Decision decision = {found.whole_file ? Outcome::kSkipped
                                                       : Outcome::kKnown};
        if (found.rows[i]) {
          decision.labels =
              planner.Spelling(Lesson::From(source.lessons[i]).labels);
        } else {
          TAMIS_ASSIGN_OR_RETURN(
              decision,
              planner.Learn(source.lessons[i], maker_.options().corrects));
        }
        ++outcomes[{decision.labels, decision.outcome, decision.personal}];
      }
    }
    for (const auto& [key, count] : outcomes) {
      const auto& [labels, outcome, personal] = key;
      Planner::Decision{outcome, labels, {}, personal}.AddTo(report, count);
    }
    if (std::ssize(*records) == preamble) {
      records->clear();  // Lessons that were refused do not decide the profile.
    } else if (options_.per_user && !maker_.options().user.empty()) {
      // Personal lessons are learned one by one, and may wait long for a
      // replay.
      std::ranges::stable_sort(
          records->begin() + preamble, records->end(), {},
          [](const Record& record) { return Lesson::HeadOf(record).content; });
    }
    return planner.Finish();
  }

  Store* const store_;
  const LessonMaker maker_;
  absl::Status failure_;  // Of the batch as a whole.
  std::shared_ptr<const Featurizer> featurizer_;
  ModelOptions options_;
  std::optional<LabelSpellings> labels_;
  std::vector<Spool> spools_;  // One for each thread.
  std::vector<Source> sources_;
  // The lists of labels as they were written, and which of them each lesson
  // has, without the lessons that are left out.
  absl::flat_hash_map<std::string_view, uint32_t> label_places_;
  std::vector<std::string_view> label_names_;
  std::vector<uint32_t> label_order_;
  uint64_t count_ = 0;
  bool labelled_ = false;
};

}  // namespace

std::unique_ptr<Batch> NewBulkBatch(
    Store* store, absl::StatusOr<std::shared_ptr<const Featurizer>> featurizer,
    const LessonOptions& options) {
  return std::make_unique<BulkBatch>(store, std::move(featurizer), options);
}

}  // namespace tamis
