#ifndef TAMIS_SERVER_RECENT_H_
#define TAMIS_SERVER_RECENT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "output/json.h"

namespace tamis {

// How much of a spam filter's traffic it has flagged of late, and before that.
// The daemon leaves it in the model's directory, for its own next start and for
// `tamis info`.
class RecentVerdicts {
 public:
  // Empty if the directory has none that can be read.
  static RecentVerdicts Load(const std::string& directory);
  absl::Status Save(const std::string& directory) const;

  void Add(bool flagged);

  // How many verdicts flagged_share() stands for.
  uint64_t verdicts() const { return latest_.verdicts; }
  double flagged_share() const { return latest_.share; }

  // A sentence for the postmaster, if the share has collapsed.
  std::optional<std::string> Warning() const;

  // Adds the member "recent" to an open object, unless there are no verdicts.
  void AddTo(JsonWriter* json) const;

  bool operator==(const RecentVerdicts&) const = default;

 private:
  // The exact share until there are `span` verdicts. After that, old ones fade.
  struct Average {
    void Add(bool flagged, uint64_t span);
    bool operator==(const Average&) const = default;

    uint64_t verdicts = 0;
    double share = 0;
  };

  Average latest_, usual_;
};

}  // namespace tamis

#endif  // TAMIS_SERVER_RECENT_H_
