#include "eval/audit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/container/flat_hash_set.h"
#include "text/label_key.h"

namespace tamis {
namespace {

// A share of fewer documents is too rough to warn of.
constexpr uint64_t kFewDocuments = 10;

std::string Percent(double share) {
  return fmt::format("{:.1f}%", 100 * share);
}

std::string Listed(const Corpus& corpus, const std::vector<size_t>& labels) {
  constexpr size_t kMaxNamed = 10;
  std::vector<std::string> names;
  names.reserve(labels.size());
  for (const size_t c : labels) names.push_back("'" + corpus.labels[c] + "'");
  if (names.size() > kMaxNamed) {
    names.resize(kMaxNamed);
    names.back() = fmt::format("and {} more", labels.size() - kMaxNamed + 1);
  }
  return fmt::to_string(fmt::join(names, ", "));
}

class Auditor {
 public:
  Auditor(const Corpus& corpus, const Trial& trial, TestSet test_set,
          const TrialResult& result, const Metrics& metrics)
      : corpus_(corpus),
        trial_(trial),
        test_set_(test_set),
        result_(result),
        metrics_(metrics),
        audit_{.blank = corpus.blank, .retired = result.retired} {}

  Audit Run() {
    if (audit_.retired > 0) Warn(RetirementWarning(audit_.retired));
    const bool comparable = CheckLabels();
    CheckRepeats();
    CountCopies();
    if (comparable) CheckFindings();
    return std::move(audit_);
  }

 private:
  void Warn(std::string text) { audit_.warnings.push_back(std::move(text)); }

  // The rows of a table may well be equal without being copies.
  bool is_table() const { return trial_.options.kind == Kind::kTable; }

  bool IsForeign(size_t label) const {
    return test_set_ != TestSet::kSameCorpus && result_.lessons[label] == 0;
  }

  // Returns whether any label that is tested is one of the model's.
  bool CheckLabels() {
    std::vector<size_t> foreign;
    std::vector<size_t> known;
    bool any_shared = false;
    for (size_t c = 0; c < corpus_.labels.size(); ++c) {
      const bool tested = metrics_.by_label[c].support > 0;
      if (!IsForeign(c)) known.push_back(c);
      if (tested && IsForeign(c)) foreign.push_back(c);
      any_shared = any_shared || (tested && !IsForeign(c));
    }
    if (foreign.empty()) return true;
    Warn(fmt::format(
        "the test documents have labels that are not the model's, and so count "
        "as mistakes: {}. The model has {}. --map-label A=B reads one label as "
        "another, and A= leaves its rows out{}",
        Listed(corpus_, foreign),
        known.empty() ? "none" : Listed(corpus_, known),
        test_set_ == TestSet::kOfStoredModel
            ? ". It maps the test documents, and not a stored model's "
              "verdicts; "
              "for those, init a new model with it and merge this one into that"
            : ""));
    return any_shared;
  }

  void CheckRepeats() {
    uint64_t fresh = 0;
    uint64_t right = 0;
    absl::flat_hash_set<uint64_t> distinct;
    std::vector<uint64_t> support(corpus_.labels.size());
    std::vector<uint64_t> found(corpus_.labels.size());
    for (const Prediction& one : result_.predictions) {
      if (one.learned) continue;
      ++fresh;
      distinct.insert(corpus_.texts[one.item]);
      right += one.right() ? 1 : 0;
      for (const size_t c : one.truths) {
        ++support[c];
        found[c] += one.Gives(c) ? 1 : 0;
      }
    }
    audit_.repeated = metrics_.documents - fresh;
    // All copies of a text or two may have fallen into one fold.
    if (distinct.size() < kFewDocuments && 10 * fresh < metrics_.documents) {
      fresh = 0;
      std::ranges::fill(support, 0);
    }
    audit_.accuracy_on_new = Ratio(right, fresh);
    std::string worst;
    double worst_fall = 0.05;
    for (size_t c = 0; c < support.size(); ++c) {
      const double recall = metrics_.by_label[c].recall;
      const double on_new =
          audit_.recall_on_new.emplace_back(Ratio(found[c], support[c]));
      if (support[c] < kFewDocuments || recall - on_new <= worst_fall) continue;
      worst_fall = recall - on_new;
      worst = fmt::format(", and the recall of '{}' is {}, not {}",
                          corpus_.labels[c], Percent(on_new), Percent(recall));
    }

    const bool flattered = fresh == 0 || !worst.empty() ||
                           metrics_.accuracy - audit_.accuracy_on_new > 0.01;
    const bool telling = !is_table() || fresh > metrics_.documents / 10;
    if (audit_.repeated == 0 ||
        !(test_set_ == TestSet::kOfStoredModel || (flattered && telling))) {
      return;
    }
    Warn(fmt::format(
        "the model has learned {} of these {} documents, or copies of them{}",
        audit_.repeated, metrics_.documents,
        fresh == 0 ? ", so the figures say nothing of new ones"
                   : fmt::format(". On the others, the accuracy is {}{}",
                                 Percent(audit_.accuracy_on_new), worst)));
  }

