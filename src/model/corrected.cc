// A section with distinct features F scores
//
//   score(c) = x * sum over seen f in F of (g(f) nb(c,f) + q(f) w[c,f])
//
// nb is the Naive Bayes log likelihood, g fades it for features that most
// documents have, q grows with how far the labels' nb lie apart, and x shrinks
// with the size of F. A lesson that does not lead its rivals by a margin moves
// the weights w just enough to do so (a passive-aggressive step).
//
// Sums are integers and the rest is plain IEEE arithmetic, so every machine
// takes the same steps.

#include "model/corrected.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "model/count_learner.h"
#include "model/fixed_log.h"
#include "model/scales.h"
#include "tamis/settings.h"
#include "util/hash.h"

namespace tamis {
namespace {

// Chosen by cross-validation; docs/models.md says how.
struct Tuning {
  double bayes_share;     // The most that g can be.
  double max_spread;      // Past this, q stops growing.
  double margin;          // For a document with one section.
  double section_margin;  // For each of two.
  double max_step;        // At the start of a replay of two passes.
  double max_live_step;   // Outside a replay, where a correction should show.
  bool damps_streaks;
  // x = share / sqrt(size_factor * |F| + size_offset)
  std::array<double, kSections> shares;
  double size_factor;
  double size_offset;
};

constexpr Tuning kTextTuning = {.bayes_share = 1,
                                .max_spread = 4,
                                .margin = 4,
                                .section_margin = 4,
                                .max_step = 1,
                                .max_live_step = 4,
                                .damps_streaks = true,
                                .shares = {1, 1},
                                .size_factor = 1,
                                .size_offset = 0};
constexpr Tuning kMailTuning = {.bayes_share = 0.4,
                                .max_spread = 8,
                                .margin = 2.4,
                                .section_margin = 1.9,
                                .max_step = 1000,
                                .max_live_step = 1000,
                                .damps_streaks = false,
                                .shares = {1, 0.5},
                                .size_factor = 2,
                                .size_offset = 5};

// A document is scaled as if it had at least this share of the average lesson's
// features, or a few words would seem as telling as a whole review.
constexpr double kMinSizeShare = 0.3;
constexpr size_t kMaxRivals = 2;

// A second pass gains little once there is this much to learn from.
constexpr uint64_t kMaxFeaturesForTwoPasses = 8000000;
// One pass has to take longer steps.
constexpr double kSinglePassFactor = 3;

// Steps shrink to nothing over this last part of a replay, so that the final
// lessons do not outweigh the others.
constexpr double kCoolingShare = 0.6;

// Steps towards one label add up on common words, until all text leans that
// way. After this many in a row they fall off, so that their sum is bounded.
constexpr double kFullSteps = 2;

constexpr double kUnit = Evidence::kUnit;
constexpr auto kWeightsPerUnit = static_cast<int32_t>(kUnit * kFixedOne);

class CorrectedLearner final : public CountLearner {
 public:
  explicit CorrectedLearner(const ModelOptions& options)
      : tuning_(options.profile == Profile::kMail ? kMailTuning : kTextTuning),
        alpha_(static_cast<float>(Alpha(options))),
        section_count_(options.profile == Profile::kMail ? kSections : 1) {
    for (Scales& scales : scales_) {
      scales.alpha = alpha_;
      scales.max_spread = static_cast<float>(tuning_.max_spread);
      scales.bayes_share = static_cast<float>(tuning_.bayes_share);
    }
  }

  int PassCount(uint64_t features) const override {
    return features <= kMaxFeaturesForTwoPasses ? 2 : 1;
  }

  bool scores_anyway() const override { return true; }
  bool uses_priors() const override { return false; }

  void Prepare() override { PrepareFor(std::nullopt); }

