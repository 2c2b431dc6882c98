// A recipe is a named version of the features and the tuning. A model stores
// its recipe's name, and equal lessons under one recipe give equal bits. So a
// recipe never changes once it is released; better settings get a new name.

#ifndef TAMIS_MODEL_RECIPE_H_
#define TAMIS_MODEL_RECIPE_H_

#include <array>
#include <limits>
#include <string_view>

#include "tamis/options.h"
#include "text/vectorizer.h"

namespace tamis {

// When a model with both of these labels may be sure of the flagged one.
struct FlagPolicy {
  std::string_view flagged = "spam";
  std::string_view kept = "ham";

  // The flagged label needs a lead that this share of the kept label's held-out
  // scores are expected to reach. It is held between two bounds, or a few wrong
  // labels among the kept lessons would put it out of reach.
  double lost_share = 0.001;
  double min_lead = 0;
  double max_lead = std::numeric_limits<double>::infinity();

  // Kept documents of an unknown kind can have a large lead too, but they do
  // not resemble the flagged lessons. So the lead, discounted for a lack of
  // resemblance, must beat this share of those lessons' own. 0 for no such bar.
  double missed_share = 0;
  // Lessons that are all alike have large leads, which a new kind of spam must
  // not need.
  double max_discounted_lead = 0;
  double full_resemblance = 1;  // From here on, nothing is discounted.
  // A sender can pad the body, so headers alone are enough if their lead beats
  // this share of the flagged lessons', and the minimum.
  double header_share = 1;
  double min_header_lead = 0;
  // Until the kept label has this many lessons, much of its mail is of an
  // unknown kind. `max_lead` then rises by `caution` / its lessons, less what
  // that comes to at the full number.
  double ample_kept_lessons = 1;
  double caution = 0;
};

// The settings of the corrected kind. model/formula.h shows where they go.
struct Tuning {
  float bayes_share;
  float max_spread;
  bool rarity_scales_gain;
  float repeat_weight;  // A feature that occurs n times counts 1 + this * ln n.
  std::array<double, kSections> section_shares;
  double size_factor, size_offset;
  // A large model drops a feature if the spread of its weights, times the root
  // of the number of lessons that have it, is below this.
  float min_strength;

  double margin;  // The lead that a replay wants for each section.
  // The best of many rivals comes closer, so the margin grows by this much for
  // each doubling of the labels.
  double margin_growth;
  double live_margin;  // That for a lesson between replays.
  // In a replay, one lesson corrects no more loss than `max_loss`, and moves no
  // weight further than `max_step`, so that a wrong label does bounded harm.
  double max_loss, max_step;
  // Both bounds shrink to nothing over this last share of a replay, so that the
  // final lessons do not outweigh the others.
  double cooling_share;
  // The held-out leads of this first share of a replay are not calibrated on.
  double early_share;

  FlagPolicy flag;
};

struct Recipe {
  std::string_view name;
  Vectorizer::Lengths lengths;
  Tuning text, mail;
};

// Null if this version of Tamis has no recipe of that name.
const Recipe* FindRecipe(std::string_view name);

// REQUIRES for all three: the options' recipe exists.
const Recipe& RecipeOf(const ModelOptions& options);
const Tuning& TuningOf(const ModelOptions& options);
FlagPolicy FlagPolicyOf(const ModelOptions& options);

}  // namespace tamis

#endif  // TAMIS_MODEL_RECIPE_H_
