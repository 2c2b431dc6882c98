#include "store/ledger.h"

#include <algorithm>
#include <bit>
#include <queue>

#include "util/strings.h"

namespace tamis {
namespace {

// Feedback is one-sided when one label has this share of the latest lessons: a
// fifth of all, within these bounds.
constexpr double kOneSidedShare = 0.95;
constexpr uint64_t kMinRecent = 20;
constexpr uint64_t kMaxRecent = 200;

}  // namespace

uint16_t Ledger::LabelNumber(std::string_view name) {
  const auto [place, added] = label_numbers_.try_emplace(
      ToAbsl(name), static_cast<uint16_t>(labels_.size()));
  if (added) labels_.push_back({std::string(name)});
  return place->second;
}

void Ledger::Tally(const Entry& entry, int sign) {
  if (entry.gone()) return;
  const auto change = static_cast<uint64_t>(sign);
  const uint64_t shared = entry.personal() ? 0 : change;
  kept_ += change;
  kept_shared_ += shared;
  kept_bytes_ += change * entry.bytes;
  if (!entry.counted()) return;
  counted_ += change;
  if (entry.automatic()) automatic_ += change;
  labels_[entry.label].counted += change;
  labels_[entry.label].shared += shared;
}

void Ledger::Enter(const Entry& entry) {
  if (!entry.personal()) {
    uint32_t& first = labels_[entry.label].first;
    first = std::min(first, static_cast<uint32_t>(shared_.size()));
    shared_.push_back(static_cast<uint32_t>(entries_.size()));
  }
  entries_.push_back(entry);
  Tally(entry, 1);
}

uint32_t Ledger::Latest(uint64_t document) const {
  if (documents_indexed_ == 0) latest_.reserve(entries_.size());
  for (; documents_indexed_ < entries_.size(); ++documents_indexed_) {
    const Entry& entry = entries_[documents_indexed_];
    if (!entry.gone()) {
      latest_[entry.document] = static_cast<uint32_t>(documents_indexed_);
    }
  }
  const auto found = latest_.find(document);
  return found == latest_.end() ? kNone : found->second;
}

uint32_t Ledger::Choose(uint32_t latest) const {
  for (uint32_t i = latest; i != kNone; i = entries_[i].older) {
    if (!entries_[i].automatic()) return i;
  }
  return latest;
}

Ledger::Swap Ledger::Recount(uint32_t before, uint32_t latest) {
  const uint32_t after = Choose(latest);
  if (after == before) return {};
  for (const uint32_t i : {before, after}) {
    if (i == kNone || entries_[i].gone()) continue;
    Tally(entries_[i], -1);
    entries_[i].standing =
        i == after ? Standing::kCounted : Standing::kSuperseded;
    Tally(entries_[i], 1);
  }
  return {before, after};
}

Ledger::Swap Ledger::Add(const Record& record) {
  const Lesson lesson = Lesson::From(record);
  const Lesson::Head& head = lesson.head;
  const uint32_t older = Latest(head.document);
  if (older != kNone && Find({head.document, head.uid}) != kNone) return {};
  const auto added = static_cast<uint32_t>(entries_.size());
  Enter({record, head.document, head.uid,
         static_cast<uint32_t>(record.bytes().size()), older,
         LabelNumber(lesson.label), Standing::kSuperseded, head.flags,
         Trace()});
  return Recount(Choose(older), added);
}

Ledger::Swap Ledger::Remove(const Removal& removal) {
  uint32_t latest = Latest(removal.document);
  const uint32_t before = Choose(latest);
  uint32_t* link = &latest;
  while (*link != kNone && entries_[*link].uid != removal.uid) {
    link = &entries_[*link].older;
  }
  if (*link == kNone) return {};
  Entry& entry = entries_[*link];
  Tally(entry, -1);
  entry.standing = Standing::kGone;
  *link = entry.older;
  if (latest == kNone) {
    latest_.erase(removal.document);
  } else {
    latest_[removal.document] = latest;
  }
  return Recount(before, latest);
}

const Ledger::Entry* Ledger::Current(uint64_t document) const {
  const uint32_t i = Choose(Latest(document));
  return i == kNone ? nullptr : &entries_[i];
}

uint32_t Ledger::Find(const Removal& lesson) const {
  uint32_t i = Latest(lesson.document);
  while (i != kNone && entries_[i].uid != lesson.uid) i = entries_[i].older;
  return i;
}

void Ledger::AppendVersions(uint64_t document,
                            std::vector<Removal>* versions) const {
  const auto start = std::ssize(*versions);
  for (uint32_t i = Latest(document); i != kNone; i = entries_[i].older) {
    versions->push_back({document, entries_[i].uid});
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

std::vector<Removal> Ledger::NextToRetire(uint64_t count) const {
  std::vector<std::queue<uint64_t>> documents(labels_.size());
  for (const bool automatic : {true, false}) {
    for (const Entry& entry : entries_) {
      if (entry.counted() && entry.automatic() == automatic &&
          documents[entry.label].size() < count) {
        documents[entry.label].push(entry.document);
      }
    }
  }
  std::priority_queue<std::tuple<uint64_t, std::string_view, size_t>> largest;
  for (size_t c = 0; c < labels_.size(); ++c) {
    largest.emplace(labels_[c].counted, labels_[c].name, c);
  }
  std::vector<Removal> removals;
  for (count = std::min(count, counted_); count > 0; --count) {
    const auto [size, name, c] = largest.top();
    largest.pop();
    AppendVersions(documents[c].front(), &removals);
    documents[c].pop();
    largest.emplace(size - 1, name, c);
  }
  return removals;
}

std::string_view Ledger::OneSidedLabel() const {
  uint64_t total = 0;
  for (const Label& label : labels_) total += label.shared;
  const uint64_t window = std::clamp(total / 5, kMinRecent, kMaxRecent);
  if (total <= window) return {};
  std::vector<uint64_t> recent(labels_.size());
  size_t start = shared_.size();
  for (uint64_t seen = 0; seen < window;) {
    const Entry& entry = entries_[shared_[--start]];
    if (!entry.counted()) continue;
    ++seen;
    if ((entry.flags & Lesson::kMixed) == 0) ++recent[entry.label];
  }
  const auto most = std::max_element(recent.begin(), recent.end());
  const Label& label = labels_[static_cast<size_t>(most - recent.begin())];
  if (static_cast<double>(*most) <
          kOneSidedShare * static_cast<double>(window) ||
      label.shared == total) {
    return {};
  }
  // A label that came last and is no larger than the others was just sorted.
  for (const Label& other : labels_) {
    if (other.shared > 0 && other.first > label.first) return label.name;
  }
  const bool outgrown = std::ranges::all_of(labels_, [&](const Label& other) {
    return &other == &label || 4 * label.shared >= 5 * other.shared;
  });
  const std::span<const uint32_t> since =
      std::span(shared_).subspan(label.first);
  const bool interleaved = std::ranges::any_of(
      since.first(std::min<size_t>(kMaxRecent, since.size())),
      [&](uint32_t i) { return &labels_[entries_[i].label] != &label; });
  return outgrown || interleaved ? label.name : std::string_view();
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
  entries_.reserve(left + left / 8);
  while (in->More(&left)) {
    auto entry = in->Get<Entry>();
    entry.record = locate(std::bit_cast<uint64_t>(entry.record));
    Enter(entry);
  }
}

}  // namespace tamis
