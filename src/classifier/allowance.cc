#include "classifier/allowance.h"

#include <algorithm>

#include "mail/user.h"
#include "model/reports.h"

namespace tamis {
namespace {

constexpr ptrdiff_t kAllowance = 3;
constexpr int64_t kPeriodMicroseconds = int64_t{7} * 24 * 3600 * 1000000;
constexpr size_t kAgreeingUsers = 2;
// The search for those looks at no more reports than this.
constexpr size_t kMaxCompared = 200;

}  // namespace

template <typename Visit>
void Allowance::ForEachRecent(uint64_t key, int64_t now, bool only_shared,
                              Visit visit) const {
  const std::span<const uint32_t> entries = ledger_.Contested(key);
  for (auto i = entries.rbegin(); i != entries.rend(); ++i) {
    const Ledger::Entry& entry = ledger_.entries()[*i];
    // One that its user has replaced still counts, or changing one's mind would
    // be a way around the allowance.
    if (entry.gone() || (only_shared && entry.reach == Reach::kUser) ||
        !Verify(entry).ok()) {
      continue;
    }
    const Lesson report = Lesson::From(entry.record);
    if (report.head.time < now - kPeriodMicroseconds || !visit(report)) return;
  }
}

bool Allowance::Admit(const Lesson& report) {
  const MailUser user = MailUser::Of(report.user);
  const auto is_own = [&user](std::string_view name) {
    return user.Matches(MailUser::Of(name));
  };
  const auto [user_key, sender_key, body_key] = ContestKeys(report);
  std::vector<std::string>& admitted = admitted_[user_key];
  ptrdiff_t used = std::ranges::count_if(admitted, is_own);
  ForEachRecent(user_key, report.head.time, /*only_shared=*/true,
                [&](const Lesson& other) {
                  used += is_own(other.user) ? 1 : 0;
                  return used < kAllowance;
                });
  if (used < kAllowance) {
    admitted.emplace_back(report.user);
    return true;
  }

  const Signature signature = *Signature::In(report.features.row);
  std::vector<MailUser> agreeing = {user};
  for (const uint64_t key : {sender_key, body_key}) {
    size_t compared = 0;
    ForEachRecent(
        key, report.head.time, /*only_shared=*/false, [&](const Lesson& other) {
          const Signature its = *Signature::In(other.features.row);
          const MailUser who = MailUser::Of(other.user);
          if ((signature.HasSameBody(its) ||
               signature.sender.HasSameName(its.sender)) &&
              std::ranges::none_of(agreeing, [&](const MailUser& one) {
                return one.Matches(who);
              })) {
            agreeing.push_back(who);
          }
          return agreeing.size() <= kAgreeingUsers && ++compared < kMaxCompared;
        });
  }
  return agreeing.size() > kAgreeingUsers;
}

}  // namespace tamis
