// Results go to standard output, and everything else to standard error.

#ifndef TAMIS_TOOLS_CLI_CONSOLE_H_
#define TAMIS_TOOLS_CLI_CONSOLE_H_

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>

#include "absl/status/status.h"

namespace tamis::cli {

// Writes to standard output, unbuffered.
absl::Status Print(std::string_view text);

// Writes `text` to standard error as it is.
void Tell(std::string_view text);

// Writes "tamis: " and one line to standard error.
void Say(std::string_view line);

// While it lives, and if standard error is a terminal, a line there shows that
// long work is going on. Thread-safe.
class Progress {
 public:
  // The activities are string literals.
  explicit Progress(const char* activity);

  void SetActivity(const char* activity) { activity_ = activity; }
  void Count(uint64_t documents) { documents_ += documents; }

 private:
  std::atomic<const char*> activity_;
  std::atomic<uint64_t> documents_ = 0;
  std::jthread painter_;
};

// Reports the documents that could not be used.
class Problems {
 public:
  void Report(const absl::Status& problem);
  uint64_t count() const { return count_; }

  // Says how many there were, and gives the exit code 65 if there were any.
  absl::Status Conclude() const;

 private:
  uint64_t count_ = 0;
};

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_CONSOLE_H_
