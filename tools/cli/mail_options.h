// The options for verdicts on mail, which `serve` and `filter` share.

#ifndef TAMIS_TOOLS_CLI_MAIL_OPTIONS_H_
#define TAMIS_TOOLS_CLI_MAIL_OPTIONS_H_

#include <memory>

#include "classifier/trusted_senders.h"
#include "cli/command.h"
#include "mail/marking.h"

namespace tamis::cli {

OptionGroup MailOptionGroup();

HeaderStyle HeaderStyleFrom(const Arguments& arguments);

// Null if there is no list. Its file has not been read yet.
absl::StatusOr<std::shared_ptr<TrustedSenders>> TrustedSendersFrom(
    const Arguments& arguments);

}  // namespace tamis::cli

#endif  // TAMIS_TOOLS_CLI_MAIL_OPTIONS_H_
