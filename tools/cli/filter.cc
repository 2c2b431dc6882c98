// Delivery agents lose the mail if a filter succeeds without output. So
// whatever goes wrong, the message is written, and only a failure to read or
// write it gives another exit code than 0.

#include <sysexits.h>
#include <unistd.h>

#include <csignal>

#include "classifier/mail_verdict.h"
#include "cli/console.h"
#include "cli/models.h"
#include "input/stream.h"
#include "util/file.h"

namespace tamis::cli {
namespace {

MailVerdict Judge(const absl::StatusOr<Arguments>& arguments,
                  std::string_view message) {
  const absl::StatusOr<std::unique_ptr<Classifier>> classifier =
      arguments.ok() ? OpenModel(*arguments) : arguments.status();
  if (classifier.ok()) {
    return MailVerdict::Of(**classifier, message, arguments->Get("user"));
  }
  if (arguments.ok()) Say(Message(classifier.status()));
  return MailVerdict::Unscanned(classifier.status());
}

absl::Status Pass(const absl::StatusOr<Arguments>& arguments) {
  const File input(dup(STDIN_FILENO), "standard input");
  Stream stream(
      [&](char* buffer, size_t size) { return input.Read(buffer, size); });
  const std::string_view message = stream.Peek(kMaxDocumentBytes + 1);
  TAMIS_RETURN_IF_ERROR(stream.status());
  const MarkedMessage marked =
      Mark(message, Judge(arguments, message).Headers());
  TAMIS_RETURN_IF_ERROR(Print(marked.head));
  TAMIS_RETURN_IF_ERROR(Print(marked.body));
  for (stream.Skip(message.size()); stream.Fill();
       stream.Skip(stream.buffered().size())) {
    TAMIS_RETURN_IF_ERROR(Print(stream.buffered()));
  }
  return stream.status();
}

absl::Status Run(const Arguments& arguments) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  absl::Status status = Pass(arguments);
  if (status.ok()) return status;
  Say(Message(status));
  return ExitWith(EX_TEMPFAIL);
}

void PassUnscanned() {
  if (isatty(STDIN_FILENO) != 0) return;
  Pass(BadUsage("tamis filter was given wrong options")).IgnoreError();
}

}  // namespace

Command FilterCommand() {
  return {"filter",
          "Copy a message from input to output, adding verdict headers",
          "-m MODEL [--user USER]",
          "  tamis filter -m spam < message.eml > marked.eml\n\n"
          "  # In .procmailrc:\n"
          "  :0fw\n"
          "  | tamis filter -m $HOME/.tamis\n",
          {{"Options", {kModelOption, kUserOption}}},
          0,
          0,
          Run,
          PassUnscanned};
}

}  // namespace tamis::cli
