#include <algorithm>

#include "absl/time/clock.h"
#include "cli/inputs.h"
#include "cli/mail_options.h"
#include "cli/models.h"
#include "cli/unlabelled.h"
#include "output/text.h"
#include "tamis/settings.h"
#include "text/numbers.h"
#include "util/hash.h"

namespace tamis::cli {
namespace {

// The model to learn into. A missing one is made only when there is a lesson
// for it, so that a mistaken command leaves nothing behind.
class TargetModel {
 public:
  explicit TargetModel(const Arguments& arguments) : arguments_(arguments) {}

  absl::Status Find() {
    absl::StatusOr<std::unique_ptr<Classifier>> opened =
        OpenModel(arguments_, true);
    if (absl::IsNotFound(opened.status()) &&
        !SharedLogUrl(arguments_).empty() && !dry_run()) {
      // The shared log has the options, if it has anything.
      TAMIS_ASSIGN_OR_RETURN(options_, ModelOptionsFrom(arguments_));
      TAMIS_RETURN_IF_ERROR(
          CreateIfMissing(*ModelPath(arguments_), options_).status());
      opened = OpenModel(arguments_, true);
    }
    if (absl::IsNotFound(opened.status())) {
      TAMIS_ASSIGN_OR_RETURN(options_, ModelOptionsFrom(arguments_));
      return absl::OkStatus();
    }
    TAMIS_ASSIGN_OR_RETURN(classifier_, std::move(opened));
    TAMIS_ASSIGN_OR_RETURN(
        options_, ModelOptionsFrom(arguments_, classifier_->options()));
    return CheckSameModel(classifier_->options(), options_);
  }

  absl::Status Open() {
    if (classifier_ == nullptr && dry_run()) {
      TAMIS_ASSIGN_OR_RETURN(classifier_, Classifier::InMemory(options_));
    } else if (classifier_ == nullptr) {
      TAMIS_RETURN_IF_ERROR(
          CreateIfMissing(*ModelPath(arguments_), options_).status());
      TAMIS_RETURN_IF_ERROR(Find());
    }
    if (dry_run() ||
        FormatOptions(options_) == FormatOptions(classifier_->options())) {
      return absl::OkStatus();
    }
    return ChangeOptions(options_, classifier_.get());
  }

  absl::StatusOr<InputOptions> Inputs() const {
    ModelInfo info;
    if (classifier_ != nullptr) {
      TAMIS_ASSIGN_OR_RETURN(info, classifier_->Describe(/*full=*/false));
    }
    info.options = options_;
    return InputOptionsFrom(arguments_, info);
  }

  bool dry_run() const { return arguments_.Has("dry-run"); }
  Classifier* classifier() const { return classifier_.get(); }

 private:
  const Arguments& arguments_;
  ModelOptions options_;
  std::unique_ptr<Classifier> classifier_;
};

absl::StatusOr<Batch::Overlap> OverlapFrom(const Arguments& arguments) {
  if (arguments.Has("again") && arguments.Has("only-new")) {
    return BadUsage("give --only-new or --again, not both");
  }
  if (arguments.Has("again")) return Batch::Overlap::kAgain;
  return arguments.Has("only-new") ? Batch::Overlap::kOnlyNew
                                   : Batch::Overlap::kRefuse;
}

std::string FreshBatchName() {
  return fmt::format(
      "{}-{:04x}",
      absl::FormatTime("%Y%m%d-%H%M%S", absl::Now(), absl::UTCTimeZone()),
      RandomId() & 0xffff);
}

absl::Status TellState(const Classifier& classifier) {
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier.Describe(/*full=*/false));
  Tell(FormatColumnTypes(info));
  TellOfSlips(info);
  if (!info.not_ready.empty())
    Say("the model is not ready: it " + info.not_ready);
  return absl::OkStatus();
}

// The decimal mark that a row's numbers were read with, if it mattered; else 0.
char DecimalMarkOf(const Item& item) {
  const auto marked = std::ranges::find_if(item.cells, [](const Cell& cell) {
    return cell.decimal_mark != 0 &&
           cell.value.find_first_of(".,") != std::string::npos &&
           ReadNumber(cell.value, cell.decimal_mark);
  });
  return marked == item.cells.end() ? '\0' : marked->decimal_mark;
}

// Has the model remember how its lessons were read, so that it reads what it is
// to score alike. Its decimal mark changes only when the user says so.
absl::Status RememberReading(const InputOptions& inputs, char decimal_mark,
                             Classifier* classifier) {
  // A column's number says nothing about another file.
  const auto is_name = [](const std::string& column) {
    return !column.empty() && !ParseNumber<size_t>(column) &&
           std::ranges::none_of(column, absl::ascii_iscntrl);
  };
  ModelOptions options = classifier->options();
  const std::string before = FormatOptions(options);
  const auto remember = [&](const std::vector<std::string>& given,
                            std::vector<std::string>* remembered) {
    if (!given.empty() && std::ranges::all_of(given, is_name))
      *remembered = given;
  };
  remember(inputs.text_columns, &options.text_columns);
  remember(inputs.feature_columns, &options.feature_columns);
  remember(inputs.indicator_columns, &options.indicator_columns);
  if (is_name(inputs.label_column)) {
    options.label_column = inputs.label_column;
    options.indicator_columns.clear();
  }
  options.label_separator = inputs.label_separator;
  if (options.decimal_mark == 0) options.decimal_mark = decimal_mark;
  if (inputs.decimal_mark != 0) options.decimal_mark = inputs.decimal_mark;
  return FormatOptions(options) == before ? absl::OkStatus()
                                          : classifier->SetOptions(options);
}

// Learns items in one commit, unless they come from a pipe that is slower than
// the learning. Such a pipe may never end, so what it has brought is committed
// from time to time.
class Teacher final : public BatchFiller {
 public:
  Teacher(const Arguments& arguments, const InputOptions& inputs,
          Batch::Overlap overlap, TargetModel* target, Progress* progress,
          Problems* problems)
      : BatchFiller([this] { return OpenBatch(); }, /*labelled=*/true, progress,
                    problems),
        arguments_(arguments),
        inputs_(inputs),
        overlap_(overlap),
        lessons_{arguments.Get("batch", FreshBatchName()),
                 arguments.Get("user"), arguments.Has("automatic")},
        may_follow_(arguments.operands.size() == 1 && !target->dry_run() &&
                    !arguments.Has("all-or-none")),
        target_(target),
        progress_(progress),
        problems_(problems) {}

