#include "model/fit.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <vector>

#include "model/resemblance.h"
#include "model/steps.h"
#include "model/work_table.h"

namespace tamis {
namespace {

// Goes over the lessons and corrects the table's mistakes.
class Corrector {
 public:
  Corrector(const Formula& formula, WorkTable* table)
      : formula_(formula), table_(table), labels_(formula.label_count()) {
    std::iota(labels_.begin(), labels_.end(), 0);
    for (int section = 0; section < kSections; ++section) {
      for (const Totals::BySection& size : formula.totals().sizes) {
        log_sizes_[section].push_back(formula.LogSize(section, size[section]));
      }
    }
  }

  // Returns the scores that the lesson had before.
  Scores* Correct(size_t lesson, const Sample& sample,
                  const StepBounds& bounds) {
    scores_.values.assign(labels_.size(), 0);
    scores_.header_values.clear();
    scores_.familiar = sample.features.vector.keys.size();
    Resemblance resemblance(&formula_.tuning().flag);
    for (int section = 0; section < kSections; ++section) {
      const size_t size = table_->Select(lesson, section);
      if (size == 0) continue;
      table_->Sum(formula_, &sums_);
      const double scale = formula_.Scale(section, size);
      std::vector<double>& values = sums_.weights;
      for (size_t c = 0; c < values.size(); ++c) {
        values[c] =
            scale * (values[c] - sums_.bayes_share * log_sizes_[section][c]);
        scores_.values[c] += values[c];
      }
      if (section == kHeaders) scores_.header_values = values;
      resemblance.Add(size, sums_.rarities);
      for (const Step& step : TakeSteps({sample.right_labels(), section, values,
                                         labels_, scale, sums_.reach},
                                        bounds, sample.trace)) {
        table_->Add(step);
      }
    }
    scores_.resemblance = resemblance.value();
    return &scores_;
  }

 private:
  const Formula& formula_;
  WorkTable* const table_;
  std::vector<uint32_t> labels_;
  std::array<std::vector<double>, kSections> log_sizes_;
  WorkTable::Sums sums_;
  Scores scores_;
};

}  // namespace

Fitted Fit(std::span<const Sample> samples, size_t labels, uint32_t spam,
           const Tuning& tuning, double alpha, const FitOptions& options) {
  WorkTable table(samples, labels);
  table.Count(options);
  if (options.stop.stop_requested()) return {};
  const Formula formula(tuning, alpha, table.totals());
  table.Weigh(formula, spam);

  size_t count = 0;
  uint64_t features = 0;
  for (; count < samples.size() && samples[count].origin != Origin::kGuess;
       ++count) {
    features += samples[count].features.vector.keys.size();
  }
  const size_t passes = features <= tuning.two_passes_up_to ? 2 : 1;
  const double max_step =
      tuning.max_step * (passes == 1 ? tuning.single_pass_factor : 1);
  const auto doublings = static_cast<double>(std::bit_width(labels / 4));
  const double margin =
      (count < samples.size() ? tuning.assistance.margin : tuning.margin) +
      tuning.margin_growth * doublings;
  Corrector corrector(formula, &table);
  for (size_t done = 0; done < passes * count; ++done) {
    if (options.stop.stop_requested()) return {};
    const Sample& sample = samples[done % count];
    const double left =
        1 - static_cast<double>(done) / static_cast<double>(passes * count);
    const double force =
        sample.strength * std::min(1.0, left / tuning.cooling_share);
    __builtin_prefetch(samples[(done + 2) % count].trace);
    Scores* const held_out = corrector.Correct(
        done % count, sample,
        {margin, force * tuning.max_loss, force * max_step, tuning.softness});
    if (done < count) options.held_out(done, held_out);
  }
  for (size_t i = count; i < samples.size(); ++i) {
    if (options.stop.stop_requested()) return {};
    options.held_out(i, corrector.Correct(i, samples[i], {margin, 0, 0}));
  }
  const uint64_t footprint = table.footprint();
  return {table.totals(), std::move(table).Finish(), footprint};
}

CountTable Recount(std::span<const Sample> samples, size_t labels) {
  WorkTable table(samples, labels);
  table.Count({});
  for (size_t i = 0; i < samples.size(); ++i) {
    for (const Step& step : samples[i].trace->steps) {
      if (step.amount == 0) continue;
      table.Select(i, step.section);
      table.Add(step);
    }
  }
  return std::move(table).Finish();
}

}  // namespace tamis
