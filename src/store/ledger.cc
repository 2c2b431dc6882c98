#include "store/ledger.h"

#include <algorithm>
#include <bit>

#include "mail/user.h"
#include "model/copies.h"
#include "model/reports.h"
#include "util/hash.h"
#include "util/status.h"

namespace tamis {
namespace {

bool IsFeedback(const Ledger::Entry& entry) {
  return !entry.personal() && entry.origin != Origin::kGuess && !entry.gone();
}

Ledger::Status StatusAsCurrent(uint64_t weight) {
  return weight == 0 ? Ledger::Status::kWeightless : Ledger::Status::kCounted;
}

}  // namespace

absl::Status Verify(const Ledger::Entry& entry) {
  if (Record::Parse({entry.record.data(), entry.bytes})) {
    return absl::OkStatus();
  }
  return Damaged("a lesson does not match its checksum");
}

ContestKeys ContestKeys::Of(const Lesson& report) {
  const Signature signature = *Signature::In(report.features.row);
  const Sender& sender = signature.sender;
  const uint64_t label = Hash(report.labels);
  const uint64_t user = Hash(MailUser::Of(report.user).local, label);
  const uint64_t from =
      sender.name_and_domain != 0 ? sender.name_and_domain : sender.address;
  return {user, Mix(label, from), Mix(user + 1, sender.address),
          Mix(user, from),
          Hash(BytesOf(signature.body).substr(0, 3), label + 1)};
}

void Ledger::Reserve(size_t more) {
  entries_.Reserve(entries_.size() + more);
  documents_.reserve(documents_.size() + more);
}

void Ledger::MakeRoom() const {
  IndexDocuments();
  documents_.reserve(documents_.size() + documents_.size() / 16);
}

uint32_t Ledger::ListNumber(std::string_view names) {
  if (const auto known = list_numbers_.find(names);
      known != list_numbers_.end()) {
    return known->second;
  }
  LabelList list = {std::string(names)};
  if (names.find(kLabelSeparator) == std::string_view::npos) {
    list.labels = {static_cast<uint32_t>(labels_.size())};
    labels_.push_back({list.names});
  } else {
    ForEachLabel(names, [&](std::string_view name) {
      list.labels.push_back(lists_[ListNumber(name)].labels[0]);
    });
  }
  const auto number = static_cast<uint32_t>(lists_.size());
  return list_numbers_[lists_.emplace_back(std::move(list)).names] = number;
}

void Ledger::Count(const Entry& entry, int sign) {
  if (entry.gone()) return;
  const auto change = static_cast<uint64_t>(sign);
  Pool& pool = pools_[entry.personal() ? 1 : 0];
  pool.lessons += change;
  pool.bytes += change * entry.bytes;
  if (!entry.counted()) return;
  pool.counted += change;
  pool.counted_bytes += change * entry.bytes;
  if (!entry.listed()) return;
  pool.listed += change;
  for (const uint32_t c : lists_[entry.list].labels)
    labels_[c].counted += change;
}

Ledger::Pool Ledger::all() const {
  const auto& [shared, personal] = pools_;
  return {shared.lessons + personal.lessons, shared.bytes + personal.bytes,
          shared.counted + personal.counted,
          shared.counted_bytes + personal.counted_bytes,
          shared.listed + personal.listed};
}

void Ledger::Enter(const Entry& entry) {
  const auto number = static_cast<uint32_t>(entries_.Extend(1));
  if (IsFeedback(entry)) {
    Label& label = labels_[lists_[entry.list].labels[0]];
    label.first = std::min(label.first, number);
    label.last = number;
    feedback_.push_back(number);
  }
  entries_.mutable_data()[number] = entry;
  Count(entry, 1);
}

// Moves a label's `first` and `last` past the entries that are gone.
void Ledger::TrimLabel(uint32_t label) {
  const auto is_its = [&](uint32_t i) {
    return IsFeedback(entries_[i]) &&
           lists_[entries_[i].list].labels[0] == label;
  };
  uint32_t& first = labels_[label].first;
  uint32_t& last = labels_[label].last;
  while (first <= last && !is_its(first)) ++first;
  while (first < last && !is_its(last)) --last;
  if (first <= last) return;
  first = kNone;
  last = 0;
}

void Ledger::SetStatus(uint32_t entry, Status status) {
  Entry& changed = entries_.mutable_data()[entry];
  Count(changed, -1);
  changed.status = status;
  Count(changed, 1);
  if (status == Status::kSuperseded) {
    superseded_[{changed.document, changed.uid}] = entry;
  }
}

uint32_t Ledger::IfCounted(uint32_t entry) const {
  return entry != kNone && entries_[entry].counted() ? entry : kNone;
}

void Ledger::IndexDocuments() const {
  if (documents_indexed_ == 0) documents_.reserve(entries_.size());
  for (; documents_indexed_ < entries_.size(); ++documents_indexed_) {
    const auto number = static_cast<uint32_t>(documents_indexed_);
    const Entry& entry = entries_[number];
    if (entry.gone()) continue;
    Versions& versions = documents_[entry.document];
    versions.latest = number;
    (entry.current() ? versions.current
                     : superseded_[{entry.document, entry.uid}]) = number;
  }
}

Ledger::Versions Ledger::VersionsOf(uint64_t document) const {
  IndexDocuments();
  const auto found = documents_.find(document);
  return found == documents_.end() ? Versions() : found->second;
}

Ledger::Swap Ledger::Add(const Record& record) {
  const Lesson lesson = Lesson::From(record);
  const Lesson::Head& head = lesson.head;
  const auto [latest, current] = VersionsOf(head.document);
  if (current != kNone && Find({head.document, head.uid}) != kNone) return {};
  const bool replaces = current == kNone || lesson.origin != Origin::kJob ||
                        entries_[current].automatic();
  Entry entry{};
  entry.record = record;
  entry.document = head.document;
  entry.uid = head.uid;
  entry.bytes = static_cast<uint32_t>(record.bytes().size());
  entry.older = latest;
  entry.user = static_cast<uint32_t>(Hash(lesson.user));
  entry.commit = static_cast<uint32_t>(head.time);
  entry.list = ListNumber(lesson.labels);
  entry.status =
      replaces ? StatusAsCurrent(lesson.weight) : Status::kSuperseded;
  entry.origin = lesson.origin;
  entry.reach = lesson.reach;
  entry.observation = lesson.observation;
  entry.contested = lesson.contested;
  Enter(entry);
  if (!replaces) return {};
  const uint32_t out = IfCounted(current);
  if (current != kNone) SetStatus(current, Status::kSuperseded);
  return {out, IfCounted(static_cast<uint32_t>(entries_.size() - 1))};
}

Ledger::Swap Ledger::Remove(const Removal& removal, bool retired) {
  const uint32_t removed = Find(removal);
  if (removed == kNone) return {};
  const std::span<const uint32_t> labels =
      lists_[entries_[removed].list].labels;
  if (retired && IsFeedback(entries_[removed]) && entries_[removed].counted()) {
    for (const uint32_t c : labels) ++labels_[c].retired;
  }
  const uint32_t out = IfCounted(removed);
  SetStatus(removed, Status::kGone);
  TrimLabel(labels[0]);
  auto& [latest, current] = documents_[removal.document];
  if (removed != current) return {};
  while (latest != kNone && entries_[latest].gone()) {
    latest = entries_[latest].older;
  }
  if (latest == kNone) {
    documents_.erase(removal.document);
    return {out, kNone};
  }
  current =
      CurrentWithout(removal.document, [](const Entry&) { return false; });
  SetStatus(current,
            StatusAsCurrent(Lesson::WeightOf(entries_[current].record)));
  return {out, IfCounted(current)};
}

Ledger Ledger::WithoutGone() const {
  Ledger kept;
  kept.Reserve(all().lessons);
  for (const Entry& entry : entries()) {
    if (!entry.gone()) kept.Add(entry.record);
  }
  for (Label& label : kept.labels_) {
    label.retired =
        labels_[lists_[list_numbers_.at(label.name)].labels[0]].retired;
  }
  return kept;
}

const Ledger::Entry* Ledger::Current(uint64_t document) const {
  const uint32_t i = VersionsOf(document).current;
  return i == kNone ? nullptr : &entries_[i];
}

uint32_t Ledger::CurrentWithout(
    uint64_t document, absl::FunctionRef<bool(const Entry&)> goes) const {
  uint32_t latest = kNone;
  for (uint32_t i = VersionsOf(document).latest; i != kNone;
       i = entries_[i].older) {
    if (entries_[i].gone() || goes(entries_[i])) continue;
    if (!entries_[i].automatic()) return i;
    if (latest == kNone) latest = i;
  }
  return latest;
}

uint32_t Ledger::Find(const Removal& lesson) const {
  const uint32_t current = VersionsOf(lesson.document).current;
  if (current == kNone || entries_[current].uid == lesson.uid) return current;
  const auto found = superseded_.find({lesson.document, lesson.uid});
  return found == superseded_.end() || entries_[found->second].gone()
             ? kNone
             : found->second;
}

void Ledger::AppendVersions(uint64_t document,
                            std::vector<Removal>* versions) const {
  const auto start = std::ssize(*versions);
  for (uint32_t i = VersionsOf(document).latest; i != kNone;
       i = entries_[i].older) {
    if (!entries_[i].gone()) versions->push_back({document, entries_[i].uid});
  }
  std::reverse(versions->begin() + start, versions->end());
}

std::span<const uint32_t> Ledger::Index::Find(uint64_t key) const {
  const auto found = entries.find(key);
  if (found == entries.end()) return {};
  return found->second;
}

std::span<const uint32_t> Ledger::WithContent(uint64_t content) const {
  for (size_t& i = by_content_.size; i < entries_.size(); ++i) {
    if (entries_[i].gone()) continue;
    by_content_.entries[Lesson::HeadOf(entries_[i].record).content].push_back(
        static_cast<uint32_t>(i));
  }
  return by_content_.Find(content);
}

std::span<const uint32_t> Ledger::WithFingerprint(uint64_t fingerprint) const {
  for (size_t& i = by_fingerprint_.size; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (entry.gone() || !Verify(entry).ok()) continue;
    by_fingerprint_.entries[Fingerprint(Lesson::From(entry.record).features)]
        .push_back(static_cast<uint32_t>(i));
  }
  return by_fingerprint_.Find(fingerprint);
}

std::span<const uint32_t> Ledger::Contested(uint64_t key) const {
  for (size_t& i = contested_.size; i < entries_.size(); ++i) {
    const Entry& entry = entries_[i];
    if (!entry.contested || !entry.personal() || entry.gone() ||
        !Verify(entry).ok()) {
      continue;
    }
    const Lesson report = Lesson::From(entry.record);
    if (!Signature::In(report.features.row)) continue;
    const ContestKeys keys = ContestKeys::Of(report);
    for (const uint64_t one : {keys.user, keys.sender, keys.user_and_address,
                               keys.user_and_sender, keys.body}) {
      if (one == keys.user && entry.reach == Reach::kUser) continue;
      contested_.entries[one].push_back(static_cast<uint32_t>(i));
    }
  }
  return contested_.Find(key);
}

std::vector<LabelHistory> Ledger::History() const {
  // The latest shared entries of two different labels.
  std::array<uint32_t, 2> latest{};
  for (const Label& label : labels_) {
    latest = {std::max(latest[0], label.last),
              std::max(latest[1], std::min(latest[0], label.last))};
  }
  const auto latest_other = [&](const Label& label) {
    return latest[label.last == latest[0] ? 1 : 0];
  };
  std::vector<LabelHistory> history;
  history.reserve(labels_.size());
  for (const Label& label : labels_) {
    history.push_back({label.name, 0, label.first < latest_other(label)});
  }
  size_t seen = 0;
  for (size_t i = feedback_.size();
       i-- > 0 && seen < LabelHistory::kRecentLessons;) {
    const Entry& entry = entries_[feedback_[i]];
    if (!entry.counted()) continue;
    ++seen;
    const uint32_t label = lists_[entry.list].labels[0];
    if (entry.commit != entries_[latest_other(labels_[label])].commit) {
      ++history[label].recent;
    }
  }
  return history;
}

void Ledger::SaveRetired(Encoder* out) const {
  const auto is_kept = [](const Label& label) {
    return label.retired > 0 && label.counted > 0;
  };
  out->Put(static_cast<uint64_t>(std::ranges::count_if(labels_, is_kept)));
  for (const Label& label : labels_) {
    if (!is_kept(label)) continue;
    out->PutString(label.name);
    out->Put(label.retired);
  }
}

void Ledger::LoadRetired(Decoder* in) {
  for (auto left = in->Count(); in->More(&left);) {
    const uint32_t label = lists_[ListNumber(in->GetString())].labels[0];
    labels_[label].retired = in->Get<uint64_t>();
  }
}

void Ledger::Save(const std::function<uint64_t(uint32_t)>& place,
                  Encoder* out) const {
  out->Put(uint64_t{lists_.size()});
  for (const LabelList& list : lists_) out->PutString(list.names);
  SaveRetired(out);
  out->Put(uint64_t{entries_.size()});
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    Entry entry = entries_[i];
    entry.record = std::bit_cast<Record>(entry.gone() ? 0 : place(i));
    out->Put(entry);
  }
}

void Ledger::Load(const std::function<Record(uint64_t)>& locate, Decoder* in) {
  for (auto left = in->Count(); in->More(&left);) ListNumber(in->GetString());
  LoadRetired(in);
  auto left = in->Count();
  entries_.Reserve(left);
  while (in->More(&left)) {
    auto entry = in->Get<Entry>();
    entry.record = locate(std::bit_cast<uint64_t>(entry.record));
    Enter(entry);
  }
}

}  // namespace tamis