  absl::Status Add(Item* item) override {
    // At once, since a model that is made for one label stays so.
    if (inputs_.labels != InputOptions::Labels::kAny && !item->labels.empty() &&
        !arguments_.Has("skip-bad")) {
      return item->Locate(
          BadData("it has several labels, so nothing {}was learned. Give "
                  "--multi-label, "
                  "or --skip-bad to learn the rows that have one",
                  following_ ? "more " : ""));
    }
    if (decimal_mark_ == 0) decimal_mark_ = DecimalMarkOf(*item);
    return BatchFiller::Add(item);
  }

  absl::Status Waited(Clock::duration time) override {
    const Clock::time_point now = Clock::now();
    const Clock::duration worked = now - std::exchange(last_wait_, now) - time;
    if (!may_follow_ || !HasNews()) return absl::OkStatus();
    leisure_ = std::max(leisure_ - worked, Clock::duration()) + time;
    if (leisure_ < patience_) return absl::OkStatus();

    TAMIS_RETURN_IF_ERROR(Gather());
    if (batch_ == nullptr) return absl::OkStatus();
    if (!std::exchange(following_, true)) {
      Say("the input has paused, so it is learned as it comes, in the batch " +
          lessons_.batch);
    }
    TAMIS_RETURN_IF_ERROR(Commit());
    MaintainAfterChange(arguments_, target_->classifier(), false);
    progress_->SetActivity("reading");
    leisure_ = {};
    // Commits take a small share of the time, however large the model is.
    patience_ =
        std::max<Clock::duration>(kLeastPatience, 4 * (Clock::now() - now));
    return absl::OkStatus();
  }

  absl::Status Finish() {
    TAMIS_RETURN_IF_ERROR(Gather());
    if (batch_ == nullptr && !following_) {
      TAMIS_RETURN_IF_ERROR(problems_->Conclude());
      TAMIS_RETURN_IF_ERROR(OpenBatch().status());
    }
    if (batch_ != nullptr) TAMIS_RETURN_IF_ERROR(Commit());
    if (!target_->dry_run()) {
      if (taken() > 1) Tell(fmt::format("batch: {}\n", lessons_.batch));
      MaintainAfterChange(arguments_, target_->classifier(), taken() <= 1);
      TAMIS_RETURN_IF_ERROR(TellState(*target_->classifier()));
    }
    return problems_->Conclude();
  }

 private:
  static constexpr std::chrono::seconds kLeastPatience{1};

  bool HasNews() const { return seen() - problems_->count() > committed_; }

  absl::StatusOr<Batch*> OpenBatch() {
    if (batch_ != nullptr) return batch_.get();
    if (!following_) TAMIS_RETURN_IF_ERROR(target_->Open());
    batch_ = target_->classifier()->NewBatch(lessons_);
    return batch_.get();
  }

