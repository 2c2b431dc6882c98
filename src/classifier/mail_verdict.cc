#include "classifier/mail_verdict.h"

#include <algorithm>
#include <cmath>

#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr double kPointsPerLogOdds = 0.4;
constexpr double kMaxPointsFromOdds = 4.9;

bool Has(const Result& result, std::string_view label) {
  return std::ranges::binary_search(*result.labels, label);
}

MailVerdict VerdictOfModel(const Classifier& classifier,
                           std::string_view message, std::string_view user) {
  thread_local Result result;
  const absl::Status scored =
      classifier.Score(Document::Mail(message), user, &result);
  if (!scored.ok()) return MailVerdict::Unscanned(scored);

  MailVerdict verdict{.status = Name(result.certainty),
                      .reason = Printable(result.reason),
                      .unfamiliar = result.unfamiliar};
  if (Has(result, "ham") && Has(result, "spam")) {
    verdict.probability = result.ProbabilityOf("spam");
  } else if (result.certainty != Certainty::kNotReady) {
    return {.status = Name(Certainty::kNotReady),
            .reason = "the model needs the labels ham and spam"};
  }
  if (result.certainty == Certainty::kNotReady) return verdict;
  verdict.flagged = result.flagged;
  const bool leans_to_spam = result.label == "spam";
  const double size =
      std::clamp(kPointsPerLogOdds * result.log_odds, 0.0, kMaxPointsFromOdds);
  double points = leans_to_spam ? size : -size;
  if (result.flagged) points += MailVerdict::kSpamPoints;
  verdict.points = std::round(points * 10) / 10 + 0.0;  // Never -0.0.
  return verdict;
}

}  // namespace

MailVerdict MailVerdict::Of(const Classifier& classifier,
                            std::string_view message, std::string_view user,
                            Trust trust) {
  MailVerdict verdict = VerdictOfModel(classifier, message, user);
  if (!verdict.scanned()) return verdict;
  verdict.trust = trust;
  if (trust == Trust::kReply || (IsTrusted(trust) && verdict.points > 0)) {
    // Another filter may add the points to its own, and a rule may test the
    // probability in place of the flag.
    if (verdict.points > 0) verdict.probability = 0;
    verdict.flagged = false;
    verdict.points = std::min(verdict.points, 0.0);
    verdict.status = "trusted";
    verdict.reason.clear();
  } else if (trust == Trust::kUnproven && verdict.flagged) {
    verdict.reason = Why(trust);
  }
  return verdict;
}

MailVerdict MailVerdict::Unscanned(const absl::Status& why) {
  // These go to recipients, who have no business with the server's paths.
  std::string_view reason = Message(why);
  if (absl::IsDataLoss(why)) reason = "the model is damaged";
  if (absl::IsUnimplemented(why)) reason = "the model is of a newer format";
  if (absl::IsNotFound(why)) reason = "the model is missing";
  if (absl::IsPermissionDenied(why) || absl::IsUnavailable(why)) {
    reason = "the model cannot be read";
  }
  return {.status = "unscanned", .reason = Printable(reason)};
}

std::string_view MailVerdict::Symbol() const {
  if (!scanned()) return "TAMIS_UNSCANNED";
  if (status == "trusted") return "TAMIS_TRUSTED";
  if (status == Name(Certainty::kNotReady)) return "TAMIS_NOT_READY";
  if (status == Name(Certainty::kUnsure)) return "TAMIS_UNSURE";
  return flagged ? "TAMIS_SPAM" : "TAMIS_HAM";
}

std::string MailVerdict::Summary() const {
  return reason.empty() ? std::string(status)
                        : fmt::format("{} ({})", status, reason);
}

HeaderList MailVerdict::Headers(HeaderStyle style) const {
  const VerdictHeaderNames& names = NamesIn(style);
  HeaderList headers;
  if (flagged) headers.emplace_back(names.flag, "YES");
  if (points >= 1) {
    headers.emplace_back(names.level,
                         std::string(static_cast<size_t>(points), '*'));
  }
  // Rspamd's SpamAssassin connector needs the last field.
  headers.emplace_back(
      names.points,
      fmt::format(
          "{}, score={:.1f} required={:.1f} tests={} autolearn=disabled",
          flagged ? "Yes" : "No", points, kSpamPoints, Symbol()));
  if (probability) {
    headers.emplace_back(names.probability,
                         fmt::format("{:.6f}", *probability));
  }
  headers.emplace_back(names.status, Summary());
  return headers;
}

}  // namespace tamis
