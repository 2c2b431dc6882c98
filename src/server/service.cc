#include "server/service.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <malloc.h>

#include "util/guarded.h"
#include "util/sleep.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// In a time that does not tell how much of a guess was right.
bool IsSameSecret(std::string_view secret, std::string_view guess) {
  if (secret.empty() || secret.size() != guess.size()) return false;
  int difference = 0;
  for (size_t i = 0; i < secret.size(); ++i) difference |= secret[i] ^ guess[i];
  return difference == 0;
}

}  // namespace

Service::Service(std::vector<std::unique_ptr<ServedModel>> models,
                 ServiceOptions options)
    : models_(std::move(models)),
      options_(std::move(options)),
      budget_(options_.limits.buffered_bytes),
      journal_(options_.log),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }) {}

// Logs each change in a model's health, and each retirement.
void Service::Watch(const std::stop_token& stop) {
  std::vector<absl::Status> reported(models_.size());
  std::vector<std::optional<uint64_t>> retired(models_.size());
  const auto look = [&] {
    for (size_t i = 0; i < models_.size(); ++i) {
      ServedModel& model = *models_[i];
      model.Open().IgnoreError();
      const absl::Status health = model.Health();
      if (std::exchange(reported[i], health).code() != health.code()) {
        journal_.Write(
            fmt::format("model {}: {}", model.name(),
                        health.ok() ? "working again" : Message(health)));
      }
      if (!health.ok()) continue;
      const absl::StatusOr<ModelInfo> info =
          (*model.classifier())->Describe(/*full=*/false);
      if (!info.ok()) continue;
      const uint64_t before =
          std::exchange(retired[i], info->retired).value_or(info->retired);
      if (info->retired > before) {
        journal_.Write(fmt::format("model {}: {} old lessons retired",
                                   model.name(), info->retired - before));
      }
    }
  };
  do {
    Guarded(look).IgnoreError();
    malloc_trim(0);  // glibc keeps what a replay or a burst has freed.
  } while (Sleep(stop, std::chrono::seconds(1)));
}

absl::StatusOr<ServedModel*> Service::Find(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const auto& model : models_) {
    if (name.empty() || model->name() == name) return model.get();
    names.emplace_back(model->name());
  }
  return Missing("there is no model '{}', only {}", OneLine(name),
                 fmt::join(names, ", "));
}

ServedModel* Service::MailModel() const {
  if (options_.mail_model.empty() && models_.size() > 1) {
    for (const auto& model : models_) {
      if (model->MayTakeMail()) return model.get();
    }
  }
  return *Find(options_.mail_model);
}

void Service::NoteVerdict(std::string_view via, ServedModel* model,
                          std::string_view status, std::string_view label,
                          double probability, Clock::time_point start) {
  const Clock::duration took = Clock::now() - start;
  model->traffic().CountVerdict(status, status == "sure" && label == "spam",
                                took);
  if (!options_.log_verdicts) return;
  const auto millionths = std::lround(probability * 1e6);
  fmt::memory_buffer line;
  fmt::format_to(fmt::appender(line),
                 FMT_COMPILE("verdict via={} model={} status={} label={} "
                             "probability={}.{:06} microseconds={}"),
                 via, model->name(), status, label.empty() ? "-" : label,
                 millionths / 1000000, millionths % 1000000,
                 took / std::chrono::microseconds(1));
  journal_.Write({line.data(), line.size()});
}

absl::Status Service::Score(std::string_view via, ServedModel* model,
                            const Document& document, std::string_view user,
                            Result* result) {
  const Clock::time_point start = Clock::now();
  const absl::StatusOr<Classifier*> classifier = model->classifier();
  absl::Status status = classifier.status();
  const auto score = [&] {
    status = (*classifier)->Score(document, user, result);
  };
  if (status.ok()) status.Update(Guarded(score));
  if (status.ok()) {
    NoteVerdict(via, model, Name(result->certainty), result->label,
                result->probability, start);
  } else {
    NoteVerdict(via, model, "error", "", 0, start);
  }
  return status;
}

MailVerdict Service::Check(std::string_view via, std::string_view message,
                           std::string_view user, const absl::Status& refusal) {
  const Clock::time_point start = Clock::now();
  ServedModel* model = MailModel();
  const absl::StatusOr<Classifier*> classifier =
      refusal.ok() ? model->classifier() : refusal;
  MailVerdict verdict;
  const auto judge = [&] {
    verdict = MailVerdict::Of(**classifier, message, user);
  };
  const absl::Status failure =
      classifier.ok() ? Guarded(judge) : classifier.status();
  if (!failure.ok()) verdict = MailVerdict::Unscanned(failure);
  if (!refusal.ok()) NoteRefusal(via, refusal);
  const double spam = verdict.probability.value_or(0);
  const std::string_view label = spam > 0.5 ? "spam" : "ham";
  NoteVerdict(via, model, verdict.status, verdict.probability ? label : "",
              verdict.probability ? std::max(spam, 1 - spam) : 0, start);
  return verdict;
}

absl::Status Service::Authorize(const Peer& peer, const ServedModel& model,
                                std::optional<std::string_view> token) {
  if (peer.readonly) return Denied("this address is read-only");
  if (peer.unix_socket) return absl::OkStatus();
  if (!token) {
    return peer.may_tell
               ? absl::OkStatus()
               : Denied("TELL over TCP needs the daemon's --allow-tell");
  }
  if (IsSameSecret(model.Token().value_or(""), *token)) return absl::OkStatus();
  return absl::UnauthenticatedError(
      "changing a model over TCP needs the token in its file MODEL/token");
}

std::vector<absl::StatusOr<Receipt>> Service::Apply(
    std::string_view via, ServedModel* model, std::span<const Change> changes) {
  std::vector<absl::StatusOr<Receipt>> receipts = model->Apply(changes);
  for (size_t i = 0; i < receipts.size(); ++i) {
    const absl::StatusOr<Receipt>& receipt = receipts[i];
    if (!receipt.ok()) {
      ++model->traffic().failed_changes;
      NoteRefusal(via, receipt.status());
      continue;
    }
    ++model->traffic().outcomes[static_cast<size_t>(receipt->outcome)];
    if (!options_.log_verdicts) continue;
    journal_.Write(
        fmt::format("lesson via={} model={} outcome={} label={} user={}", via,
                    model->name(), Name(receipt->outcome), receipt->label,
                    Printable(changes[i].options.user)));
  }
  return receipts;
}

absl::StatusOr<Receipt> Service::Teach(std::string_view via, const Peer& peer,
                                       std::optional<std::string_view> token,
                                       const Change& change) {
  ServedModel* model = MailModel();
  if (absl::Status denied = Authorize(peer, *model, token); !denied.ok()) {
    NoteRefusal(via, denied);
    return denied;
  }
  return Apply(via, model, {&change, 1})[0];
}

void Service::NoteRefusal(std::string_view via, const absl::Status& why) {
  ++refusals_;
  // The reason for bad data may quote it.
  journal_.Write(fmt::format("refused via={}: {}", via,
                             absl::IsInvalidArgument(why)
                                 ? "the request is not valid"
                                 : Message(why)));
}

std::chrono::seconds Service::uptime() const {
  return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() -
                                                          started_);
}

}  // namespace tamis
