#include "eval/trial.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "tamis/classifier.h"
#include "util/parallel.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr size_t kCurvePoints = 6;
constexpr size_t kOnlineCurvePoints = 20;

// What went wrong with which item. Folds meet each item several times.
using Problems = std::map<size_t, absl::Status>;

absl::StatusOr<Prediction> Predict(const Classifier& classifier,
                                   const Corpus& corpus, size_t place) {
  thread_local Result result;
  TAMIS_RETURN_IF_ERROR(
      classifier.Score(corpus.items[place].document(), {}, &result));
  Prediction prediction = {.item = place,
                           .multi_label = corpus.multi_label,
                           .truths = corpus.truths[place],
                           .certainty = result.certainty,
                           .probability = result.probability,
                           .log_odds = result.log_odds,
                           .score = result.score};
  prediction.probabilities.resize(corpus.labels.size());
  size_t known = 0;
  // Both lists are in order, and the model's is part of the corpus's.
  for (size_t c = 0, i = 0; i < result.probabilities.size(); ++c) {
    if (corpus.labels.at(c) != (*result.labels)[i]) continue;
    if (std::ranges::count(result.given, i) > 0) prediction.givens.push_back(c);
    prediction.probabilities[c] = result.probabilities[i++];
    if (corpus.labels[c] == result.label) prediction.best = c;
    known += prediction.Has(c) ? 1 : 0;
  }
  prediction.truth_was_known =
      prediction.best && known == prediction.truths.size();
  if (prediction.best && !corpus.multi_label) {
    prediction.givens = {*prediction.best};
  }
  return prediction;
}

absl::Status Train(const Corpus& corpus, const std::vector<size_t>& places,
                   Classifier* classifier, Problems* problems) {
  std::vector<Example> examples;
  std::vector<size_t> origins;
  for (const size_t place : places) {
    const Item& item = corpus.items[place];
    // An oversampled copy of a message, or of a row with an id, would count
    // once.
    if (!origins.empty() && origins.back() == place) {
      double& weight = examples.back().weight;
      weight = std::min(weight + item.weight, kMaxWeight);
    } else {
      examples.push_back(item.example());
      origins.push_back(place);
    }
  }
  const std::unique_ptr<Batch> batch = classifier->NewBatch({});
  const std::vector<absl::Status> statuses = batch->Add(examples);
  for (size_t i = 0; i < origins.size(); ++i) {
    if (!statuses[i].ok()) problems->emplace(origins[i], statuses[i]);
  }
  return batch->Commit({}).status();
}

void Test(const Classifier& classifier, const Corpus& corpus,
          const std::vector<size_t>& places, size_t threads,
          std::vector<Prediction>* predictions, Problems* problems) {
  std::vector<absl::StatusOr<Prediction>> results(places.size());
  RunInParallel(threads, [&](size_t thread) {
    for (size_t i = results.size() * thread / threads;
         i < results.size() * (thread + 1) / threads; ++i) {
      results[i] = Predict(classifier, corpus, places[i]);
    }
  });
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].ok()) {
      predictions->push_back(*std::move(results[i]));
    } else {
      problems->emplace(places[i], results[i].status());
    }
  }
}

// Adds what a model has learned and lost to `*result`.
absl::Status CountLessons(const Classifier& classifier, const Corpus& corpus,
                          TrialResult* result) {
  TAMIS_ASSIGN_OR_RETURN(ModelInfo info, classifier.Describe(/*full=*/false));
  result->lessons.resize(corpus.labels.size());
  for (size_t c = 0; c < corpus.labels.size(); ++c) {
    result->lessons[c] += static_cast<double>(info.lessons[corpus.labels[c]]);
  }
  result->retired = std::max(result->retired, info.retired);
  return absl::OkStatus();
}

absl::Status RunSplit(const Corpus& corpus, const Split& split,
                      const Trial& trial, size_t threads, TrialResult* result,
                      Problems* problems) {
  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         Classifier::InMemory(trial.options));
  const std::vector<size_t> places =
      Balanced(corpus, split.train, trial.balance, trial.seed);
  TAMIS_RETURN_IF_ERROR(Train(corpus, places, classifier.get(), problems));
  trial.progress(split.train.size());
  const size_t earlier = result->predictions.size();
  Test(*classifier, corpus, split.test, threads, &result->predictions,
       problems);
  trial.progress(split.test.size());
  absl::flat_hash_set<uint64_t> learned;
  for (const size_t place : places) {
    if (corpus.items[place].weight > 0) learned.insert(corpus.texts[place]);
  }
  for (Prediction& one : std::span(result->predictions).subspan(earlier)) {
    one.learned = learned.contains(corpus.texts[one.item]);
  }
  return CountLessons(*classifier, corpus, result);
}

std::vector<absl::Status> Located(const Problems& problems,
                                  const Corpus& corpus) {
  std::vector<absl::Status> located;
  for (const auto& [place, status] : problems) {
    located.push_back(corpus.items[place].Locate(status));
  }
  return located;
}

}  // namespace

bool Prediction::Has(size_t label) const {
  return std::ranges::binary_search(truths, label);
}

bool Prediction::Gives(size_t label) const {
  return std::ranges::binary_search(givens, label);
}

double Prediction::TrueProbability() const {
  if (!multi_label) return probabilities[truths[0]];
  double least = 1;
  for (size_t c = 0; c < probabilities.size(); ++c) {
    least = std::min(least, Has(c) ? probabilities[c] : 1 - probabilities[c]);
  }
  return least;
}

