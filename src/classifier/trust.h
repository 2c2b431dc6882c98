// The rules by which a message is never flagged, whatever a model makes of it.

#ifndef TAMIS_CLASSIFIER_TRUST_H_
#define TAMIS_CLASSIFIER_TRUST_H_

#include <memory>
#include <string>
#include <string_view>

#include "classifier/trusted_senders.h"

namespace tamis {

struct TrustOptions {
  std::shared_ptr<TrustedSenders> listed;  // Null if there is no list.
  // What starts the site's own Authentication-Results headers, if it has any.
  std::string authserv_id;
  bool use_sent_mail = true;
};

enum class Trust {
  kNone,
  kUnproven,  // The author is listed, but anyone could have written From.
  // A message with one of these is never flagged.
  kListed,
  kCorrespondent,  // The site has written to its authenticated author.
  kReply,          // It answers the site's mail to its author.
};

inline bool IsTrusted(Trust trust) { return trust >= Trust::kListed; }

// The rule that applies to `message`, for the model at `model_path`.
Trust TrustOf(std::string_view message, const TrustOptions& options,
              std::string_view model_path);

// The rule as a clause, such as "the sender is listed and authenticated". Empty
// for kNone.
std::string_view Why(Trust trust);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_TRUST_H_
