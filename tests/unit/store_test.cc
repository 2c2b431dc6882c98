#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <latch>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "tamis/classifier.h"
#include "unit/support.h"
#include "util/parallel.h"

namespace tamis {
namespace {

namespace fs = std::filesystem;

struct Row {
  std::string text, id, label;
  LessonOptions options;
  double weight = 1;

  Document document() const { return Document::Text(text, id); }
};

// The reference model: a list of lessons, and the rules in plain loops.
class Reference {
 public:
  Outcome Learn(const Row& row) {
    const Row* current = row.id.empty() ? nullptr : Current(row.id);
    if (row.weight == 0) return LeaveOut(row, current);
    Outcome outcome = Outcome::kLearned;
    if (current != nullptr) {
      const bool was_automatic = current->options.automatic;
      if (current->weight == 0) {
        if (!was_automatic && row.options.automatic) return Outcome::kSkipped;
      } else if (current->label == row.label) {
        if (!was_automatic || row.options.automatic) return Outcome::kKnown;
        outcome = Outcome::kKnown;
      } else {
        if (!was_automatic && row.options.automatic) return Outcome::kSkipped;
        outcome = Outcome::kRelabelled;
      }
    }
    rows_.push_back(row);
    return outcome;
  }

  Outcome Forget(const Row& row) {
    const auto same = [&](const Row& old) {
      return old.id == row.id && old.text == row.text;
    };
    const auto latest = std::find_if(rows_.rbegin(), rows_.rend(), same);
    if (latest == rows_.rend()) return Outcome::kUnknown;
    if (row.id.empty()) {
      rows_.erase(std::prev(latest.base()));
    } else {
      std::erase_if(rows_, same);
    }
    return Outcome::kForgotten;
  }

  size_t Undo(const Selector& selector) {
    return std::erase_if(rows_, [&](const Row& row) {
      return row.options.batch == selector.batch ||
             row.options.user == selector.user || row.id == selector.id ||
             (row.options.automatic && selector.automatic);
    });
  }

  std::vector<Row> Counted() const {
    std::vector<Row> counted;
    for (const Row& row : rows_) {
      if (row.weight == 0) continue;
      if (row.id.empty() || Current(row.id) == &row) counted.push_back(row);
    }
    return counted;
  }

 private:
  Outcome LeaveOut(const Row& row, const Row* current) {
    if (current == nullptr) return Outcome::kSkipped;
    const bool counted = current->weight > 0;
    const bool was_automatic = current->options.automatic;
    const bool stored = row.options.automatic ? was_automatic && counted
                                              : was_automatic || counted;
    if (stored) rows_.push_back(row);
    return stored && counted ? Outcome::kForgotten : Outcome::kSkipped;
  }

  const Row* Current(const std::string& id) const {
    const Row* current = nullptr;
    for (const Row& row : rows_) {
      if (row.id == id && (current == nullptr || current->options.automatic ||
                           !row.options.automatic)) {
        current = &row;
      }
    }
    return current;
  }

  std::vector<Row> rows_;
};

Report LearnTogether(const std::vector<Row>& rows, const LessonOptions& options,
                     Classifier* classifier) {
  std::vector<Example> examples;
  examples.reserve(rows.size());
  for (const Row& row : rows) examples.push_back({row.document(), row.label});
  const std::unique_ptr<Batch> batch = classifier->NewBatch(options);
  for (const absl::Status& status : batch->Add(examples)) Must(status);
  return Must(batch->Commit({}));
}

std::string Digest(const Classifier& classifier) {
  return Must(classifier.Describe(/*full=*/true)).digest;
}

uint64_t LessonCount(const Classifier& classifier) {
  uint64_t sum = 0;
  for (const auto& [label, count] :
       Must(classifier.Describe(/*full=*/false)).lessons)
    sum += count;
  return sum;
}

class StoreTest : public testing::Test {
 protected:
  StoreTest() { EXPECT_NE(mkdtemp(folder_.data()), nullptr); }
  ~StoreTest() override {
    model_ = nullptr;
    std::error_code error;
    fs::remove_all(folder_, error);
  }