  void Score(const Features& features, Scores* scores) const override {
    thread_local Evidence evidence;
    scores->values.assign(lessons().size(), 0);
    scores->familiar = 0;
    for (int section = 0; section < kSections; ++section) {
      const auto keys = features.vector.section(section);
      if (keys.empty()) continue;
      WeighFor(features.user, section, keys, &evidence);
      AddTo(evidence, Scale(section, keys.size()), scores);
    }
  }

  void Study(uint32_t label, const Features& features, const Pass& pass,
             Trace* trace, Scores* before) override {
    const bool personal = !features.user.empty();
    const SparseVector& vector = features.vector;
    const auto cells = Open(TableOf(features.user), vector.keys);
    // A lesson is never scored with its own counts.
    if (pass.number > 0 && !personal) Count(label, vector, cells, -1);
    PrepareFor(label);
    if (before != nullptr) before->values.assign(lessons().size(), 0);

    const bool both = vector.body_size > 0 && vector.body_size < cells.size();
    const double margin = both ? tuning_.section_margin : tuning_.margin;
    for (int section = 0; section < kSections; ++section) {
      const auto part = SectionOf(cells, vector, section);
      if (part.empty()) continue;
      if (personal) {
        WeighFor(features.user, section, vector.section(section), &evidence_);
      } else {
        Weigh(section, part, &evidence_);
      }
      const double x = Scale(section, part.size());
      if (before != nullptr) AddTo(evidence_, x, before);
      // A personal weight counts once, not q times.
      if (personal) {
        evidence_.spread = 0;
        evidence_.familiar = 0;
      }
      for (const Trace::Correction& correction :
           Corrections(label, section, part.size(), margin, MaxStep(pass))) {
        if (correction.step != 0 && Record(correction, trace)) {
          Correct(TableOf(features.user), part, label, correction, 1);
        }
      }
    }
    if (!personal) Count(label, vector, cells, 1);
    if (personal && pass.number == 0) CountPersonal(features, cells, 1);
  }

  void Apply(uint32_t label, const Features& features, const Trace& trace,
             int sign) override {
    CountTable* table = TableOf(features.user);
    const auto cells = Open(table, features.vector.keys);
    for (const Trace::Correction& correction : trace.corrections) {
      if (correction.step == 0) continue;
      Correct(table, SectionOf(cells, features.vector, correction.section),
              label, correction, sign);
    }
    if (features.user.empty()) {
      Count(label, features.vector, cells, sign);
    } else {
      CountPersonal(features, cells, sign);
    }
  }

  void Explain(const Features& features, std::span<const std::string> names,
               uint32_t label, uint32_t rival,
               std::span<const uint32_t> /*order*/,
               Explanation* explanation) const override {
    Evidence evidence;
    const SparseVector& vector = features.vector;
    for (size_t i = 0; i < vector.keys.size(); ++i) {
      const int section = i < vector.body_size ? kBody : kHeaders;
      WeighFor(features.user, section, vector.keys.subspan(i, 1), &evidence);
      if (evidence.familiar == 0) continue;
      const auto lead =
          static_cast<double>(evidence.sums[label] - evidence.sums[rival]);
      explanation->contributions.push_back(
          {names[i],
           lead * kUnit * Scale(section, vector.section(section).size())});
    }
  }

  uint64_t MemoryBytes() const override {
    return CountLearner::MemoryBytes() + table().BytesFor(personal_features_);
  }

  uint64_t Digest(std::span<const uint64_t> label_hashes) const override {
    uint64_t sum = CountLearner::Digest(label_hashes);
    for (const auto& [user, table] : personal_) {
      table.ForEach([&, seed = Hash(user)](uint32_t key, const Entry& entry) {
        if (entry.weight == 0) return;
        const std::array<uint32_t, 2> values = {
            key, static_cast<uint32_t>(entry.weight)};
        sum += Hash(BytesOf(values), Mix(seed, label_hashes[entry.label]));
      });
    }
    return sum;
  }

