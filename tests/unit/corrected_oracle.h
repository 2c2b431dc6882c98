#ifndef TAMIS_TESTS_UNIT_CORRECTED_ORACLE_H_
#define TAMIS_TESTS_UNIT_CORRECTED_ORACLE_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>
#include <span>
#include <vector>

#include "model/sample.h"
#include "tamis/options.h"

namespace tamis {

// The corrected kind as docs/models.md gives it, in floating point, over maps,
// for lessons with one label. It takes its own steps. Only where two rivals are
// too close for rounding to tell apart does it follow the lessons' traces.
class CorrectedOracle {
 public:
  // `first_pass` has the traces as they were after the first of the two passes.
  CorrectedOracle(Profile profile, std::span<const Sample> samples,
                  std::span<const Trace> first_pass, size_t labels)
      : numbers_(profile == Profile::kMail ? kMail : kText), lessons_(labels) {
    for (Section& section : sections_) section.sizes.resize(labels);
    for (const Sample& sample : samples) Count(sample);
    all_lessons_ = static_cast<double>(samples.size());
    for (Section& section : sections_) {
      section.smoothing =
          numbers_.alpha * static_cast<double>(section.rows.size() + 1);
      section.fitted_sizes = section.sizes;
      for (const double size : section.sizes) {
        section.min_size += 0.3 * size / (all_lessons_ + 1);
      }
    }
    const auto doublings = static_cast<double>(std::bit_width(labels / 4));
    const double margin = numbers_.margin + numbers_.margin_growth * doublings;
    for (size_t done = 0; done < 2 * samples.size(); ++done) {
      const size_t i = done % samples.size();
      const double cooling =
          std::min(1.0, (1 - static_cast<double>(done) / (2 * all_lessons_)) /
                            numbers_.cooling_share);
      if (done == i)
        held_out_.push_back(Score(samples[i].features, samples[i].labels[0]));
      for (int s = 0; s < kSections; ++s) {
        const Reading reading =
            Read(samples[i].features, s, samples[i].labels[0]);
        TakeSteps(samples[i], s, reading,
                  done == i ? Amounts(first_pass[i], {})
                            : Amounts(*samples[i].trace, first_pass[i]),
                  {margin, numbers_.softness, reading.reach,
                   numbers_.max_loss * cooling, numbers_.max_step * cooling},
                  /*live=*/false);
      }
    }
    for (Section& section : sections_) {
      for (auto& [key, row] : section.rows) {
        for (Entry& entry : row) entry.fitted += entry.waiting;
      }
      section.at_replay = section.rows;
    }
  }

  // REQUIRES: the learner has learned it.
  void Learn(const Sample& sample) {
    Count(sample);
    for (int s = 0; s < kSections; ++s) {
      Reading reading = Read(sample.features, s, kNoLabel);
      if (s == kBody) AddPriors(&reading.scores);
      TakeSteps(
          sample, s, reading, Amounts(*sample.trace, {}),
          {numbers_.live_margin, 0,
           std::max(reading.live_reach, numbers_.min_live_reach), 1e9, 1e9},
          /*live=*/true);
    }
  }

  std::vector<double> Score(const Features& features,
                            uint32_t left_out = kNoLabel) const {
    std::vector<double> scores = Read(features, kBody, left_out).scores;
    const std::vector<double> headers =
        Read(features, kHeaders, left_out).scores;
    for (size_t c = 0; c < scores.size(); ++c) scores[c] += headers[c];
    AddPriors(&scores);
    return scores;
  }
  const std::vector<double>& held_out(size_t i) const { return held_out_[i]; }

 private:
  struct Numbers {
    double alpha, b, k, prior;
    bool rare_gain;
    double size_factor, size_offset, header_share;
    double margin, margin_growth, softness, live_margin, min_live_reach;
    double max_loss, max_step, cooling_share;
  };
  static constexpr Numbers kText = {0.3, 0.65, 0.5, 0.15, true, 1,  0, 1,
                                    5,   0.25, 0,   4,    2,    12, 2, 0.6};
  static constexpr Numbers kMail = {0.1,  0.38, 0,    0,   false, 2, 5,    0.45,
                                    1.75, 0,    0.35, 2.5, 2,     3, 1000, 0.3};

