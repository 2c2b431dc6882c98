#include "classifier/flag_grounds.h"

#include <fmt/format.h>

#include <algorithm>

namespace tamis {
namespace {

std::string_view NameOf(Trust trust) {
  if (trust == Trust::kReply) return "reply";
  return trust == Trust::kListed ? "listed" : "correspondent";
}

std::string_view Why(const Result& result) {
  const bool flagged = result.flagged;
  switch (result.rule) {
    case Rule::kScore:
    case Rule::kCutoff:
      break;
    case Rule::kPriors:
      return "nothing in it is familiar";
    case Rule::kCopies:
      return "lessons have this very message";
    case Rule::kHeaders:
      return flagged ? "its headers alone are those of spam"
                     : "its headers are like spam's, but not enough";
    case Rule::kUnfamiliar:
      return "it leans to spam, but is unlike the spam that was learned";
    case Rule::kOwnReport:
      return flagged ? "this user has junked mail like it"
                     : "this user has rescued mail like it";
  }
  return flagged ? "its probability of spam reaches the threshold"
                 : "its probability of spam is below the threshold";
}

}  // namespace

std::optional<FlagGrounds> FlagGrounds::Of(const Classifier& classifier,
                                           const Document& document,
                                           std::string_view user,
                                           const Result& result,
                                           const TrustOptions& trust_options,
                                           std::string_view model_path) {
  if (result.multi_label ||
      !std::ranges::binary_search(*result.labels, "ham") ||
      !std::ranges::binary_search(*result.labels, "spam")) {
    return std::nullopt;
  }
  const Trust trust = document.type == Document::Type::kMail
                          ? TrustOf(document.content, trust_options, model_path)
                          : Trust::kNone;
  if (IsTrusted(trust)) {
    return FlagGrounds{
        .rule = NameOf(trust), .why = std::string(Why(trust)), .trusted = true};
  }
  if (result.certainty == Certainty::kNotReady) {
    return FlagGrounds{.rule = Name(result.certainty),
                       .why = "the model " + result.reason};
  }
  FlagGrounds grounds = {result.flagged, Name(result.rule),
                         std::string(Why(result))};
  Result shared;
  grounds.own_lessons = !user.empty() &&
                        classifier.Score(document, {}, &shared).ok() &&
                        shared.flagged != result.flagged;
  if (result.flagged && trust == Trust::kUnproven) {
    grounds.why += fmt::format(", and {}", Why(trust));
  }
  return grounds;
}

}  // namespace tamis
