#ifndef TAMIS_SERVER_SERVICE_H_
#define TAMIS_SERVER_SERVICE_H_

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "classifier/mail_verdict.h"
#include "server/journal.h"
#include "server/limits.h"
#include "server/replies.h"
#include "server/served_model.h"
#include "server/watcher.h"

namespace tamis {

// The other end of a connection.
struct Peer {
  bool unix_socket = false;  // Its file permissions let the peer in.
  bool readonly = false;     // The address is for scoring only.
  bool may_tell = false;     // It is in a network of --allow-tell.
  absl::Status refusal;      // Why nothing of its can be scored, if so.
};

enum class SpamAction { kMark, kQuarantine, kReject };

struct ServiceOptions {
  Limits limits;
  SpamAction spam_action = SpamAction::kMark;  // For the milter.
  std::vector<std::string> hosts;  // Names that HTTP's Host may give.
  std::string mail_model;          // By default, the first that may take mail.
  HeaderStyle header_style = HeaderStyle::kSpamAssassin;
  TrustOptions trust;  // Its list is read each second.
  bool learn_replies = false;
  std::string shared_log;  // The cluster's URL, if there is one.
  bool log_verdicts = true;
  std::function<void(std::string_view)> log;
};

// The user whose mail an envelope's recipient is, such as "<bob@example.org>".
std::string UserOf(std::string_view recipient);

// What the protocols ask for, with its logging and counting. Thread-safe.
class Service {
 public:
  using Clock = std::chrono::steady_clock;

  // REQUIRES: there is a model. Those that are not open are tried again each
  // second.
  Service(std::vector<std::unique_ptr<ServedModel>> models,
          ServiceOptions options);

  const ServiceOptions& options() const { return options_; }
  const Limits& limits() const { return options_.limits; }
  const std::vector<std::unique_ptr<ServedModel>>& models() const {
    return models_;
  }
  Budget* budget() { return &budget_; }
  Journal& journal() { return journal_; }
  Replies& replies() { return replies_; }

  // The first model if `name` is empty.
  absl::StatusOr<ServedModel*> Find(std::string_view name) const;
  ServedModel* MailModel() const;

  // `via` names the protocol, for the log.
  absl::Status Score(std::string_view via, ServedModel* model,
                     const Document& document, std::string_view user,
                     Result* result);

  // Never fails. Mail is read up to the limit on its size.
  // If `refusal` is a failure, the message passes unscanned.
  MailVerdict Check(std::string_view via, std::string_view message,
                    std::string_view user, const absl::Status& refusal);

  // Whether the peer may change the model. A protocol that cannot carry a token
  // gives none.
  static absl::Status Authorize(const Peer& peer, const ServedModel& model,
                                std::optional<std::string_view> token);

  // Waits for the disk. REQUIRES: the changes are authorised.
  std::vector<absl::StatusOr<Receipt>> Apply(std::string_view via,
                                             ServedModel* model,
                                             std::span<const Change> changes);

  // Authorises and makes one change to the mail model.
  absl::StatusOr<Receipt> Teach(std::string_view via, const Peer& peer,
                                std::optional<std::string_view> token,
                                Change change);

  // Logs and counts a verdict whose scoring began at `start`.
  void NoteVerdict(std::string_view via, ServedModel* model,
                   const VerdictNote& verdict, Clock::time_point start);

  // Logs and counts a request or connection that is turned away.
  void NoteRefusal(std::string_view via, const absl::Status& why);

  // In Prometheus's text format.
  std::string Metrics() const;

  std::chrono::seconds uptime() const;
  std::atomic<size_t>& connections() { return connections_; }

 private:
  const std::vector<std::unique_ptr<ServedModel>> models_;
  const ServiceOptions options_;
  const Clock::time_point started_ = Clock::now();
  Budget budget_;
  Journal journal_;
  std::atomic<size_t> connections_ = 0;
  std::atomic<uint64_t> refusals_ = 0;
  Watcher watcher_;
  Replies replies_{this};
};

}  // namespace tamis

#endif  // TAMIS_SERVER_SERVICE_H_
