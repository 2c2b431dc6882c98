#include "cli/mail_options.h"

#include "classifier/sent_stream.h"
#include "cli/console.h"
#include "cli/models.h"

namespace tamis::cli {

OptionGroup TrustOptionGroup() {
  return {
      "Mail",
      {{"never-flag", "FILE",
        "addresses and domains whose authenticated mail is never flagged"},
       {"authserv-id", "NAME",
        "the name that starts this site's own Authentication-Results"},
       {"ignore-sent", "",
        "neither remember the mail that users send, nor trust replies to it"}}};
}

OptionGroup MailOptionGroup() {
  OptionGroup group = TrustOptionGroup();
  group.options.push_back(
      {"own-headers", "",
       "write and remove only X-Tamis-* headers, leaving X-Spam-* to "
       "another filter"});
  return group;
}

HeaderStyle HeaderStyleFrom(const Arguments& arguments) {
  return arguments.Has("own-headers") ? HeaderStyle::kOwn
                                      : HeaderStyle::kSpamAssassin;
}

absl::StatusOr<TrustOptions> TrustOptionsFrom(const Arguments& arguments) {
  TrustOptions options = {.authserv_id = arguments.Get("authserv-id"),
                          .use_sent_mail = !arguments.Has("ignore-sent")};
  if (!arguments.Has("never-flag")) return options;
  if (options.authserv_id.empty()) {
    return BadUsage(
        "anyone can forge From, so --never-flag needs --authserv-id: the name "
        "that starts this site's own Authentication-Results headers");
  }
  options.listed =
      std::make_shared<TrustedSenders>(arguments.Get("never-flag"));
  return options;
}

absl::Status SentFolders::Store(const Arguments& arguments) const {
  if (messages_ == 0 || arguments.Has("dry-run")) return absl::OkStatus();
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  TAMIS_RETURN_IF_ERROR(SentMail::Store(path, entries_));
  if (const std::string log = SharedLogUrl(arguments); !log.empty()) {
    TAMIS_ASSIGN_OR_RETURN(const RedisUrl url, RedisUrl::Parse(log));
    TAMIS_RETURN_IF_ERROR(SentStream(url).Push(entries_));
  }
  Tell(fmt::format("{} sent {} remembered, so that replies are trusted\n",
                   messages_, messages_ == 1 ? "message" : "messages"));
  return absl::OkStatus();
}

}  // namespace tamis::cli