  void CountCopies() {
    std::vector<size_t> order(corpus_.items.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [this](size_t i) {
      return std::tie(corpus_.contents[i], corpus_.truths[i]);
    });
    uint64_t outvoted = 0;
    for (size_t start = 0, end = 0; start < order.size(); start = end) {
      size_t most = 0;  // Of the copies, with the same labels.
      for (size_t run = 0;
           end < order.size() &&
           corpus_.contents[order[end]] == corpus_.contents[order[start]];
           ++end) {
        const bool same = end > start && corpus_.truths[order[end]] ==
                                             corpus_.truths[order[end - 1]];
        run = same ? run + 1 : 1;
        most = std::max(most, run);
      }
      audit_.copies += end - start - 1;
      audit_.conflicting += most < end - start ? 1 : 0;
      outvoted += end - start - most;
    }
    if (is_table() || 100 * outvoted < order.size()) return;
    Warn(fmt::format(
        "{} text{} with different labels, so no model can be right about more "
        "than {} of the documents",
        audit_.conflicting, audit_.conflicting == 1 ? " comes" : "s come",
        Percent(1 - Ratio(outvoted, order.size()))));
  }

  // Whether equal priors would find one of the `missed` labels, and be better
  // for the labels as a whole. By Bayes' rule, they divide each probability by
  // its label's share of the lessons.
  bool UniformPriorsHelp(const std::vector<size_t>& missed) const {
    if (corpus_.multi_label || trial_.options.priors != "learned") return false;
    std::vector<uint64_t> given(corpus_.labels.size());
    std::vector<uint64_t> found(corpus_.labels.size());
    for (const Prediction& one : result_.predictions) {
      const auto lift = [&](size_t c) {
        return one.probabilities[c] / std::max(result_.lessons[c], 1.0);
      };
      size_t best = 0;
      for (size_t c = 1; c < given.size(); ++c) {
        if (lift(c) > lift(best)) best = c;
      }
      ++given[best];
      found[best] += one.Has(best) ? 1 : 0;
    }
    double f1_gain = 0;
    double recall_gain = 0;
    double labels = 0;
    for (size_t c = 0; c < given.size(); ++c) {
      const LabelMetrics& now = metrics_.by_label[c];
      if (now.support == 0) continue;
      f1_gain += Ratio(2 * found[c], given[c] + now.support) - now.f1;
      recall_gain += Ratio(found[c], now.support) - now.recall;
      ++labels;
    }
    return std::min(f1_gain, recall_gain) > 0.02 * labels &&
           std::ranges::any_of(missed, [&](size_t c) { return found[c] > 0; });
  }

  std::string AdviceOnFinding(const std::vector<size_t>& missed) const {
    const auto name_of = [this](size_t c) { return corpus_.labels[c]; };
    for (const auto* cutoffs :
         {&trial_.options.thresholds, &trial_.options.precisions}) {
      for (const auto& [label, value] : *cutoffs) {
        if (std::ranges::any_of(missed, Spells(label), name_of)) {
          return fmt::format("The cut-off of '{}' may be too strict", label);
        }
      }
    }
    return UniformPriorsHelp(missed)
               ? "--priors uniform would help"
               : "That takes more lessons, or more to tell them by";
  }

  void CheckFindings() {
    std::vector<size_t> missed;
    uint64_t documents = 0;
    for (size_t c = 0; c < corpus_.labels.size(); ++c) {
      const LabelMetrics& label = metrics_.by_label[c];
      if (label.support == 0 || label.recall > 0 || IsForeign(c)) continue;
      missed.push_back(c);
      documents += label.support;
    }
    if (!missed.empty()) {
      const bool one = missed.size() == 1;
      Warn(fmt::format("{} {} never found, in any of {} {} documents. {}",
                       Listed(corpus_, missed), one ? "is" : "are",
                       one ? "its" : "their", documents,
                       AdviceOnFinding(missed)));
    }
    if (!corpus_.multi_label && metrics_.p_value > 0.05) {
      Warn(fmt::format(
          "the accuracy is not clearly better than always giving the most "
          "common label, which would score {}",
          Percent(metrics_.no_information_rate)));
    }
  }

  const Corpus& corpus_;
  const Trial& trial_;
  const TestSet test_set_;
  const TrialResult& result_;
  const Metrics& metrics_;
  Audit audit_;
};

}  // namespace

Audit AuditTrial(const Corpus& corpus, const Trial& trial, TestSet test_set,
                 const TrialResult& result, const Metrics& metrics) {
  return Auditor(corpus, trial, test_set, result, metrics).Run();
}

std::string RetirementWarning(uint64_t retired) {
  return fmt::format(
      "{} lessons retired from a model that was trained, so its figures are "
      "those of fewer lessons; raise --max-memory or --max-disk",
      retired);
}

}  // namespace tamis
