#include "classifier/trust.h"

#include "classifier/sent_mail.h"
#include "mail/authentication.h"
#include "mail/correspondence.h"

namespace tamis {

Trust TrustOf(std::string_view message, const TrustOptions& options,
              std::string_view model_path) {
  const std::vector<std::string_view> answered = AnsweredIds(message);
  // Every other rule needs the site's own verifier.
  if (answered.empty() && options.authserv_id.empty()) return Trust::kNone;
  const SentMail sent =
      options.use_sent_mail ? SentMail::Open(model_path) : SentMail();
  if (sent.empty() && options.listed == nullptr) return Trust::kNone;

  const std::string author = SoleAuthor(message);
  if (author.empty()) return Trust::kNone;
  const bool listed =
      options.listed != nullptr && options.listed->Lists(author);
  if (!listed && !sent.WentTo(author)) return Trust::kNone;

  const Authentication authentication = AuthenticationOf(
      author.substr(author.find('@') + 1), message, options.authserv_id);
  if (authentication != Authentication::kFailed &&
      sent.AnyWentTo(author, answered)) {
    return Trust::kReply;
  }
  if (authentication == Authentication::kPassed) {
    return listed ? Trust::kListed : Trust::kCorrespondent;
  }
  return listed ? Trust::kUnproven : Trust::kNone;
}

std::string_view Why(Trust trust) {
  switch (trust) {
    case Trust::kNone:
      break;
    case Trust::kUnproven:
      return "the sender is listed, but not authenticated";
    case Trust::kListed:
      return "the sender is listed and authenticated";
    case Trust::kCorrespondent:
      return "the sender is authenticated, and this site has written to them";
    case Trust::kReply:
      return "it is a reply to this site's own mail";
  }
  return {};
}

}  // namespace tamis
