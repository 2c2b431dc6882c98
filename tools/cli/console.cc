#include "cli/console.h"

#include <sysexits.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <mutex>

#include "cli/command.h"
#include "output/advice.h"
#include "util/file.h"
#include "util/sleep.h"

namespace tamis::cli {
namespace {

constexpr uint64_t kMaxListedProblems = 100;
constexpr size_t kMaxLineBytes = 4000;

// Writes to standard error, over any progress line.
void Show(std::string_view text, bool is_progress) {
  static std::mutex mutex;
  static bool progress_shown = false;
  const std::scoped_lock lock(mutex);
  const std::string bytes =
      std::string(progress_shown ? "\r\x1b[K" : "").append(text);
  progress_shown = is_progress;
  // There is nowhere left to report a failure of this.
  static_cast<void>(std::fwrite(bytes.data(), 1, bytes.size(), stderr));
}

}  // namespace

absl::Status Print(std::string_view text) {
  static const File* const kOutput = new File(STDOUT_FILENO, "standard output");
  static const bool kTerminal = isatty(STDOUT_FILENO) != 0;
  if (kTerminal) Tell("");
  const absl::Status status = kOutput->Write(text);
  return status.ok() ? status : absl::InternalError(status.message());
}

void Tell(std::string_view text) { Show(text, /*is_progress=*/false); }

void Say(std::string_view line) {
  Tell(fmt::format("tamis: {}\n", OneLine(line, kMaxLineBytes)));
}

Progress::Progress(const char* activity) : activity_(activity) {
  if (isatty(STDERR_FILENO) == 0) return;
  painter_ = std::jthread([this](const std::stop_token& stop) {
    const auto start = std::chrono::steady_clock::now();
    while (Sleep(stop, std::chrono::milliseconds(300))) {
      const std::chrono::duration<double> elapsed =
          std::chrono::steady_clock::now() - start;
      const auto documents = static_cast<double>(documents_);
      Show(documents == 0
               ? fmt::format("{}, {:.0f} s", activity_.load(), elapsed.count())
               : fmt::format("{}: {} documents, {:.0f} a second",
                             activity_.load(), documents,
                             documents / elapsed.count()),
           /*is_progress=*/true);
    }
    Tell("");
  });
}

void Problems::Report(const absl::Status& problem) {
  if (++count_ <= kMaxListedProblems) Say(MessageWithAdvice(problem));
}

absl::Status Problems::Conclude() const {
  if (count_ == 0) return absl::OkStatus();
  Say(fmt::format(
      "{} document{} could not be used{}", count_, count_ == 1 ? "" : "s",
      count_ > kMaxListedProblems
          ? fmt::format("; the first {} are listed", kMaxListedProblems)
          : ""));
  return ExitWith(EX_DATAERR);
}

}  // namespace tamis::cli
