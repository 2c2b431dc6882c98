#include "util/truncation.h"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

namespace tamis {
namespace {

size_t page_size = 0;

void ReplacePage(int /*signal*/, siginfo_t* info, void* /*context*/) {
  char* const address = static_cast<char*>(info->si_addr);
  char* const page = address - reinterpret_cast<uintptr_t>(address) % page_size;
  if (info->si_code != BUS_ADRERR ||
      mmap(page, page_size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED) {
    static_cast<void>(std::signal(SIGBUS, SIG_DFL));
    static_cast<void>(std::raise(SIGBUS));
  }
}

}  // namespace

void SurviveTruncatedFiles() {
  page_size = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  struct sigaction action {};
  action.sa_sigaction = ReplacePage;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace tamis
