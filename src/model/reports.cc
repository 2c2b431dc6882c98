#include "model/reports.h"

#include <algorithm>
#include <cstring>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "mail/user.h"
#include "model/label_book.h"
#include "util/hash.h"

namespace tamis {
namespace {

constexpr double kSameBodyShare = 0.7;
// Scoring looks at no more than this many of a user's reports in each layer.
constexpr size_t kMaxNotes = 2000;

// The bodies of a junked sender's other mail may lean to ham this many times as
// far as the reported one did, and by the slack besides.
constexpr float kLeadFactor = 2;
constexpr float kLeadSlack = 1;

uint32_t DomainOf(const MailUser& user) {
  return user.domain.empty() ? 0 : static_cast<uint32_t>(Hash(user.domain) | 1);
}

}  // namespace

SpamLeads SpamLeads::In(const Scores& scores, uint32_t spam, uint32_t ham) {
  const auto lead = [&](const std::vector<double>& values) {
    return values.empty() ? 0 : static_cast<float>(values[spam] - values[ham]);
  };
  return {lead(scores.values),
          lead(scores.values) - lead(scores.header_values)};
}

Signature Signature::Of(std::string_view message, const SparseVector& vector) {
  Signature signature = {Sender::Of(message)};
  std::array<uint32_t, 16> lowest;
  lowest.fill(UINT32_MAX);
  for (const uint32_t key : vector.Part(kBody, vector.keys)) {
    const uint32_t mixed = key * 0x9e3779b1U;
    lowest[mixed >> 28] = std::min(lowest[mixed >> 28], mixed);
  }
  for (size_t i = 0; i < lowest.size(); ++i) {
    signature.body[i] = lowest[i] == UINT32_MAX ? 0 : lowest[i] % 251 + 1;
  }
  return signature;
}

std::optional<Signature> Signature::In(std::string_view row) {
  if (row.size() != sizeof(Signature)) return std::nullopt;
  return Decoder(row).Get<Signature>();
}

bool Signature::HasSameBody(const Signature& other) const {
  int used = 0;
  int same = 0;
  for (size_t i = 0; i < body.size(); ++i) {
    used += (body[i] | other.body[i]) != 0 ? 1 : 0;
    same += body[i] != 0 && body[i] == other.body[i] ? 1 : 0;
  }
  // A word or two are no sign of anything.
  return used >= 8 && same >= kSameBodyShare * used;
}

// Anyone can write any From, or copy any text. So a junked message speaks for
// its sender only if the new one came the same way and does not read far more
// like ham, and for its text only if the new one's headers are no better. A
// rescued one speaks for its sender, unless the new one came another way and is
// more like spam too.
bool Reports::Note::Fits(const Signature& message, SpamLeads leads) const {
  const Sender& sender = signature.sender;
  const SpamLeads& reported = signature.leads;
  if (sender.address == 0 && message.sender.address == 0) {
    return signature.HasSameBody(message);
  }
  const bool same_name = sender.HasSameName(message.sender);
  if (junked == 0) {
    return same_name &&
           (sender.HasSameRoute(message.sender) ||
            leads.whole <= std::max(reported.whole, 0.0F) + kLeadSlack);
  }
  if (same_name && sender.HasSameRoute(message.sender)) {
    return leads.body >=
               kLeadFactor * std::min(reported.body, 0.0F) - kLeadSlack ||
           signature.HasSameBody(message);
  }
  return leads.whole - leads.body >=
             reported.whole - reported.body - kLeadSlack &&
         signature.HasSameBody(message);
}

uint64_t Reports::Note::Identity() const {
  return Hash(BytesOf(*this).substr(0, offsetof(Note, sign)));
}

void Reports::Apply(const Sample& sample, int sign) {
  const std::optional<Signature> signature = Signature::In(sample.features.row);
  const std::string_view label = sample.label_names;
  if (!signature || (label != kSpam && label != kHam)) return;
  const MailUser user = MailUser::Of(sample.features.user);
  delta_.Add(Hash(user.local), {sample.time, *signature, DomainOf(user),
                                static_cast<uint16_t>(label == kSpam),
                                static_cast<int16_t>(sign)});
}

void Reports::FinishFit() {
  std::vector<uint32_t> order(delta_.size());
  for (uint32_t i = 0; i < order.size(); ++i) order[i] = i;
  std::ranges::sort(order, {}, [this](uint32_t i) {
    return std::tuple(delta_.KeyAt(i), -delta_.At(i).time, i);
  });
  base_ = Array<Note>(order.size());
  for (size_t first = 0, last = 0; first < order.size(); first = last) {
    const uint64_t user = delta_.KeyAt(order[first]);
    for (; last < order.size() && delta_.KeyAt(order[last]) == user; ++last) {
      base_.mutable_data()[last] = delta_.At(order[last]);
    }
    const size_t size = last - first;
    const size_t place = blocks_.Extend(1);
    blocks_.mutable_data()[place] = {user, first, size,
                                     Hash(BytesOf(base_.values().subspan(
                                         first, std::min(size, kMaxNotes))))};
  }
  delta_ = {};
}

void Reports::Score(const Features& features, SpamLeads leads,
                    Scores* scores) const {
  const std::optional<Signature> message = Signature::In(features.row);
  if (!message) return;
  const MailUser user = MailUser::Of(features.user);
  const uint64_t key = Hash(user.local);
  const uint32_t domain = DomainOf(user);
  const Note* latest = nullptr;
  absl::flat_hash_set<uint64_t> removed;
  const auto consider = [&](const Note& note) {
    if ((domain != 0 && note.domain != 0 && domain != note.domain) ||
        !note.Fits(*message, leads)) {
      return;
    }
    if (note.sign < 0) {
      removed.insert(note.Identity());
    } else if (removed.erase(note.Identity()) == 0 &&
               (latest == nullptr ||
                std::pair(note.time, latest->junked) >
                    std::pair(latest->time, note.junked))) {
      latest = &note;  // Of two at the same time, a rescue wins.
    }
  };
  size_t left = kMaxNotes;
  delta_.ForEach(key, [&](size_t /*place*/, const Note& note) {
    consider(note);
    return note.sign < 0 || --left > 0;
  });
  const auto block =
      std::ranges::lower_bound(blocks_.values(), key, {}, &Block::user);
  if (block != blocks_.values().end() && block->user == key) {
    const std::span<const Note> notes =
        block->first + block->size <= base_.size()
            ? base_.values().subspan(block->first,
                                     std::min(block->size, kMaxNotes))
            : std::span<const Note>();
    if (Hash(BytesOf(notes)) == block->checksum) {
      std::ranges::for_each(notes, consider);
    } else {
      scores->warnings.emplace_back(
          "the user's earlier reports are left out, since the model's snapshot "
          "is damaged; its next lesson mends that");
    }
  }
  if (latest == nullptr) return;
  scores->report =
      latest->junked != 0 ? Scores::Report::kJunked : Scores::Report::kRescued;
}

void Reports::Save(Part part, Encoder* out) const {
  if (part == Part::kBase) out->PutArray(blocks_.values());
  if (part == Part::kReports) out->PutArray(base_.values());
  if (part == Part::kDelta) delta_.Save(out);
}

void Reports::Load(Part part, Decoder* in) {
  if (part == Part::kBase) blocks_ = Array<Block>(in);
  if (part == Part::kReports) base_ = Array<Note>(in);
  if (part == Part::kDelta) delta_.Load(in);
}

uint64_t Reports::Digest(std::span<const uint64_t> /*label_hashes*/) const {
  uint64_t sum = 0;
  const auto add = [&sum](uint64_t user, const Note& note) {
    sum += note.sign *
           Hash(BytesOf(note.signature.body),
                Mix(user + note.junked, note.signature.sender.address));
  };
  for (const Block& block : blocks_.values()) {
    for (const Note& note : base_.values().subspan(block.first, block.size)) {
      add(block.user, note);
    }
  }
  for (size_t i = 0; i < delta_.size(); ++i) add(delta_.KeyAt(i), delta_.At(i));
  return sum;
}

// What each lesson is allowed in the budget has room for these.
TableSize Reports::Size() const { return {0, delta_.bytes()}; }

}  // namespace tamis
