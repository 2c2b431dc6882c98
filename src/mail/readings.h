// Words that mail clients show in different ways.

#ifndef TAMIS_MAIL_READINGS_H_
#define TAMIS_MAIL_READINGS_H_

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tamis {

// For each byte of a text, the number of elements round it that might hide it.
class Doubts {
 public:
  // Added to the count where some clients are known to hide the text.
  static constexpr int kHidden = 1 << 20;

  struct Run {
    size_t start;
    int count;
  };

  // Gives `count` to the bytes from `start` on. The first bytes have 0.
  // REQUIRES: `start` is no less than in the last call.
  void Set(size_t start, int count) {
    if (count == last()) return;
    EraseFrom(start);
    if (count != last()) runs_.push_back({start, count});
  }

  void EraseFrom(size_t start) {
    while (!runs_.empty() && runs_.back().start >= start) runs_.pop_back();
  }

  int last() const { return runs_.empty() ? 0 : runs_.back().count; }
  const std::vector<Run>& runs() const { return runs_; }

 private:
  std::vector<Run> runs_;
};

// The ways to read UTF-8 `text`, if anything inside its words is in doubt: with
// and without such letters, and without thin spaces. Otherwise none. There are
// at most four, and the last is `text`.
// REQUIRES: the last byte has no doubts.
std::vector<std::string> ReadingsOf(std::string_view text,
                                    const Doubts& doubts);

// `text` without all that some clients are known to hide, if that is more than
// a few words.
std::optional<std::string> WithoutHidden(std::string_view text,
                                         const Doubts& doubts);

// The first reading, and then the lines of the others that it lacks.
std::string MergeReadings(std::span<const std::string> readings);

}  // namespace tamis

#endif  // TAMIS_MAIL_READINGS_H_
