#include "server/watcher.h"

#include <malloc.h>

#include "output/advice.h"
#include "util/guarded.h"
#include "util/sleep.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr auto kWatchInterval = std::chrono::seconds(1);
constexpr uint64_t kRoundsBetweenSaves = 60;

}  // namespace

Watcher::Watcher(std::span<const std::unique_ptr<ServedModel>> models,
                 TrustedSenders* trusted, Journal* journal)
    : trusted_(trusted), journal_(journal) {
  for (const auto& model : models) watched_.push_back({model.get()});
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
}

void Watcher::Run(const std::stop_token& stop) {
  const auto look = [this] {
    for (Watched& watched : watched_) LookAt(&watched);
    if (trusted_ != nullptr) ReloadSenders();
  };
  const auto save = [this] {
    for (const Watched& watched : watched_) watched.model->SaveRecentVerdicts();
  };
  uint64_t round = 0;
  do {
    Guarded(look).IgnoreError();
    if (++round % kRoundsBetweenSaves == 0) Guarded(save).IgnoreError();
    malloc_trim(0);  // glibc keeps what a replay or a burst has freed.
  } while (Sleep(stop, kWatchInterval));
  Guarded(save).IgnoreError();
}

void Watcher::LookAt(Watched* watched) {
  ServedModel& model = *watched->model;
  const auto log = [&](std::string_view news) {
    journal_->Write(fmt::format("model {}: {}", model.name(), news));
  };
  model.Open().IgnoreError();
  const absl::Status health = model.Health();
  if (std::exchange(watched->health, health) != health) {
    log(health.ok() ? "working again" : MessageWithAdvice(health));
  }
  const absl::StatusOr<ModelInfo> info = model.Describe(/*full=*/false);
  if (!info.ok()) return;
  // By their number, since the figures in them keep changing.
  if (std::exchange(watched->warnings, info->warnings.size()) <
      info->warnings.size()) {
    for (const std::string& warning : info->warnings)
      log("warning: " + warning);
  }
  const uint64_t before =
      std::exchange(watched->retired, info->retired).value_or(info->retired);
  if (info->retired > before) {
    log(fmt::format("{} old lessons retired", info->retired - before));
  }
}

void Watcher::ReloadSenders() {
  const absl::Status status = trusted_->Reload();
  if (std::exchange(list_status_, status) == status) return;
  journal_->Write(
      fmt::format("never-flag: {}", status.ok() ? "the list is in order again"
                                                : Message(status)));
}

}  // namespace tamis
