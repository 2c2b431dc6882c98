// Delivery agents lose the mail if a filter succeeds without output. So
// whatever goes wrong, the message is written, and only a failure to read or
// write it gives another exit code than 0.

#include <sysexits.h>
#include <unistd.h>

#include <csignal>
#include <functional>

#include "classifier/mail_verdict.h"
#include "cli/console.h"
#include "cli/mail_options.h"
#include "cli/models.h"
#include "input/stream.h"
#include "output/advice.h"
#include "util/file.h"

namespace tamis::cli {
namespace {

MailVerdict Judge(const Arguments& arguments, const TrustOptions& trust,
                  std::string_view message) {
  const absl::StatusOr<std::unique_ptr<Classifier>> classifier =
      OpenToScore(arguments);
  if (!classifier.ok()) {
    Say(MessageWithAdvice(classifier.status()));
    return MailVerdict::Unscanned(classifier.status());
  }
  if (trust.listed != nullptr) {
    if (const absl::Status read = trust.listed->Reload(); !read.ok())
      Say(Message(read));
  }
  return MailVerdict::Of(**classifier, message, arguments.Get("user"),
                         TrustOf(message, trust, *ModelPath(arguments)));
}

// Copies the message, with the verdict that `judge` gives on its beginning.
absl::Status Pass(HeaderStyle style,
                  const std::function<MailVerdict(std::string_view)>& judge) {
  const File input(dup(STDIN_FILENO), "standard input");
  Stream stream(
      [&](char* buffer, size_t size) { return input.Read(buffer, size); });
  const std::string_view message =
      stream.Peek(kMaxDocumentBytes).substr(0, kMaxDocumentBytes);
  TAMIS_RETURN_IF_ERROR(stream.status());
  const MarkedMessage marked =
      Mark(message, judge(message).Headers(style), style);
  TAMIS_RETURN_IF_ERROR(Print(marked.head));
  TAMIS_RETURN_IF_ERROR(Print(marked.body));
  for (stream.Skip(message.size()); stream.Fill();
       stream.Skip(stream.buffered().size())) {
    TAMIS_RETURN_IF_ERROR(Print(stream.buffered()));
  }
  return stream.status();
}

void PassUnscanned() {
  if (isatty(STDIN_FILENO) != 0) return;
  Pass(HeaderStyle::kSpamAssassin, [](std::string_view /*message*/) {
    return MailVerdict::Unscanned(
        BadUsage("tamis filter was given wrong options"));
  }).IgnoreError();
}

absl::Status RunFilter(const Arguments& arguments) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const auto trust = TrustOptionsFrom(arguments);
  if (!trust.ok()) {
    PassUnscanned();
    return trust.status();
  }
  absl::Status status =
      Pass(HeaderStyleFrom(arguments), [&](std::string_view message) {
        return Judge(arguments, *trust, message);
      });
  if (status.ok()) return status;
  Say(Message(status));
  return ExitWith(EX_TEMPFAIL);
}

}  // namespace

Command FilterCommand() {
  return {"filter",
          "Copy a message from input to output, adding verdict headers",
          "-m MODEL [OPTION]...",
          "  tamis filter -m spam < message.eml > marked.eml\n\n"
          "  # In .procmailrc:\n"
          "  :0fw\n"
          "  | tamis filter -m $HOME/.tamis\n",
          {{"Options", {kModelOption, kUserOption}}, MailOptionGroup()},
          0,
          0,
          RunFilter,
          PassUnscanned};
}

}  // namespace tamis::cli