  std::string path() const { return folder_ + "/model"; }

  void Start(const ModelOptions& options, uint32_t seed = 1) {
    model_ = nullptr;
    fs::remove_all(path());
    Must(Classifier::Create(path(), options));
    Reopen();
    dice_ = Dice(seed);
  }

  void Reopen() {
    model_ = Must(Classifier::Open(path(), {.background = false}));
  }

  // Rows that have not been seen before.
  std::vector<Row> Fresh(size_t count, uint32_t labels = 2) {
    std::vector<Row> rows;
    while (rows.size() < count) {
      const uint32_t topic = dice_.Below(labels);
      rows.push_back({dice_.Sentence(topic), std::to_string(++serial_),
                      "label" + std::to_string(topic)});
    }
    return rows;
  }

  // As a command or a daemon does.
  void LearnEach(const std::vector<Row>& rows,
                 const LessonOptions& options = {}) {
    for (const Row& row : rows) {
      Must(model_->Learn(row.document(), row.label, options));
      Must(model_->Maintain());
    }
  }

  void ForgetEach(const std::vector<Row>& rows) {
    for (const Row& row : rows) {
      EXPECT_EQ(Must(model_->Forget(row.document())).outcome,
                Outcome::kForgotten);
      Must(model_->Maintain());
    }
  }

  // Everything that a user is told about some fixed texts.
  std::vector<std::pair<double, std::string>> Verdicts(
      std::string_view user = "") const {
    std::vector<std::pair<double, std::string>> verdicts;
    Dice dice(99);
    for (uint32_t i = 0; i < 20; ++i) {
      Result result;
      Must(model_->Score(Document::Text(dice.Sentence(i % 2)), user, &result));
      verdicts.emplace_back(result.probability, result.label + result.reason);
    }
    return verdicts;
  }

  // One of a few documents, so that they often meet again.
  Row AnyRow() {
    const uint32_t number = dice_.Below(50);
    const bool observation = number < 10;
    return {Dice(number).Sentence(number % 3) + " n" + std::to_string(number),
            observation ? "" : std::to_string(number),
            "label" + std::to_string(dice_.Below(3)),
            {"batch" + std::to_string(dice_.Below(8)),
             "user" + std::to_string(dice_.Below(8)), dice_.Below(4) == 0}};
  }

  void ChangeAtRandom(Reference* reference) {
    const uint32_t choice = dice_.Below(24);
    Row row = AnyRow();
    if (choice < 11) {
      EXPECT_EQ(
          Must(model_->Learn(row.document(), row.label, row.options)).outcome,
          reference->Learn(row));
    } else if (choice < 13) {
      std::vector<Row> rows(dice_.Below(25));
      Report expected;
      for (Row& next : rows) {
        next = AnyRow();
        next.options = row.options;
        ++expected.outcomes[next.label][reference->Learn(next)];
      }
      EXPECT_EQ(LearnTogether(rows, row.options, model_.get()).outcomes,
                expected.outcomes);
    } else if (choice < 18) {
      EXPECT_EQ(Must(model_->Forget(row.document())).outcome,
                reference->Forget(row));
    } else if (choice < 22) {
      row.weight = 0;
      const Change change = {row.document(), row.label, row.options, {}, 0};
      EXPECT_EQ(Must(model_->Apply({&change, 1})[0]).outcome,
                reference->Learn(row));
    } else {
      const std::vector<Selector> selectors = {
          {.batch = row.options.batch},
          {.user = row.options.user},
          {.id = std::to_string(dice_.Below(50))},
          {.automatic = true}};
      const Selector& selector = selectors[dice_.Below(selectors.size())];
      uint64_t removed = 0;
      for (const auto& [label, counts] :
           Must(model_->Undo(selector, /*dry_run=*/false)).outcomes) {
        removed += counts.at(Outcome::kForgotten);
      }
      EXPECT_EQ(removed, reference->Undo(selector));
    }
  }

