// What each user has said of their own mail. A report takes a few dozen bytes,
// whatever the size of its message, and changes no other user's verdicts.

#ifndef TAMIS_MODEL_REPORTS_H_
#define TAMIS_MODEL_REPORTS_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "mail/sender.h"
#include "model/chains.h"
#include "model/sample.h"
#include "model/tables.h"
#include "util/array.h"

namespace tamis {

// How far the shared model puts spam ahead of ham for a message.
struct SpamLeads {
  // `spam` and `ham` are those labels' numbers.
  static SpamLeads In(const Scores& scores, uint32_t spam, uint32_t ham);

  float whole = 0, body = 0;
};

// Enough of a message to tell mail that is like it. Part of the stored format.
struct Signature {
  static Signature Of(std::string_view message, const SparseVector& vector);
  // None unless `row` is the bytes of one.
  static std::optional<Signature> In(std::string_view row);

  // Whether the two bodies have most of their features in common.
  bool HasSameBody(const Signature& other) const;

  Sender sender;
  // A byte of the lowest key in each sixteenth of the body's keys (MinHash).
  std::array<uint8_t, 16> body{};
  SpamLeads leads;  // When it was reported.
};
static_assert(sizeof(Signature) == 40);

class Reports final : public Tables {
 public:
  // Adds or subtracts a personal lesson of ham or spam that has a signature.
  void Apply(const Sample& sample, int sign);
  // Makes the reports so far the base.
  void FinishFit();

  // How many have come or gone since then, and how many that had.
  size_t changes() const { return delta_.size(); }
  size_t fitted() const { return base_.size(); }

  // Sets `report` by the latest one of `features.user` that fits the message.
  void Score(const Features& features, SpamLeads leads, Scores* scores) const;

  // Part::kReports may be loaded without checking all of it. Score() checks the
  // little that it reads.
  void Save(Part part, Encoder* out) const override;
  void Load(Part part, Decoder* in) override;
  uint64_t Digest(std::span<const uint64_t> label_hashes) const override;
  TableSize Size() const override;
  std::vector<KeyIndex*> GrowingIndexes() override { return {delta_.index()}; }

 private:
  struct Note {
    bool Fits(const Signature& message, SpamLeads leads) const;
    uint64_t Identity() const;

    int64_t time;
    Signature signature;
    uint32_t domain;  // A hash of the user's, or 0.
    uint16_t junked;  // 1 for spam.
    int16_t sign;
  };
  static_assert(sizeof(Note) == 56);

  // The notes of the users who have one local part, the latest first.
  struct Block {
    uint64_t user, first, size, checksum;
  };

  Array<Block> blocks_;  // In the order of `user`.
  Array<Note> base_;
  Chains<Note> delta_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_REPORTS_H_
