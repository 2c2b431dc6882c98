#include "store/ledger.h"

#include <algorithm>
#include <bit>
#include <queue>

#include "util/hash.h"
#include "util/strings.h"

namespace tamis {

void Ledger::Reserve(size_t more) {
  entries_.Reserve(entries_.size() + more);
  documents_.reserve(documents_.size() + more);
}

void Ledger::MakeRoom() const {
  IndexDocuments();
  documents_.reserve(documents_.size() + documents_.size() / 16);
}

uint16_t Ledger::LabelNumber(std::string_view name) {
  const auto [place, added] = label_numbers_.try_emplace(
      ToAbsl(name), static_cast<uint16_t>(labels_.size()));
  if (added) labels_.push_back({std::string(name)});
  return place->second;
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
  labels_[entry.label].counted += change;
}

Ledger::Pool Ledger::all() const {
  const auto& [shared, personal] = pools_;
  return {shared.lessons + personal.lessons, shared.bytes + personal.bytes,
          shared.counted + personal.counted,
          shared.counted_bytes + personal.counted_bytes};
}

void Ledger::Enter(const Entry& entry) {
  const auto number = static_cast<uint32_t>(entries_.Extend(1));
  if (!entry.personal()) {
    Label& label = labels_[entry.label];
    label.first = std::min(label.first, number);
    label.last = number;
    shared_.push_back(number);
  }
  entries_.mutable_data()[number] = entry;
  Count(entry, 1);
}

void Ledger::SetStanding(uint32_t entry, Standing standing) {
  Entry& changed = entries_.mutable_data()[entry];
  Count(changed, -1);
  changed.standing = standing;
  Count(changed, 1);
  if (standing == Standing::kSuperseded) {
    superseded_[{changed.document, changed.uid}] = entry;
  }
}

void Ledger::IndexDocuments() const {
  if (documents_indexed_ == 0) documents_.reserve(entries_.size());
  for (; documents_indexed_ < entries_.size(); ++documents_indexed_) {
    const auto number = static_cast<uint32_t>(documents_indexed_);
    const Entry& entry = entries_[number];
    if (entry.gone()) continue;
    Versions& versions = documents_[entry.document];
    versions.latest = number;
    (entry.counted() ? versions.current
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
  const bool counts = current == kNone || !lesson.is(Lesson::kAutomatic) ||
                      entries_[current].automatic();
  Enter({record, head.document, head.uid,
         static_cast<uint32_t>(record.bytes().size()), latest,
         static_cast<uint32_t>(Hash(lesson.user)),
         static_cast<uint32_t>(head.time), LabelNumber(lesson.label),
         counts ? Standing::kCounted : Standing::kSuperseded, head.flags,
         Trace()});
  if (!counts) return {};
  if (current != kNone) SetStanding(current, Standing::kSuperseded);
  return {current, static_cast<uint32_t>(entries_.size() - 1)};
}

Ledger::Swap Ledger::Remove(const Removal& removal) {
  const uint32_t removed = Find(removal);
  if (removed == kNone) return {};
  SetStanding(removed, Standing::kGone);
  auto& [latest, current] = documents_[removal.document];
  if (removed != current) return {};
  while (latest != kNone && entries_[latest].gone()) {
    latest = entries_[latest].older;
  }
  if (latest == kNone) {
    documents_.erase(removal.document);
    return {removed, kNone};
  }
  current = latest;
  while (current != kNone &&
         (entries_[current].gone() || entries_[current].automatic())) {
    current = entries_[current].older;
  }
  if (current == kNone) current = latest;
  SetStanding(current, Standing::kCounted);
  return {removed, current};
}

const Ledger::Entry* Ledger::Current(uint64_t document) const {
  const uint32_t i = VersionsOf(document).current;
  return i == kNone ? nullptr : &entries_[i];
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

std::span<const uint32_t> Ledger::WithContent(uint64_t content) const {
  for (; contents_indexed_ < entries_.size(); ++contents_indexed_) {
    const Entry& entry = entries_[contents_indexed_];
    if (entry.gone()) continue;
    by_content_[Lesson::HeadOf(entry.record).content].push_back(
        static_cast<uint32_t>(contents_indexed_));
  }
  const auto found = by_content_.find(content);
  if (found == by_content_.end()) return {};
  return found->second;
}

std::vector<Removal> Ledger::NextToRetire(bool personal, double share) const {
  const auto weight = [personal](const Entry& entry) -> uint64_t {
    return personal ? entry.bytes : static_cast<uint64_t>(entry.counted());
  };
  struct Owner {  // A label or a user.
    uint64_t size = 0;
    std::queue<uint64_t> documents;
  };
  absl::flat_hash_map<uint64_t, Owner> owners;
  uint64_t total = 0;
  for (const bool automatic : {true, false}) {
    for (const Entry& entry : entries()) {
      if (entry.gone() || entry.personal() != personal ||
          entry.automatic() != automatic) {
        continue;
      }
      Owner& owner =
          owners[personal ? entry.user : Hash(labels_[entry.label].name)];
      owner.size += weight(entry);
      total += weight(entry);
      if (entry.counted()) owner.documents.push(entry.document);
    }
  }
  std::priority_queue<std::pair<uint64_t, uint64_t>> largest;
  for (const auto& [key, owner] : owners) largest.emplace(owner.size, key);
  std::vector<Removal> removals;
  for (double left = share * static_cast<double>(total);
       left >= 0 && !largest.empty();) {
    const auto [size, key] = largest.top();
    largest.pop();
    std::queue<uint64_t>& documents = owners[key].documents;
    if (documents.empty()) continue;
    const size_t first = removals.size();
    AppendVersions(documents.front(), &removals);
    documents.pop();
    uint64_t freed = 0;
    for (const Removal& version : std::span(removals).subspan(first)) {
      freed += weight(entries_[Find(version)]);
    }
    left -= static_cast<double>(freed);
    largest.emplace(size - freed, key);
  }
  return removals;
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
  for (size_t i = shared_.size();
       i-- > 0 && seen < LabelHistory::kRecentLessons;) {
    const Entry& entry = entries_[shared_[i]];
    if (!entry.counted()) continue;
    ++seen;
    if (entry.commit != entries_[latest_other(labels_[entry.label])].commit) {
      ++history[entry.label].recent;
    }
  }
  return history;
}

void Ledger::Save(const std::function<uint64_t(uint32_t)>& place,
                  Encoder* out) const {
  out->Put(uint64_t{labels_.size()});
  for (const Label& label : labels_) out->PutString(label.name);
  out->Put(uint64_t{entries_.size()});
  for (uint32_t i = 0; i < entries_.size(); ++i) {
    Entry entry = entries_[i];
    entry.record = std::bit_cast<Record>(entry.gone() ? 0 : place(i));
    out->Put(entry);
  }
}

void Ledger::Load(const std::function<Record(uint64_t)>& locate, Decoder* in) {
  for (auto left = in->Count(); in->More(&left);) LabelNumber(in->GetString());
  auto left = in->Count();
  entries_.Reserve(left);
  while (in->More(&left)) {
    auto entry = in->Get<Entry>();
    entry.record = locate(std::bit_cast<uint64_t>(entry.record));
    Enter(entry);
  }
}

}  // namespace tamis