  // Puts all items into the batch, if they are fit to be learned.
  absl::Status Gather() {
    TAMIS_RETURN_IF_ERROR(CheckRefusals());  // Before a model is made for them.
    TAMIS_RETURN_IF_ERROR(Flush());
    return CheckRefusals();
  }

  // Many refusals have one cause, such as the encoding, and what it spares is
  // no fair sample of the rest.
  absl::Status CheckRefusals() const {
    constexpr uint64_t kFewRefusals = 10;
    const uint64_t refused = problems_->count();
    const bool many = refused >= kFewRefusals && 100 * refused > seen();
    if (!many || arguments_.Has("skip-bad")) {
      return absl::OkStatus();
    }
    return BadData(
        "nothing {}was learned, as {} of {} documents could not be used. Put "
        "that right, or give --skip-bad to learn the other documents",
        following_ ? "more " : "", refused, seen());
  }

  absl::Status Commit() {
    progress_->SetActivity("learning");
    EndVotes();
    TAMIS_ASSIGN_OR_RETURN(const Report report,
                           batch_->Commit({overlap_, target_->dry_run()}));
    batch_ = nullptr;
    committed_ = taken();
    TellOutcomes(report, *target_->classifier(), /*learning=*/true,
                 target_->dry_run());
    if (target_->dry_run() || committed_ == 0) return absl::OkStatus();
    return At("the lessons are stored, but not the choice of columns",
              RememberReading(inputs_, decimal_mark_, target_->classifier()));
  }

  const Arguments& arguments_;
  const InputOptions& inputs_;
  const Batch::Overlap overlap_;
  const LessonOptions lessons_;
  const bool may_follow_;
  TargetModel* const target_;
  Progress* const progress_;
  Problems* const problems_;
  std::unique_ptr<Batch> batch_;
  char decimal_mark_ = 0;

  bool following_ = false;
  uint64_t committed_ = 0;
  // How much longer the pipe has lately been waited for than worked on, and
  // how much of that leads to a commit.
  Clock::duration leisure_{};
  Clock::duration patience_ = kLeastPatience;
  Clock::time_point last_wait_ = Clock::now();
};

absl::Status RunLearn(const Arguments& arguments) {
  TAMIS_RETURN_IF_ERROR(CheckNames(arguments));
  if (arguments.Has("unlabelled")) return LearnUnlabelled(arguments);
  TAMIS_ASSIGN_OR_RETURN(const Batch::Overlap overlap, OverlapFrom(arguments));
  TargetModel target(arguments);
  TAMIS_RETURN_IF_ERROR(target.Find());
  TAMIS_ASSIGN_OR_RETURN(InputOptions inputs, target.Inputs());
  inputs.need_labels = true;
  SentFolders sent;
  inputs.on_sent = [&sent](std::string_view message) { sent.Add(message); };
  Progress progress("reading");
  Problems problems;
  Teacher teacher(arguments, inputs, overlap, &target, &progress, &problems);
  TAMIS_RETURN_IF_ERROR(ReadInputs(arguments.operands, inputs, &teacher));
  absl::Status status = teacher.Finish();
  if (target.classifier() != nullptr) status.Update(sent.Store(arguments));
  return status;
}

}  // namespace

Command LearnCommand() {
  return {
      "learn",
      "Learn labelled documents",
      "-m MODEL [OPTION]... INPUT...",
      "  tamis learn -m spam --label-from-folder ~/Maildir\n"
      "  tamis learn -m spam --label spam - < message.eml\n"
      "  tamis learn -m spam --label spam --attached reports/\n"
      "  tamis learn -m reviews --text-column review --label-column stars "
      "export.csv\n"
      "  tamis learn -m reviews --unlabelled all-reviews.csv\n"
      "  tamis learn -m iris --kind table --label-column species iris.csv\n",
      {{"Options",
        {kDirectoryOption,
         {"batch", "NAME",
          "a name to undo these lessons by (default: the time)"},
         {"user", "USER", "who gave these lessons"},
         {"automatic", "",
          "a routine job chose the labels, so they never override a person's"},
         {"unlabelled", "",
          "the texts have no labels: guess them, and learn from the guesses"},
         {"only-new", "", "learn only the rows that the model lacks"},
         {"again", "", "count rows that were learned without ids once more"},
         {"skip-bad", "", "learn the rest, however many documents are refused"},
         {"all-or-none", "",
          "wait for the end of a slow pipe, rather than learn as it comes"},
         {"dry-run", "", "say what would happen, and change nothing"},
         kSharedLogOption}},
       InputOptionGroup(),
       ModelOptionGroup()},
      1,
      kAnyNumber,
      RunLearn};
}

}  // namespace tamis::cli
