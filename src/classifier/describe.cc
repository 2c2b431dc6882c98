#include "classifier/describe.h"

#include <fmt/format.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "classifier/selection.h"
#include "mail/user.h"
#include "model/probes.h"
#include "store/budget.h"
#include "tamis/settings.h"
#include "text/label_key.h"

namespace tamis {
namespace {

constexpr size_t kRecentLessons = 1000;
constexpr double kLowFlaggedShare = 0.5;
constexpr uint64_t kLeastMisses = 10;
constexpr uint64_t kMissesPart = 5;

std::optional<double> RecentAccuracy(const State& state) {
  const std::span<const Ledger::Entry> entries = state.ledger().entries();
  double right = 0;
  double scored = 0;
  size_t seen = 0;
  for (size_t i = entries.size(); i-- > 0;) {
    const Ledger::Entry& entry = entries[i];
    if (entry.origin == Origin::kGuess || entry.origin == Origin::kStarter)
      continue;
    if (++seen > kRecentLessons) break;
    if (!entry.counted() || entry.trace.lead == 0) continue;
    if (state.model().trusts_only_probes() &&
        !IsProbe(Lesson::HeadOf(entry.record).content)) {
      continue;
    }
    ++scored;
    right += entry.trace.lead > 0 ? 1 : 0;
  }
  return scored > 0 ? std::optional(right / scored) : std::nullopt;
}

// Whether many of the spam lessons were taught one by one. Those are mostly
// what the filter has missed, so the lessons are far harder than the site's
// spam.
bool LearnsFromMisses(const Ledger& ledger) {
  uint64_t all = 0;
  uint64_t commits = 0;
  uint32_t last = 0;
  for (const Ledger::Entry& entry : ledger.entries()) {
    if (!entry.counted() || entry.personal() || ledger.LabelsOf(entry) != kSpam)
      continue;
    ++all;
    commits += std::exchange(last, entry.commit) != entry.commit ? 1 : 0;
  }
  return commits >= kLeastMisses && commits >= all / kMissesPart;
}

void AddWarnings(const Ledger& ledger, ModelInfo* info) {
  if (!info->one_sided.empty()) {
    info->warnings.push_back(
        "feedback is one-sided: nearly all recent lessons are " +
        info->one_sided);
  }
  if (info->flagging && info->flagging->expected_share < kLowFlaggedShare &&
      !LearnsFromMisses(ledger)) {
    info->warnings.push_back(fmt::format(
        "only {:.0f}% of spam is expected to be flagged: lessons are too few, "
        "some are wrong, or the threshold is too strict",
        100 * info->flagging->expected_share));
  }
  for (const auto& [label, cutoff] : info->cutoffs) {
    if (cutoff.threshold <= 1) continue;
    info->warnings.push_back(fmt::format(
        "no threshold is expected to reach the precision asked for {}, so that "
        "label is never given",
        label));
  }
  if (!info->not_ready.empty()) return;
  for (std::string& warning : WarningsOfLabels(*info)) {
    info->warnings.push_back(std::move(warning));
  }
}

// One label of the user's own may be an addition, but several are more likely
// the starter's under other names.
bool AvoidsStarterLabels(const ModelInfo& info) {
  uint64_t with_its_labels = 0;
  size_t other_labels = 0;
  for (const auto& [label, lessons] : info.lessons) {
    if (std::ranges::count(info.starter_labels, label) > 0) {
      with_its_labels += lessons;
    } else {
      ++other_labels;
    }
  }
  return info.starter_lessons > 0 && with_its_labels == info.starter_lessons &&
         other_labels > 1;
}

// Adds a name without a domain to that with one, unless there are several.
void JoinSpellings(std::map<std::string, UserInfo>* users) {
  for (auto bare = users->begin(); bare != users->end();) {
    const auto first = users->lower_bound(bare->first + "@");
    if (std::distance(first, users->lower_bound(bare->first + "A")) != 1) {
      ++bare;
      continue;
    }
    UserInfo& whole = first->second;
    whole.last_time = std::max(whole.last_time, bare->second.last_time);
    whole.disputed += bare->second.disputed;
    whole.personal += bare->second.personal;
    for (const auto& [label, count] : bare->second.lessons)
      whole.lessons[label] += count;
    bare = users->erase(bare);
  }
}

}  // namespace

std::vector<std::string> WarningsOfLabels(const ModelInfo& info) {
  std::vector<std::string> warnings;
  const auto label_of = [](const auto& lessons) { return lessons.first; };
  const auto check = [&](const std::map<std::string, double>& by_label,
                         std::string_view what) {
    for (const auto& [label, value] : by_label) {
      if (info.lessons.empty() ||
          std::ranges::any_of(info.lessons, Spells(label), label_of)) {
        continue;
      }
      warnings.push_back(
          fmt::format("'{}' {}, but no lesson has that label", label, what));
    }
  };
  check(info.options.thresholds, "has a cut-off");
  check(info.options.precisions, "has a cut-off");
  check(info.options.protect, "is protected");
  check(ListedPriors(info.options), "has a prior");
  for (const auto& [label, lessons] : info.lessons) {
    const std::string plain = label.substr(0, label.size() - 1);
    if (!label.ends_with('.') || !info.lessons.contains(plain)) continue;
    warnings.push_back(
        fmt::format("'{0}' and '{0}.' are two labels; to make them one, undo "
                    "these lessons and give --map-label '{0}.={0}'",
                    plain));
  }
  if (info.lessons.contains(std::string(kSpam)) &&
      std::ranges::any_of(info.lessons, Spells("junk"), label_of)) {
    warnings.emplace_back(
        "'junk' and 'spam' are two labels, and only spam is flagged; to make "
        "them one, undo these lessons and give --map-label junk=spam");
  }
  if (AvoidsStarterLabels(info)) {
    warnings.emplace_back(
        "none of your lessons has a label of the starter, so each is a further "
        "label; if they mean the same, undo them and give --map-label, as in "
        "'pos=positive'");
  }
  return warnings;
}

ModelInfo Summarize(const State& state) {
  const Ledger& ledger = state.ledger();
  ModelInfo info;
  info.options = state.options();
  info.format_version = static_cast<int>(state.format_version());
  state.model().Describe(&info);
  // The model knows only the shared ones.
  for (const Ledger::Label& label : ledger.labels()) {
    if (label.counted > 0 && !label.name.empty())
      info.lessons[label.name] = label.counted;
  }
  info.documents = ledger.all().listed;
  for (const auto& [label, count] : info.lessons) {
    if (ledger.entries().empty() && !info.options.multi_label)
      info.documents += count;
  }
  info.memory_bytes = MemoryBytes(state);
  info.disk_bytes = ledger.all().bytes;
  info.retired = state.retired();
  info.recent_accuracy = RecentAccuracy(state);
  AddWarnings(ledger, &info);
  return info;
}

void ListLessons(const State& state, ModelInfo* info) {
  const Ledger& ledger = state.ledger();
  std::vector<BatchInfo>& batches = info->batches;
  std::map<std::string, UserInfo> users;
  const bool mail = state.options().profile == Profile::kMail;
  absl::flat_hash_map<std::string_view, size_t> places;
  for (const Ledger::Entry& entry : ledger.entries()) {
    // The other half of a report comes just before its user's.
    const bool same = &entry != ledger.entries().data() &&
                      !(&entry - 1)->gone() && (&entry - 1)->uid == entry.uid;
    if (entry.gone() || same) continue;
    const Lesson lesson = Lesson::From(entry.record);
    const int64_t time = lesson.head.time;
    const auto [place, added] =
        places.try_emplace(lesson.batch, batches.size());
    if (added) {
      batches.push_back({std::string(lesson.batch), time, time, {}, true});
    }
    BatchInfo& batch = batches[place->second];
    batch.first_time = std::min(batch.first_time, time);
    batch.last_time = std::max(batch.last_time, time);
    batch.automatic = batch.automatic && entry.automatic();
    const auto count = [&](std::map<std::string, uint64_t>* lessons) {
      for (const uint32_t c : ledger.lists()[entry.list].labels) {
        ++(*lessons)[ledger.labels()[c].name];
      }
    };
    if (entry.listed()) count(&batch.lessons);
    if (entry.origin == Origin::kGuess) ++batch.unlabelled;

    const uint64_t disputed = IsDisputed(state, entry) ? 1 : 0;
    info->disputed += disputed;
    if (lesson.user.empty()) continue;
    UserInfo& user = users[mail ? MailUser::Of(lesson.user).Name()
                                : std::string(lesson.user)];
    user.last_time = std::max(user.last_time, time);
    count(&user.lessons);
    user.personal += entry.reach == Reach::kUser ? 1 : 0;
    user.disputed += disputed;
  }
  if (mail) JoinSpellings(&users);
  for (auto& [name, user] : users) {
    user.name = name;
    info->users.push_back(std::move(user));
  }
  std::ranges::stable_sort(info->users, std::greater(), &UserInfo::disputed);
}

}  // namespace tamis