  // Takes the model apart and together again, which must change nothing.
  void ReloadAtRandom() {
    const auto before = std::pair(Digest(*model_), Verdicts());
    const uint32_t choice = dice_.Below(3);
    if (choice == 0) fs::remove(path() + "/snapshot");
    if (choice == 1) {
      Must(model_->Export(folder_ + "/export"));
      Must(Classifier::Import(folder_ + "/export", path(), /*replace=*/true));
    }
    Reopen();
    EXPECT_EQ(std::pair(Digest(*model_), Verdicts()), before);
  }

  void FollowReference(Kind kind, uint32_t seed) {
    SCOPED_TRACE(seed);
    Start({.kind = kind}, seed);
    Reference reference;
    for (int step = 0; step < 180 && !HasFailure(); ++step) {
      SCOPED_TRACE(step);
      ChangeAtRandom(&reference);
      const uint32_t choice = dice_.Below(20);
      if (choice < 6) {
        Must(model_->Maintain());
        EXPECT_EQ(model_->MaintenanceBytes(), 0);
      }
      if (choice == 6) Must(model_->Rebuild());
      if (choice > 16) ReloadAtRandom();

      const auto expected = Must(Classifier::InMemory({.kind = kind}));
      LearnTogether(reference.Counted(), {}, expected.get());
      Must(expected->Rebuild());
      EXPECT_EQ(Must(model_->Describe(/*full=*/false)).lessons,
                Must(expected->Describe(/*full=*/false)).lessons);
      EXPECT_EQ(Must(model_->Describe(/*full=*/false)).features,
                Must(expected->Describe(/*full=*/false)).features);
      // The default kind's weights depend on its history, until a rebuild.
      if (kind != Kind::kCorrected || choice == 6) {
        EXPECT_EQ(Digest(*model_), Digest(*expected));
      }
    }
  }