  struct Entry {
    double count = 0, fitted = 0, live = 0;
    // A rare feature has room for only some labels during a replay. The steps
    // against the others wait until it is over.
    bool has_room = false;
    double waiting = 0;
  };
  using Row = std::vector<Entry>;

  struct Section {
    std::map<uint32_t, Row> rows, at_replay;
    std::vector<double> sizes, fitted_sizes;
    double smoothing = 0, min_size = 0;
  };

  struct Reading {
    std::vector<double> scores;
    double scale = 0, reach = 0, live_reach = 0;
  };

  struct Bounds {
    double margin, softness, reach, max_loss, max_step;
  };

  // By rival: what `trace` has more than `earlier`.
  static std::map<uint32_t, int64_t> Amounts(const Trace& trace,
                                             const Trace& earlier) {
    std::map<uint32_t, int64_t> amounts;
    for (const Step& step : trace.steps) amounts[step.rival] += step.amount;
    for (const Step& step : earlier.steps) amounts[step.rival] -= step.amount;
    return amounts;
  }

  void Count(const Sample& sample) {
    const SparseVector& vector = sample.features.vector;
    const uint32_t label = sample.labels[0];
    ++lessons_[label];
    for (int s = 0; s < kSections; ++s) {
      for (const uint32_t key : vector.Part(s, vector.keys)) {
        Row& row = sections_[s].rows[key];
        row.resize(lessons_.size());
        ++row[label].count;
        row[label].has_room = true;
        ++sections_[s].sizes[label];
      }
    }
  }

  void AddPriors(std::vector<double>* scores) const {
    for (size_t c = 0; c < lessons_.size(); ++c) {
      (*scores)[c] += numbers_.prior * std::log(lessons_[c]);
    }
  }

  // Labels without a count are taken as one, of their average size.
  double Spread(const Section& section, const Row& row,
                uint32_t left_out) const {
    std::vector<double> likelihoods;
    double absent = 0;
    double absent_sum = 0;
    for (size_t c = 0; c < row.size(); ++c) {
      const double nb =
          std::log((row[c].count - (c == left_out ? 1 : 0) + numbers_.alpha) /
                   (section.fitted_sizes[c] + section.smoothing));
      if (row[c].count > 0) {
        likelihoods.push_back(nb);
      } else {
        ++absent;
        absent_sum += nb;
      }
    }
    if (absent > 0) likelihoods.push_back(absent_sum / absent);
    return std::ranges::max(likelihoods) - std::ranges::min(likelihoods);
  }

  static double LessonsIn(const Row& row, uint32_t left_out) {
    double lessons = left_out == kNoLabel ? 0 : -1;
    for (const Entry& entry : row) lessons += entry.count;
    return lessons;
  }

  double Rarity(double lessons) const {
    const double share =
        1 - std::log(lessons + numbers_.alpha) / std::log(all_lessons_ + 2);
    return std::clamp(std::round(63 * share), 1.0, 63.0) / 63;
  }

  double Gain(const Section& section, const Row& row, uint32_t left_out) const {
    return (0.3 + std::min(Spread(section, row, left_out), 8.0)) *
           (numbers_.rare_gain ? Rarity(LessonsIn(row, left_out)) : 1);
  }