absl::StatusOr<TrialResult> RunSplits(const Corpus& corpus,
                                      std::span<const Split> splits,
                                      const Trial& trial) {
  struct Part {
    absl::Status status;
    TrialResult result;
    Problems problems;
  };
  std::vector<Part> parts(std::min(CoreCount(), splits.size()));
  std::atomic<size_t> next = 0;
  RunInParallel(parts.size(), [&](size_t thread) {
    Part& part = parts[thread];
    for (size_t i = 0; part.status.ok() && (i = next++) < splits.size();) {
      part.status =
          RunSplit(corpus, splits[i], trial, CoreCount() / parts.size(),
                   &part.result, &part.problems);
    }
  });
  TrialResult result;
  result.lessons.resize(corpus.labels.size());
  Problems problems;
  for (Part& part : parts) {
    TAMIS_RETURN_IF_ERROR(part.status);
    std::ranges::move(part.result.predictions,
                      std::back_inserter(result.predictions));
    std::ranges::transform(part.result.lessons, result.lessons,
                           result.lessons.begin(), std::plus());
    result.retired = std::max(result.retired, part.result.retired);
    problems.merge(part.problems);
  }
  std::ranges::sort(result.predictions, {}, &Prediction::item);
  result.problems = Located(problems, corpus);
  return result;
}

absl::StatusOr<TrialResult> RunStored(const Classifier& classifier,
                                      const Corpus& corpus,
                                      const Trial& trial) {
  std::vector<size_t> places(corpus.items.size());
  std::iota(places.begin(), places.end(), 0);
  TrialResult result;
  Problems problems;
  Test(classifier, corpus, places, CoreCount(), &result.predictions, &problems);
  trial.progress(places.size());
  std::vector<Document> documents;
  documents.reserve(result.predictions.size());
  for (const Prediction& one : result.predictions) {
    documents.push_back(corpus.items[one.item].document());
  }
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Recognition> known,
                         classifier.Recognize(documents, {}));
  for (size_t i = 0; i < known.size(); ++i) {
    result.predictions[i].learned = known[i].text;
  }
  TAMIS_RETURN_IF_ERROR(CountLessons(classifier, corpus, &result));
  result.retired = 0;  // Not in this trial.
  result.problems = Located(problems, corpus);
  return result;
}

absl::StatusOr<TrialResult> RunOnline(const Corpus& corpus, const Trial& trial,
                                      bool only_doubts) {
  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         Classifier::InMemory(trial.options));
  TrialResult result;
  absl::flat_hash_set<uint64_t> learned;
  for (size_t place = 0; place < corpus.items.size(); ++place) {
    const Item& item = corpus.items[place];
    absl::StatusOr<Prediction> prediction = Predict(*classifier, corpus, place);
    trial.progress(1);
    if (!prediction.ok()) {
      result.problems.push_back(item.Locate(prediction.status()));
      continue;
    }
    prediction->learned = learned.contains(corpus.texts[place]);
    if (!only_doubts || !prediction->sure() || !prediction->right()) {
      learned.insert(corpus.texts[place]);
      const Change lesson = {
          item.document(), item.label, {}, item.labels, item.weight};
      TAMIS_RETURN_IF_ERROR(
          item.Locate(classifier->Apply({&lesson, 1})[0].status()));
    }
    result.predictions.push_back(*std::move(prediction));
  }
  TAMIS_RETURN_IF_ERROR(CountLessons(*classifier, corpus, &result));
  return result;
}

double Quality(std::span<const Prediction> predictions) {
  size_t hits = 0;
  size_t all = 0;
  for (const Prediction& one : predictions) {
    for (const size_t c : one.givens) hits += one.Has(c) ? 2 : 0;
    all += one.multi_label ? one.truths.size() + one.givens.size() : 2;
  }
  return static_cast<double>(hits) /
         static_cast<double>(std::max<size_t>(all, 1));
}

absl::StatusOr<LearningCurve> MeasureLearningCurve(
    const Corpus& corpus, std::span<const Split> splits, const Trial& trial,
    std::span<const Prediction> predictions) {
  LearningCurve curve;
  const size_t whole = splits[0].train.size();
  for (size_t halvings = kCurvePoints - 1; halvings > 0; --halvings) {
    if (whole >> halvings < corpus.labels.size()) continue;
    std::vector<Split> parts(splits.begin(), splits.end());
    for (Split& part : parts) {
      Shuffle(trial.seed, &part.train);
      part.train.resize(part.train.size() >> halvings);
      std::ranges::sort(part.train);
    }
    TAMIS_ASSIGN_OR_RETURN(const TrialResult result,
                           RunSplits(corpus, parts, trial));
    curve.emplace_back(whole >> halvings, Quality(result.predictions));
  }
  curve.emplace_back(whole, Quality(predictions));
  return curve;
}

LearningCurve OnlineLearningCurve(std::span<const Prediction> predictions) {
  const size_t stretch = predictions.size() / kOnlineCurvePoints + 1;
  LearningCurve curve;
  for (size_t start = 0; start < predictions.size(); start += stretch) {
    const size_t size = std::min(stretch, predictions.size() - start);
    curve.emplace_back(start + size, Quality(predictions.subspan(start, size)));
  }
  return curve;
}

}  // namespace tamis