  std::string folder_ = testing::TempDir() + "tamis-XXXXXX";
  std::unique_ptr<Classifier> model_;
  Dice dice_{1};
  int serial_ = 0;
};

TEST_F(StoreTest, AnySequenceAgreesWithTheReference) {
  uint32_t seed = 0;
  for (const Kind kind :
       {Kind::kCorrected, Kind::kCorrected, Kind::kCorrected,
        Kind::kMultinomial, Kind::kBernoulli, Kind::kComplement}) {
    FollowReference(kind, ++seed);
  }
}

TEST_F(StoreTest, ForgettingALiveLessonRestoresTheModelAtEverySize) {
  Start({});
  for (const Row& row : Fresh(70, 3)) {
    const auto before = std::pair(Digest(*model_), Verdicts());
    Must(model_->Learn(row.document(), row.label));
    EXPECT_NE(Digest(*model_), before.first);
    ForgetEach({row});
    ASSERT_EQ(std::pair(Digest(*model_), Verdicts()), before) << row.id;
    LearnEach({row});
  }
}

TEST_F(StoreTest, UndoingABatchFitsWhatIsLeft) {
  Start({});
  LearnTogether(Fresh(100), {}, model_.get());
  const auto before = std::pair(Digest(*model_), Verdicts());

  LearnTogether(Fresh(400, 3), {.batch = "large"}, model_.get());
  LearnEach(Fresh(100), {.batch = "large"});
  Reopen();
  Must(model_->Undo({.batch = "large"}, /*dry_run=*/false));
  EXPECT_EQ(std::pair(Digest(*model_), Verdicts()), before);
}

TEST_F(StoreTest, ScoringChangesNothing) {
  Start({});
  LearnTogether(Fresh(50), {}, model_.get());
  const std::string before = Digest(*model_);
  const auto verdicts = Verdicts();
  Must(model_->Explain(Document::Text("w1 w30 unseen"), ""));
  EXPECT_EQ(Verdicts(), verdicts);
  EXPECT_EQ(Digest(*model_), before);
  EXPECT_EQ(model_->MaintenanceBytes(), 0);
}

TEST_F(StoreTest, NoUsersLessonsChangeAnothersVerdicts) {
  Start({.per_user = true});
  LearnTogether(Fresh(100), {}, model_.get());
  LearnEach(Fresh(5));
  const auto before = Verdicts();
  LearnEach(Fresh(5), {.user = "first"});
  EXPECT_EQ(Verdicts(), before);
  // Anyone's changes can bring the next replay forward.
  Must(model_->Rebuild());
  const auto shared = Verdicts();
  const auto first = Verdicts("first");
  EXPECT_NE(first, shared);

  std::vector<Row> one_sided = Fresh(260);
  for (Row& row : one_sided) row.label = "label1";
  LearnTogether({one_sided.begin() + 60, one_sided.end()}, {.user = "second"},
                model_.get());
  LearnEach({one_sided.begin(), one_sided.begin() + 60},
            {.user = "second", .automatic = true});
  EXPECT_NE(Verdicts("second"), shared);
  EXPECT_EQ(Verdicts("first"), first);
  EXPECT_EQ(Verdicts("new"), shared);
  EXPECT_EQ(Must(model_->Describe(/*full=*/false)).one_sided, "");

  Must(model_->Undo({.user = "second"}, /*dry_run=*/false));
  Must(model_->Maintain());
  EXPECT_EQ(Verdicts("second"), shared);
  EXPECT_EQ(Verdicts("first"), first);
}

TEST_F(StoreTest, AUsersLessonsRetireOnlyTheLargestUsers) {
  Start({.per_user = true, .max_memory = 768 << 10});
  LearnTogether(Fresh(300), {.batch = "shared"}, model_.get());
  LearnEach(Fresh(10), {.batch = "modest", .user = "modest"});
  Must(model_->Rebuild());
  const auto modest = Verdicts("modest");
  std::vector<Row> large = Fresh(40);
  for (Row& row : large) {
    for (int i = 0; i < 400; ++i) row.text += " u" + std::to_string(++serial_);
  }
  LearnEach(large, {.batch = "greedy", .user = "greedy"});
  const ModelInfo info = Must(model_->Describe(/*full=*/true));
  std::map<std::string, uint64_t> left;
  for (const BatchInfo& batch : info.batches) {
    for (const auto& [label, count] : batch.lessons) left[batch.name] += count;
  }
  EXPECT_GT(info.retired, 20);
  EXPECT_EQ(
      left,
      (std::map<std::string, uint64_t>{
          {"shared", 300}, {"modest", 10}, {"greedy", 40 - info.retired}}));
  EXPECT_EQ(Verdicts("modest"), modest);
}

TEST_F(StoreTest, AModelOpenedOnlyToScoreKeepsUpAndCannotChange) {
  Start({});
  LearnTogether(Fresh(200), {}, model_.get());
  const auto open = [&] {
    return Must(
        Classifier::Open(path(), {.background = false, .only_scoring = true}));
  };
  const auto first = open();
  for (const Row& row : Fresh(4)) {
    const Document document = Document::Text(row.text);
    Must(model_->Learn(document, "label0", {}));
    const std::vector<double> expected = Must(model_->Score(document)).scores;
    Must(first->Refresh());
    EXPECT_EQ(Must(first->Score(document)).scores, expected);
    // One applies the lesson and saves the result, which the next one reads.
    EXPECT_EQ(Must(open()->Score(document)).scores, expected);
    EXPECT_TRUE(fs::exists(path() + "/snapshot-scoring"));
    EXPECT_EQ(Must(open()->Score(document)).scores, expected);
    EXPECT_FALSE(open()->Learn(document, "label1", {}).ok());
  }
  EXPECT_EQ(LessonCount(*model_), 204);
}

TEST_F(StoreTest, AHugeBatchKeepsAsMuchAsFits) {
  constexpr uint64_t kLimit = 16 << 10;
  // The larger batch is too much even for the ledger to take at once.
  for (const auto& [user, count] :
       {std::pair("", 60000), std::pair("someone", 15000)}) {
    Start({.per_user = true, .max_memory = kLimit});
    const Report report =
        LearnTogether(Fresh(count), {.user = user}, model_.get());
    const ModelInfo info = Must(model_->Describe(/*full=*/false));
    EXPECT_EQ(LessonCount(*model_) + report.retired, count);
    EXPECT_LE(info.memory_bytes, kLimit);
    EXPECT_GT(info.memory_bytes, kLimit / 2);
  }
}

TEST_F(StoreTest, RefusedLessonsDoNotDecideTheProfile) {
  Start({});
  const Example invalid = {Document::Text("\xff"), "label"};
  EXPECT_FALSE(model_->Learn(invalid.document, invalid.label).ok());
  const std::unique_ptr<Batch> batch = model_->NewBatch({});
  EXPECT_FALSE(batch->Add({&invalid, 1})[0].ok());
  Must(batch->Commit({}));
  EXPECT_EQ(model_->options().profile, Profile::kUndecided);
}

TEST_F(StoreTest, TheFirstDocumentThatIsLearnedDecidesTheProfile) {
  const Document mail = Document::Mail("Subject: one\n\ntwo");
  for (const char* refused : {"\xff", " "}) {
    Start({});
    const std::vector<Example> examples = {{Document::Text(refused), "ham"},
                                           {mail, "ham"}};
    const std::unique_ptr<Batch> batch = model_->NewBatch({});
    Must(batch->Add(examples)[1]);
    Must(batch->Commit({}));
    EXPECT_EQ(model_->options().profile, Profile::kMail);

    Start({});
    const std::vector<Change> changes = {{Document::Text(refused), "ham"},
                                         {mail, "ham"}};
    Must(model_->Apply(changes)[1]);
    EXPECT_EQ(model_->options().profile, Profile::kMail);
  }
}

TEST_F(StoreTest, AnEmptySelectorUndoesNothing) {
  Start({});
  LearnTogether(Fresh(10), {}, model_.get());
  for (const Selector& selector :
       std::vector<Selector>{{},
                             {.batch = ""},
                             {.user = ""},
                             {.user = " "},
                             {.id = ""},
                             {.user = "", .automatic = true}}) {
    EXPECT_TRUE(absl::IsFailedPrecondition(
        model_->Undo(selector, /*dry_run=*/false).status()));
  }
  EXPECT_EQ(LessonCount(*model_), 10);
}

TEST_F(StoreTest, UndoingRelabelsIsNoFeedback) {
  Start({});
  std::vector<Row> rows = Fresh(9000);
  std::ranges::stable_sort(rows, {}, &Row::label);
  LearnTogether(rows, {}, model_.get());
  std::vector<Row> slips(rows.end() - 5, rows.end());
  for (Row& row : slips) row.label = "label0";
  LearnEach(slips, {.user = "one"});
  EXPECT_EQ(Must(model_->Undo({.user = "one"}, /*dry_run=*/false)).restored, 5);
  EXPECT_EQ(Must(model_->Describe(/*full=*/false)).one_sided, "");
}

// Lessons with weights and several labels, of a few documents that repeat.
TEST_F(StoreTest, SeveralLabelsAndWeightsSurviveEveryReload) {
  Start({.multi_label = true});
  const std::vector<std::string> names = {"a", "b", "c", "d", "e", "f"};
  const std::string empty = Digest(*model_);
  for (int step = 0; step < 250 && !HasFailure(); ++step) {
    const Row row = AnyRow();
    const uint32_t first = dice_.Below(names.size());
    Change change = {
        row.document(), "", row.options,
        std::span(names).subspan(first, dice_.Below(names.size() - first)),
        dice_.Below(3) == 0 ? dice_.Below(500) / 100.0 : 1};
    if (dice_.Below(4) == 0) change.label.reset();
    Must(model_->Apply({&change, 1})[0]);
    if (dice_.Below(4) == 0) Must(model_->Maintain());
    if (dice_.Below(6) == 0) ReloadAtRandom();
  }
  EXPECT_NE(Digest(*model_), empty);
  Must(model_->Undo({.since = 0}, /*dry_run=*/false));
  Must(model_->Rebuild());
  EXPECT_EQ(Digest(*model_), empty);
}

TEST_F(StoreTest, AnExampleWithoutALabelFailsAlone) {
  Start({});
  const std::vector<Example> examples = {{Document::Text("one"), ""},
                                         {Document::Text("two"), "label"}};
  const std::unique_ptr<Batch> batch = model_->NewBatch({});
  const std::vector<absl::Status> statuses = batch->Add(examples);
  EXPECT_TRUE(absl::IsInvalidArgument(statuses[0]));
  Must(statuses[1]);
  Must(batch->Commit({}));
  EXPECT_EQ(LessonCount(*model_), 1);
}

TEST(RunInParallel, PassesOnWhatAWorkerThrows) {
  const auto work = [](size_t thread) {
    if (thread == 2) throw std::bad_alloc();
  };
  EXPECT_THROW(RunInParallel(3, work), std::bad_alloc);
}

TEST_F(StoreTest, ThreadsAndReplaysLoseNothing) {
  Start({.kind = Kind::kMultinomial});
  const std::vector<Row> rows = Fresh(300);
  {
    const auto daemon = Must(Classifier::Open(path()));
    std::atomic<size_t> next = 0;
    const auto learn = [&](Classifier* classifier) {
      for (size_t i = 0; (i = next++) < rows.size();) {
        const Document document = rows[i].document();
        EXPECT_TRUE(classifier->Learn(document, rows[i].label).ok());
        EXPECT_GT(
            Must(classifier->Score(document)).ProbabilityOf(rows[i].label), 0);
      }
    };
    const std::jthread first(learn, daemon.get());
    const std::jthread second(learn, daemon.get());
    const std::jthread third(learn, model_.get());
    while (next < rows.size()) Must(model_->Rebuild());
  }
  const auto expected =
      Must(Classifier::InMemory({.kind = Kind::kMultinomial}));
  LearnTogether(rows, {}, expected.get());
  Must(model_->Refresh());
  EXPECT_EQ(LessonCount(*model_), rows.size());
  EXPECT_EQ(Digest(*model_), Digest(*expected));
}

TEST_F(StoreTest, ThreadsThatShareWritesEachGetTheirOwnReceipts) {
  constexpr size_t kThreads = 8;
  constexpr int kRounds = 12;
  Start({});
  std::latch go(kThreads);
  RunInParallel(kThreads, [&](size_t thread) {
    const std::string label = "label" + std::to_string(thread);
    go.arrive_and_wait();
    for (int round = 0; round < kRounds; ++round) {
      const std::string text =
          "Subject: " + label + "\n\nround " + std::to_string(round);
      // Whichever sort comes first decides how all of them are read.
      const Document document =
          thread % 2 == 0 ? Document::Mail(text) : Document::Text(text);
      const Receipt learned = Must(model_->Learn(document, label));
      EXPECT_EQ(learned.outcome, Outcome::kLearned);
      EXPECT_EQ(learned.label, label);
      if (round % 2 == 0) continue;
      const Receipt forgotten = Must(model_->Forget(document));
      EXPECT_EQ(forgotten.outcome, Outcome::kForgotten);
      EXPECT_EQ(forgotten.label, label);
    }
  });
  EXPECT_EQ(LessonCount(*model_), kThreads * kRounds / 2);
}

}  // namespace
}  // namespace tamis
