// The rules of a spam filter, which are part of the judge. They all go into one
// number, the probability of spam, which is 0.9 where the model's own bars are
// just cleared. So a message is flagged exactly when that number reaches a
// threshold, and the threshold stays the same as the model learns.

#ifndef TAMIS_MODEL_FLAG_H_
#define TAMIS_MODEL_FLAG_H_

#include <optional>
#include <string_view>

#include "model/judge.h"

namespace tamis {

inline constexpr std::string_view kBelowThreshold =
    "the probability is below the threshold";
inline constexpr std::string_view kUnlikeSpam =
    "it is not enough like the spam that was learned";

// A lead of spam, less what a lack of resemblance takes from it.
double Discounted(double lead, double resemblance, double full_resemblance);

// REQUIRES for the rest: the rules have a flag.

// Spam's lead by the headers alone; below any bar if they may not decide.
double HeaderLead(const Rules& rules, const Scores& scores);

// The probability from which a message is flagged.
double FlagThreshold(const Rules& rules);

// The lead that reaches it, as a multiple of what the model's own bars ask.
double Strictness(const Rules& rules);

// Sets `flagged` and `rule` in a result that has scores and probabilities. If
// it changes the probabilities, it returns the new log odds of spam.
std::optional<double> WeighSpam(const Rules& rules, const Scores& scores,
                                Result* result);

}  // namespace tamis

#endif  // TAMIS_MODEL_FLAG_H_
