#ifndef TAMIS_CLASSIFIER_MAIL_VERDICT_H_
#define TAMIS_CLASSIFIER_MAIL_VERDICT_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "classifier/trust.h"
#include "mail/marking.h"
#include "tamis/classifier.h"

namespace tamis {

// A Result in the terms of mail software. Every mail protocol and `tamis
// filter` formats one of these.
struct MailVerdict {
  static constexpr double kSpamPoints = 5.0;

  // Never fails: mail that cannot be scored is unscanned, and not spam.
  static MailVerdict Of(const Classifier& classifier, std::string_view message,
                        std::string_view user, Trust trust);
  static MailVerdict Unscanned(const absl::Status& why);

  bool scanned() const { return status != "unscanned"; }

  // TAMIS_SPAM, TAMIS_HAM, TAMIS_UNSURE, TAMIS_TRUSTED, TAMIS_NOT_READY or
  // TAMIS_UNSCANNED.
  std::string_view Symbol() const;
  // The status, with its reason if it has one.
  std::string Summary() const;
  HeaderList Headers(HeaderStyle style) const;

  bool flagged = false;  // As in Result, unless the message is trusted.
  // On SpamAssassin's scale, in whole tenths. They reach kSpamPoints exactly
  // when the message is flagged, and stay below the 10 at which sites reject.
  double points = 0;
  // Of spam. It reaches the threshold exactly when the message is flagged.
  std::optional<double> probability;
  std::string_view status;  // A Certainty's name, "trusted" or "unscanned".
  std::string reason;       // One line of printable ASCII.
  double unfamiliar = 0;    // As in Result.
  Trust trust = Trust::kNone;
};

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_MAIL_VERDICT_H_
