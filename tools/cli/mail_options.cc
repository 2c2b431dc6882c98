#include "cli/mail_options.h"

namespace tamis::cli {

OptionGroup MailOptionGroup() {
  return {"Mail",
          {{"own-headers", "",
            "write and remove only X-Tamis-* headers, leaving X-Spam-* to "
            "another filter"},
           {"never-flag", "FILE",
            "addresses and domains whose authenticated mail is never flagged"},
           {"authserv-id", "NAME",
            "the name that starts this site's own Authentication-Results"}}};
}

HeaderStyle HeaderStyleFrom(const Arguments& arguments) {
  return arguments.Has("own-headers") ? HeaderStyle::kOwn
                                      : HeaderStyle::kSpamAssassin;
}

absl::StatusOr<std::shared_ptr<TrustedSenders>> TrustedSendersFrom(
    const Arguments& arguments) {
  if (!arguments.Has("never-flag")) return nullptr;
  if (arguments.Get("authserv-id").empty()) {
    return BadUsage(
        "anyone can forge From, so --never-flag needs --authserv-id: the name "
        "that starts this site's own Authentication-Results headers");
  }
  return std::make_shared<TrustedSenders>(arguments.Get("never-flag"),
                                          arguments.Get("authserv-id"));
}

}  // namespace tamis::cli