  Reading Read(const Features& features, int s, uint32_t left_out) const {
    const Section& section = sections_[s];
    const SparseVector& vector = features.vector;
    std::vector<double> all_terms(vector.keys.size(), 1);
    for (const Repeat repeat : vector.repeats) {
      all_terms[repeat.place] =
          std::round(16 + 16 * numbers_.k * std::log(repeat.count)) / 16;
    }
    const auto keys = vector.Part(s, vector.keys);
    const auto terms = vector.Part(s, std::span(all_terms));
    const double size =
        std::max(static_cast<double>(keys.size()), section.min_size);
    Reading reading = {
        std::vector<double>(lessons_.size()),
        (s == kBody ? 1 : numbers_.header_share) /
            std::sqrt(numbers_.size_factor * size + numbers_.size_offset)};
    for (size_t i = 0; i < keys.size(); ++i) {
      const auto found = section.rows.find(keys[i]);
      if (found == section.rows.end()) continue;
      const Row& row = found->second;
      const double lessons = LessonsIn(row, left_out);
      if (lessons == 0) {
        reading.reach += 1;
        continue;
      }
      const double q = Gain(section, row, left_out);
      const auto fitted = section.at_replay.find(keys[i]);
      const double p = fitted == section.at_replay.end()
                           ? q
                           : Gain(section, fitted->second, left_out);
      reading.reach += terms[i] * q;
      reading.live_reach += terms[i] * q * q / lessons;
      for (size_t c = 0; c < row.size(); ++c) {
        const double nb =
            std::log((row[c].count - (c == left_out ? 1 : 0) + numbers_.alpha) /
                     (section.sizes[c] + section.smoothing));
        reading.scores[c] +=
            reading.scale * terms[i] *
            (numbers_.b * Rarity(lessons) * nb + p * row[c].fitted +
             q * q * row[c].live / lessons);
      }
    }
    return reading;
  }

  // A feature has two places for each of its lessons and two more, in fours.
  static bool MakeRoom(Row* row, uint32_t label) {
    const auto places =
        static_cast<int>((LessonsIn(*row, kNoLabel) + 1) / 2) * 4;
    if (std::ranges::count(*row, true, &Entry::has_room) < places) {
      (*row)[label].has_room = true;
    }
    return (*row)[label].has_room;
  }

  // The label rises by `rise`, and each of its two closest rivals falls by the
  // rest of its loss. That is found by bisection, not by the implementation's
  // formula.
  void TakeSteps(const Sample& sample, int s, const Reading& reading,
                 std::map<uint32_t, int64_t> taken, const Bounds& bounds,
                 bool live) {
    const SparseVector& vector = sample.features.vector;
    if (vector.Part(s, vector.keys).empty()) return;
    const uint32_t label = sample.labels[0];
    std::vector<uint32_t> rivals;
    for (uint32_t c = 0; c < lessons_.size(); ++c) {
      if (c != label) rivals.push_back(c);
    }
    std::ranges::stable_sort(rivals, std::greater(), [&](uint32_t c) {
      return reading.scores[c] + (taken[c] > 0 ? 0.03 : 0);
    });
    rivals.resize(std::min<size_t>(rivals.size(), 2));
    const auto fall = [&](uint32_t c, double rise) {
      double loss = bounds.margin - (reading.scores[label] - reading.scores[c]);
      if (std::abs(loss) < 5 * bounds.softness) {
        loss = bounds.softness * std::log1p(std::exp(loss / bounds.softness));
      }
      return std::max(std::min(loss, bounds.max_loss) - rise, 0.0);
    };
    double low = 0;
    double high = 100;
    while (high - low > 1e-9) {
      const double rise = (low + high) / 2;
      double falls = 0;
      for (const uint32_t c : rivals) falls += fall(c, rise);
      (falls > rise ? low : high) = rise;
    }
    const double per_point = std::min(1 / (reading.scale * bounds.reach),
                                      reading.scale * bounds.max_step / high);
    for (const uint32_t c : rivals) {
      const double amount = fall(c, high) * per_point;
      if (amount == 0) continue;
      for (const uint32_t key : vector.Part(s, vector.keys)) {
        Row& row = sections_[s].rows[key];
        (live ? row[label].live : row[label].fitted) += amount;
        if (live) {
          row[c].live -= amount;
        } else {
          (MakeRoom(&row, c) ? row[c].fitted : row[c].waiting) -= amount;
        }
      }
    }
  }

  const Numbers numbers_;
  std::vector<double> lessons_;  // By label.
  double all_lessons_ = 0;       // At the replay.
  std::array<Section, kSections> sections_;
  std::vector<std::vector<double>> held_out_;
};

}  // namespace tamis

#endif  // TAMIS_TESTS_UNIT_CORRECTED_ORACLE_H_
