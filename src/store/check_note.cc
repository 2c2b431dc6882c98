#include "store/check_note.h"

#include <ctime>

#include "util/status.h"

namespace tamis {
namespace {

constexpr off_t kMinNotedBytes = off_t{1} << 20;
constexpr time_t kNoteSeconds = 60;

}  // namespace

CheckNote::CheckNote(const File& file) : file_path_(file.path()) {
  const absl::StatusOr<struct stat> status = file.Stat();
  if (!status.ok() || status->st_size < kMinNotedBytes) return;
  // A crash can damage a file that was never synced, and leave its times alone.
  const absl::StatusOr<std::string> boot =
      ReadFile("/proc/sys/kernel/random/boot_id");
  if (!boot.ok()) return;
  text_ = fmt::format("{} {}.{} {} {}", status->st_ino, status->st_ctim.tv_sec,
                      status->st_ctim.tv_nsec,
                      std::time(nullptr) / kNoteSeconds, *boot);
  fresh_ = ReadFile(file_path_ + "-checked").value_or("") == text_;
}

void CheckNote::Leave() const {
  if (fresh_ || text_.empty()) return;
  NewFile note(file_path_ + "-checked", NewFile::Owner::kDirectory, file_path_);
  note.Append(text_);
  note.Publish(/*durable=*/false).IgnoreError();
}

}  // namespace tamis
