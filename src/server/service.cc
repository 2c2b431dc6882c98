#include "server/service.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "output/advice.h"
#include "util/guarded.h"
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

std::string UserOf(std::string_view recipient) {
  recipient = Trim(recipient);
  if (recipient.starts_with('<') && recipient.ends_with('>')) {
    recipient = recipient.substr(1, recipient.size() - 2);
  }
  return OneLine(recipient, kMaxNameBytes);
}

Service::Service(std::vector<std::unique_ptr<ServedModel>> models,
                 ServiceOptions options)
    : models_(std::move(models)),
      options_(std::move(options)),
      budget_(options_.limits.buffered_bytes),
      journal_(options_.log),
      watcher_(models_, options_.trust.listed.get(), &journal_) {}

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
                          const VerdictNote& verdict, Clock::time_point start) {
  const Clock::duration took = Clock::now() - start;
  model->traffic().CountVerdict(verdict, took);
  if (!options_.log_verdicts) return;
  const auto millionths = std::lround(verdict.probability * 1e6);
  fmt::memory_buffer line;
  fmt::format_to(fmt::appender(line),
                 FMT_COMPILE("verdict via={} model={} status={} label={} "
                             "probability={}.{:06} microseconds={}"),
                 via, LogValue(model->name()), verdict.status,
                 verdict.label.empty() ? "-" : LogValue(verdict.label),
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
  NoteVerdict(via, model,
              status.ok() ? VerdictNote::Of(*result) : VerdictNote{"error"},
              start);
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
    message = message.substr(0, limits().message_bytes);
    verdict = MailVerdict::Of(**classifier, message, user,
                              TrustOf(message, options_.trust, model->path()));
  };
  const absl::Status failure =
      classifier.ok() ? Guarded(judge) : classifier.status();
  if (!failure.ok()) verdict = MailVerdict::Unscanned(failure);
  if (!refusal.ok()) NoteRefusal(via, refusal);
  VerdictNote note = {verdict.status};
  if (const std::optional<double> spam = verdict.probability) {
    const bool leans_to_spam = verdict.flagged || *spam > 0.5;
    note = {verdict.status, leans_to_spam ? "spam" : "ham",
            leans_to_spam ? *spam : 1 - *spam, verdict.unfamiliar,
            verdict.flagged};
  }
  NoteVerdict(via, model, note, start);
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
  const absl::StatusOr<std::string> secret = model.Token();
  std::error_code error;
  if (absl::IsNotFound(secret.status()) &&
      !std::filesystem::is_directory(model.path(), error)) {
    return BadUsage(
        "the model is served from a file, which is only read; 'tamis import' "
        "makes one that can learn");
  }
  if (absl::IsNotFound(secret.status())) {
    return BadUsage("changing a model over TCP needs its token: {}",
                    Message(secret.status()));
  }
  TAMIS_RETURN_IF_ERROR(secret.status());
  if (IsSameSecret(*secret, *token)) return absl::OkStatus();
  return absl::UnauthenticatedError(
      "changing a model over TCP needs the token in its file MODEL/token");
}

std::vector<absl::StatusOr<Receipt>> Service::Apply(
    std::string_view via, ServedModel* model, std::span<const Change> changes) {
  std::vector<absl::StatusOr<Receipt>> receipts = model->Apply(changes);
  for (size_t i = 0; i < receipts.size(); ++i) {
    const absl::StatusOr<Receipt>& receipt = receipts[i];
    model->traffic().CountChange(changes[i], receipt);
    if (!receipt.ok()) {
      NoteRefusal(via, receipt.status());
      continue;
    }
    if (!options_.log_verdicts) continue;
    journal_.Write(
        fmt::format("lesson via={} model={} outcome={} label={} user={}{}", via,
                    LogValue(model->name()), Name(receipt->outcome),
                    LogValue(receipt->label), LogValue(changes[i].options.user),
                    receipt->personal ? " personal=true" : ""));
  }
  return receipts;
}

absl::StatusOr<Receipt> Service::Teach(std::string_view via, const Peer& peer,
                                       std::optional<std::string_view> token,
                                       Change change) {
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
                                 : MessageWithAdvice(why)));
}

std::chrono::seconds Service::uptime() const {
  return std::chrono::duration_cast<std::chrono::seconds>(Clock::now() -
                                                          started_);
}

}  // namespace tamis
