#include "server/replies.h"

#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "mail/authentication.h"
#include "server/service.h"
#include "util/guarded.h"
#include "util/sleep.h"
#include "util/status.h"

namespace tamis {
namespace {

constexpr auto kReplyInterval = std::chrono::milliseconds(250);

// While Redis or the disk is away, no more than this waits for it.
constexpr size_t kMaxUnsharedEntries = 200000;
constexpr size_t kMaxLessonBytes = size_t{16} << 20;

}  // namespace

Replies::Replies(Service* service) : service_(service) {
  const ServiceOptions& options = service->options();
  if (!options.trust.use_sent_mail) return;
  // A model reports a wrong URL when it is opened.
  if (const auto url = RedisUrl::Parse(options.shared_log); url.ok()) {
    stream_.emplace(*url);
  }
  if (stream_ || options.learn_replies) {
    thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  }
}

void Replies::RememberSent(std::string_view message,
                           std::span<const std::string> recipients) {
  std::vector<SentEntry> entries;
  if (!service_->options().trust.use_sent_mail ||
      !SentMail::NoteSending(message, recipients, &entries)) {
    return;
  }
  Report(SentMail::Store(service_->MailModel()->path(), entries),
         &file_status_);
  const std::scoped_lock lock(mutex_);
  if (stream_ && unshared_.size() < kMaxUnsharedEntries) {
    unshared_.insert(unshared_.end(), entries.begin(), entries.end());
  }
}

void Replies::Learn(std::string_view reply, std::string_view recipient) {
  if (!service_->options().learn_replies) return;
  // A lesson without a user would pass for the postmaster's.
  std::string user =
      recipient.empty() ? UserOf(SoleAuthor(reply)) : std::string(recipient);
  const std::scoped_lock lock(mutex_);
  if (lesson_bytes_ >= kMaxLessonBytes) {
    return service_->NoteRefusal("reply",
                                 TooBusy("replies wait to be learned"));
  }
  lessons_.push_back({std::string(reply), std::move(user)});
  lesson_bytes_ += reply.size();
}

void Replies::Run(const std::stop_token& stop) {
  const auto work = [&] {
    LearnWaiting();
    if (!stream_ || !service_->MailModel()->MayTakeMail()) return;
    const absl::Status pushed = PushWaiting();
    Report(pushed.ok() ? Pull(stop) : pushed, &stream_status_);
  };
  do {
    Guarded(work).IgnoreError();
  } while (Sleep(stop, kReplyInterval));
  Guarded(work).IgnoreError();
}

void Replies::LearnWaiting() {
  std::vector<Lesson> lessons;
  {
    const std::scoped_lock lock(mutex_);
    lessons.swap(lessons_);
    lesson_bytes_ = 0;
  }
  if (lessons.empty()) return;
  const std::string batch =
      absl::FormatTime("replies-%Y-%m-%d", absl::Now(), absl::UTCTimeZone());
  std::vector<Change> changes;
  changes.reserve(lessons.size());
  for (const Lesson& lesson : lessons) {
    changes.push_back(
        {Document::Mail(lesson.message),
         "ham",
         {.batch = batch, .user = lesson.user, .automatic = true}});
  }
  service_->Apply("reply", service_->MailModel(), changes);
}

absl::Status Replies::PushWaiting() {
  std::unique_lock lock(mutex_);
  const std::vector<SentEntry> entries = unshared_;
  lock.unlock();
  TAMIS_RETURN_IF_ERROR(stream_->Push(entries));
  lock.lock();
  unshared_.erase(unshared_.begin(), unshared_.begin() + std::ssize(entries));
  return absl::OkStatus();
}

absl::Status Replies::Pull(const std::stop_token& stop) {
  for (bool more = true; more && !stop.stop_requested();) {
    TAMIS_ASSIGN_OR_RETURN(more, stream_->Pull(service_->MailModel()->path()));
  }
  return absl::OkStatus();
}

void Replies::Report(const absl::Status& status, absl::Status* last) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(*last, status) == status) return;
  service_->journal().Write(fmt::format(
      "sent mail: {}", status.ok() ? "working again" : Message(status)));
}

}  // namespace tamis
