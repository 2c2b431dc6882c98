#include "util/truncation.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>

namespace tamis {
namespace {

size_t page_size = 0;
struct sigaction earlier_action {};

struct MappedFiles {
  // The handler can take it, since its holder touches no mapped file.
  std::mutex mutex;
  std::map<const char*, const char*, std::greater<>> ends;  // By start.
};

MappedFiles& Mapped() {
  static auto* const kFiles = new MappedFiles;
  return *kFiles;
}

bool IsInMappedFile(const char* address) {
  const std::lock_guard lock(Mapped().mutex);
  const auto file = Mapped().ends.lower_bound(address);
  return file != Mapped().ends.end() && address < file->second;
}

void ReplacePage(int /*signal*/, siginfo_t* info, void* /*context*/) {
  char* const address = static_cast<char*>(info->si_addr);
  char* const page = address - reinterpret_cast<uintptr_t>(address) % page_size;
  if (info->si_code != BUS_ADRERR || !IsInMappedFile(address) ||
      mmap(page, page_size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    sigaction(SIGBUS, &earlier_action, nullptr);
    static_cast<void>(std::raise(SIGBUS));
  }
}

}  // namespace

void SurviveTruncatedFiles() {
  page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  Mapped();  // The handler must not allocate.
  struct sigaction action {};
  action.sa_sigaction = ReplacePage;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, &earlier_action);
}

void AddMappedFile(const char* data, size_t size) {
  const std::lock_guard lock(Mapped().mutex);
  Mapped().ends[data] = data + size;
}

void RemoveMappedFile(const char* data) {
  const std::lock_guard lock(Mapped().mutex);
  Mapped().ends.erase(data);
}

}  // namespace tamis
