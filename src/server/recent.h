#ifndef TAMIS_SERVER_RECENT_H_
#define TAMIS_SERVER_RECENT_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "output/json.h"
#include "tamis/result.h"

namespace tamis {

// The exact mean until there are `span` values. After that, old ones fade.
struct FadingMean {
  static constexpr uint64_t kRecentSpan = 1000;

  void Add(double value, uint64_t span = kRecentSpan);
  bool operator==(const FadingMean&) const = default;

  uint64_t count = 0;  // At most `span`.
  double mean = 0;
};

// How much of a spam filter's traffic it has flagged of late and before that,
// and how much spam its users say that it has missed. The daemon leaves it in
// the model's directory, for its own next start and for `tamis info`.
class RecentVerdicts {
 public:
  // Empty if the directory has none that can be read.
  static RecentVerdicts Load(const std::string& directory);
  absl::Status Save(const std::string& directory) const;

  void Add(bool flagged);
  // Counts a report of spam that was not flagged.
  void AddMiss();
  // The same, where only the word of `user` (a hash) says that it is spam. One
  // user's such reports count for no more than all other misses together.
  void AddDoubtfulMiss(uint64_t user);

  // How many verdicts flagged_share() stands for.
  uint64_t verdicts() const { return latest_.count; }
  double flagged_share() const { return latest_.mean; }

  // The reported misses, as a share of those and the flagged mail together. The
  // real share is larger, since not all are reported. None if they are too few.
  std::optional<double> missed_share() const;

  // Adds a warning if much spam is missed, or the flagged share has collapsed.
  void Warn(ModelInfo* info) const;

  // Adds the member "recent" to an open object, unless there are no verdicts.
  void AddTo(JsonWriter* json) const;

  bool operator==(const RecentVerdicts&) const = default;

 private:
  struct Reporter {
    bool operator==(const Reporter&) const = default;

    uint64_t user = 0;
    double doubtful = 0;  // Their part of `missed_`.
  };

  double CountedMisses() const;

  FadingMean latest_, usual_;
  // Counts that fade with each verdict. No more can be missed than has passed.
  double flagged_ = 0, passed_ = 0, missed_ = 0;
  // Those with the most doubtful misses. A newcomer evicts the least of them.
  std::array<Reporter, 4> reporters_{};
};

}  // namespace tamis

#endif  // TAMIS_SERVER_RECENT_H_