  void Save(Encoder* out) const override {
    CountLearner::Save(out);
    out->Put(personal_features_);
    out->Put(uint64_t{personal_.size()});
    for (const auto& [user, table] : personal_) {
      out->PutString(user);
      table.Save(out);
    }
  }

  void Load(Decoder* in) override {
    CountLearner::Load(in);
    personal_features_ = in->Get<uint64_t>();
    for (auto left = in->Count(); in->More(&left);) {
      personal_[std::string(in->GetString())].Load(in);
    }
  }

 private:
  static std::span<Cell* const> SectionOf(std::span<Cell* const> cells,
                                          const SparseVector& vector,
                                          int section) {
    return section == kBody ? cells.first(vector.body_size)
                            : cells.subspan(vector.body_size);
  }

  static void AddTo(const Evidence& evidence, double x, Scores* scores) {
    for (size_t c = 0; c < scores->values.size(); ++c) {
      scores->values[c] += static_cast<double>(evidence.sums[c]) * kUnit * x;
    }
    scores->familiar += evidence.familiar;
  }

  static void Correct(CountTable* table, std::span<Cell* const> cells,
                      uint32_t label, const Trace::Correction& correction,
                      int sign) {
    const int32_t step = sign * correction.step;
    const uint32_t rival = correction.rival;
    for (Cell* cell : cells) table->MoveWeight(cell, label, rival, step);
  }

  // Adds a correction to the trace. A step that finds no room is not taken.
  static bool Record(const Trace::Correction& correction, Trace* trace) {
    for (Trace::Correction& place : trace->corrections) {
      if (place.step == 0 || (place.rival == correction.rival &&
                              place.section == correction.section)) {
        place = {place.step + correction.step, correction.rival,
                 correction.section};
        return true;
      }
    }
    return false;
  }

  CountTable* TableOf(std::string_view user) {
    return user.empty() ? &table() : &personal_[std::string(user)];
  }

  // A personal table's counts only say how many lessons need each cell.
  void CountPersonal(const Features& features, std::span<Cell* const> cells,
                     int sign) {
    CountTable* table = TableOf(features.user);
    for (Cell* cell : cells) {
      if (table->AddCount(cell, 0, sign) == (sign > 0 ? 1 : 0)) {
        personal_features_ += static_cast<uint64_t>(sign);
      }
    }
  }

  double Scale(int section, size_t size) const {
    return tuning_.shares[section] /
           std::sqrt(tuning_.size_factor * std::max(static_cast<double>(size),
                                                    min_sizes_[section]) +
                     tuning_.size_offset);
  }

  double MaxStep(const Pass& pass) const {
    if (pass.count == 0) {
      const double share = tuning_.damps_streaks
                               ? std::min(1.0, kFullSteps / (pass.streak + 1))
                               : 1;
      return tuning_.max_live_step * share * share;
    }
    return tuning_.max_step * (pass.count == 1 ? kSinglePassFactor : 1) *
           std::min(1.0, (1 - pass.progress) / kCoolingShare);
  }

  // The labels that take part are those with lessons, and one about to get its
  // first.
  void PrepareFor(std::optional<uint32_t> pupil) {
    const uint64_t documents =
        std::accumulate(lessons().begin(), lessons().end(), uint64_t{0});
    const auto log = [](float x) {
      return static_cast<float>(FixedLog(x)) / kFixedOne;
    };
    for (int section = 0; section < section_count_; ++section) {
      Scales& scales = scales_[section];
      scales.fade = scales.bayes_share / log(static_cast<float>(documents + 2));
      scales.log_sizes.resize(lessons().size());
      scales.labels.clear();
      const float smoothing =
          alpha_ * static_cast<float>(vocabulary(section) + 1);
      uint64_t features = 0;
      for (uint32_t c = 0; c < lessons().size(); ++c) {
        scales.log_sizes[c] =
            log(static_cast<float>(total(c, section)) + smoothing);
        features += total(c, section);
        if (lessons()[c] > 0 || c == pupil) scales.labels.push_back(c);
      }
      min_sizes_[section] = kMinSizeShare * static_cast<double>(features) /
                            static_cast<double>(documents + 1);
    }
  }

