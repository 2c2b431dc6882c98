// The options for verdicts on mail, which `serve` and `filter` share, and the
// sent mail that `learn` keeps for them.

#ifndef TAMIS_TOOLS_CLI_MAIL_OPTIONS_H_
#define TAMIS_TOOLS_CLI_MAIL_OPTIONS_H_

#include <vector>

#include "classifier/sent_mail.h"
#include "classifier/trust.h"
#include "cli/command.h"
#include "mail/marking.h"

namespace tamis::cli {

OptionGroup MailOptionGroup();
// Those of them that TrustOptionsFrom() reads.
OptionGroup TrustOptionGroup();

HeaderStyle HeaderStyleFrom(const Arguments& arguments);

// The file of its list has not been read yet.
absl::StatusOr<TrustOptions> TrustOptionsFrom(const Arguments& arguments);

// Gathers the messages of Sent folders, so that replies to them are trusted.
class SentFolders {
 public:
  void Add(std::string_view message) {
    if (SentMail::NoteSaved(message, &entries_)) ++messages_;
  }

  // Stores them with the command's model, and in its cluster, and says so.
  absl::Status Store(const Arguments& arguments) const;

 private:
  std::vector<SentEntry> entries_;
  size_t messages_ = 0;
};

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_MAIL_OPTIONS_H_
