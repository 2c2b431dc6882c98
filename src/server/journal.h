#ifndef TAMIS_SERVER_JOURNAL_H_
#define TAMIS_SERVER_JOURNAL_H_

#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace tamis {

// The daemon's log. A thread of its own does the writing, so a stalled reader
// of the log costs lines and never holds up mail. Thread-safe.
class Journal {
 public:
  // `sink` gets whole lines, each with the time. Without one, they are dropped.
  explicit Journal(std::function<void(std::string_view)> sink);

  // Whatever `line` holds, it stays one line.
  void Write(std::string_view line);

 private:
  void Flush();

  const std::function<void(std::string_view)> sink_;
  std::mutex mutex_;
  std::string lines_;
  uint64_t dropped_ = 0;
  std::jthread writer_;
};

// `text` as the value of a NAME=VALUE field in a line of the log. Whatever
// could end it or start another is written as %XX.
std::string LogValue(std::string_view text);

}  // namespace tamis

#endif  // TAMIS_SERVER_JOURNAL_H_