  // Weighs the shared cells of `keys`, and the personal ones of `user`.
  void WeighFor(std::string_view user, int section,
                std::span<const uint32_t> keys, Evidence* evidence) const {
    Weigh(section, Find(table(), keys), evidence);
    const auto layer = user.empty() ? personal_.end() : personal_.find(user);
    if (layer == personal_.end()) return;
    for (const Cell* cell : Find(layer->second, keys)) {
      if (!layer->second.Seen(*cell)) continue;
      ++evidence->familiar;
      CountTable::Spare spare;
      for (const Entry& entry : layer->second.Entries(*cell, &spare)) {
        evidence->sums[entry.label] += entry.weight / kWeightsPerUnit;
      }
    }
  }

  void Weigh(int section, Cells cells, Evidence* evidence) const {
    evidence->sums.assign(std::max<size_t>(lessons().size(), 2), 0);
    evidence->spread = 0;
    evidence->familiar = 0;
    scales_[section].Weigh(table(), cells, evidence);
  }

  // The smallest steps that put `label` a margin ahead of its closest rivals,
  // by evidence_.
  std::array<Trace::Correction, kMaxRivals> Corrections(uint32_t label,
                                                        int section,
                                                        size_t size,
                                                        double margin,
                                                        double max_step) const {
    const std::vector<int64_t>& sums = evidence_.sums;
    const double x = Scale(section, size);
    std::array<uint32_t, kMaxRivals + 1> rivals{};
    size_t count = 0;
    for (const uint32_t c : scales_[section].labels) {
      if (c == label) continue;
      size_t place = count;
      for (; place > 0 &&
             std::pair(sums[c], c) >
                 std::pair(sums[rivals[place - 1]], rivals[place - 1]);
           --place) {
        rivals[place] = rivals[place - 1];
      }
      rivals[place] = c;
      count = std::min(count + 1, kMaxRivals);
    }

    // The label's rise closes part of every rival's gap, so a rival takes a
    // step only if its loss is larger than that.
    std::array<double, kMaxRivals> losses{};
    double loss_sum = 0;
    double rise = 0;
    size_t taken = 0;
    for (; taken < count; ++taken) {
      losses[taken] =
          margin -
          static_cast<double>(sums[label] - sums[rivals[taken]]) * kUnit * x;
      if (losses[taken] <= rise) break;
      loss_sum += losses[taken];
      rise = loss_sum / static_cast<double>(taken + 2);
    }
    // How far a step of 1 raises a score. An unseen feature has a q of 1.
    const double reach = x * x *
                         (static_cast<double>(evidence_.spread) * kUnit +
                          static_cast<double>(size - evidence_.familiar));
    const double per_loss =
        std::min(1 / reach, max_step / std::max(rise, 1e-9));
    std::array<Trace::Correction, kMaxRivals> corrections{};
    for (size_t i = 0; i < taken; ++i) {
      corrections[i] = {
          static_cast<int32_t>((losses[i] - rise) * per_loss * x * kFixedOne),
          static_cast<uint16_t>(rivals[i]), static_cast<uint16_t>(section)};
    }
    return corrections;
  }

  const Tuning tuning_;
  const float alpha_;
  const int section_count_;

  std::map<std::string, CountTable, std::less<>> personal_;
  uint64_t personal_features_ = 0;

  // From PrepareFor().
  std::array<Scales, kSections> scales_;
  std::array<double, kSections> min_sizes_{};

  Evidence evidence_;  // Study()'s.
};

}  // namespace

std::unique_ptr<Learner> NewCorrectedLearner(const ModelOptions& options) {
  return std::make_unique<CorrectedLearner>(options);
}

}  // namespace tamis
