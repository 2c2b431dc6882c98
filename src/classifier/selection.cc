#include "classifier/selection.h"

#include <fmt/ranges.h>

#include <set>
#include <string>

#include "classifier/lesson_maker.h"
#include "mail/user.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// The spellings under which the lessons of a user are stored.
absl::StatusOr<absl::flat_hash_set<std::string_view>> NamesOf(
    std::string_view name, const State& state) {
  if (state.options().profile != Profile::kMail)
    return absl::flat_hash_set<std::string_view>{name};
  const MailUser user = MailUser::Of(name);
  absl::flat_hash_map<std::string_view, MailUser> matching;
  absl::flat_hash_set<std::string_view> met;
  std::set<std::string> domains;
  if (!user.domain.empty()) domains.insert(user.domain);
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    if (entry.gone()) continue;
    const std::string_view stored = Lesson::From(entry.record).user;
    if (stored.empty() || !met.insert(stored).second) continue;
    const MailUser other = MailUser::Of(stored);
    if (other.local == user.local && !other.domain.empty())
      domains.insert(other.domain);
    if (user.Matches(other)) matching.emplace(stored, other);
  }
  // Where that name is at several domains, it is several people's.
  absl::flat_hash_set<std::string_view> names;
  for (const auto& [stored, other] : matching) {
    if (domains.size() <= 1 || other.domain == user.domain)
      names.insert(stored);
  }
  if (names.empty() && user.domain.empty() && domains.size() > 1) {
    return BadUsage("there is a user '{}' at several domains ({}); add one",
                    OneLine(name),
                    OneLine(fmt::to_string(fmt::join(domains, ", "))));
  }
  return names;
}

}  // namespace

absl::Status CheckSelector(const Selector& selector) {
  for (const auto& [what, name] :
       {std::pair("batch", &selector.batch), std::pair("user", &selector.user),
        std::pair("id", &selector.id)}) {
    if (*name && Trim(**name).empty()) {
      return BadUsage("the {} to undo is empty", what);
    }
  }
  if (selector.batch || selector.user || selector.id || selector.since ||
      selector.until || selector.automatic || selector.disputed) {
    return absl::OkStatus();
  }
  return BadUsage("say which lessons to undo");
}

absl::StatusOr<absl::flat_hash_set<uint64_t>> SelectLessons(
    const State& state, const Selector& selector) {
  absl::flat_hash_set<std::string_view> users;
  if (selector.user) {
    TAMIS_ASSIGN_OR_RETURN(users, NamesOf(*selector.user, state));
  }
  absl::flat_hash_set<uint64_t> uids;
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    // A starter's lessons have the time of the build, which means nothing here.
    if (entry.gone() || (entry.origin == Origin::kStarter && !selector.batch &&
                         (selector.since || selector.until))) {
      continue;
    }
    const Lesson lesson = Lesson::From(entry.record);
    if ((!selector.batch || lesson.batch == *selector.batch) &&
        (!selector.user || users.contains(lesson.user)) &&
        (!selector.since || lesson.head.time >= *selector.since) &&
        (!selector.until || lesson.head.time < *selector.until) &&
        (!selector.id || HasName(lesson, *selector.id)) &&
        (!selector.automatic || entry.automatic()) &&
        (!selector.disputed || IsDisputed(state, entry))) {
      uids.insert(entry.uid);
    }
  }
  return uids;
}

bool IsDisputed(const State& state, const Ledger::Entry& entry) {
  if (entry.reach != Reach::kUser || !entry.contested) {
    return state.model().Disputes(entry.trace);
  }
  // A report that was held back has no trace, but says how it was scored.
  const Lesson report = Lesson::From(entry.record);
  const std::optional<Signature> signature = Signature::In(report.features.row);
  const double against = report.labels == kSpam ? -1 : 1;
  return signature &&
         state.model().Disputes(
             {.lead = LeadHistogram::Bin(-against * signature->leads.whole)});
}

}  // namespace tamis
