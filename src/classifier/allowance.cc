#include "classifier/allowance.h"

#include <algorithm>

#include "model/label_book.h"
#include "model/reports.h"

namespace tamis {
namespace {

constexpr size_t kAllowance = 3;
constexpr int64_t kPeriodMicroseconds = int64_t{7} * 24 * 3600 * 1000000;
constexpr size_t kAgreeingUsers = 2;
// The search for those looks at no more reports than this.
constexpr size_t kMaxCompared = 200;

}  // namespace

template <typename Visit>
void Allowance::ForEachRecent(uint64_t key, int64_t now, Visit visit) const {
  const std::span<const uint32_t> entries = ledger_.Contested(key);
  for (size_t i = entries.size(); i-- > 0;) {
    const Ledger::Entry& entry = ledger_.entries()[entries[i]];
    // One that its user has replaced still counts, or changing one's mind would
    // be a way around the allowance.
    if (entry.gone() || !Verify(entry).ok()) continue;
    const Lesson report = Lesson::From(entry.record);
    if (report.head.time < now - kPeriodMicroseconds || !visit(report)) return;
  }
}

size_t Allowance::CountOwn(const Lesson& report, uint64_t key,
                           size_t most) const {
  const MailUser user = MailUser::Of(report.user);
  size_t count = 0;
  if (const auto here = admitted_.find(key); here != admitted_.end()) {
    for (const MailUser& other : here->second)
      count += user.Matches(other) ? 1 : 0;
  }
  ForEachRecent(key, report.head.time, [&](const Lesson& other) {
    count += user.Matches(MailUser::Of(other.user)) ? 1 : 0;
    return count < most;
  });
  return count;
}

bool Allowance::JunksAgain(const Lesson& report) const {
  if (report.labels != kSpam ||
      Signature::In(report.features.row)->sender.address == 0) {
    return false;
  }
  const ContestKeys keys = ContestKeys::Of(report);
  return CountOwn(report, keys.user_and_address, 1) > 0 ||
         CountOwn(report, keys.user_and_sender, 1) > 0;
}

bool Allowance::OthersAgree(const Lesson& report) const {
  const Signature signature = *Signature::In(report.features.row);
  const ContestKeys keys = ContestKeys::Of(report);
  std::vector<MailUser> agreeing = {MailUser::Of(report.user)};
  for (const uint64_t key : {keys.sender, keys.body}) {
    size_t compared = 0;
    ForEachRecent(key, report.head.time, [&](const Lesson& other) {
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

bool Allowance::Admit(const Lesson& report) {
  const ContestKeys keys = ContestKeys::Of(report);
  if (CountOwn(report, keys.user, kAllowance) >= kAllowance ||
      JunksAgain(report)) {
    return OthersAgree(report);
  }
  for (const uint64_t key :
       {keys.user, keys.user_and_address, keys.user_and_sender}) {
    admitted_[key].push_back(MailUser::Of(report.user));
  }
  return true;
}

}  // namespace tamis
