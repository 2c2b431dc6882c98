// A recipe is a named version of the features and the tuning: every number that
// affects a score. A model stores its recipe's name, and equal lessons under
// one recipe give equal bits. So a recipe never changes once it is released;
// better settings get a new name.

#ifndef TAMIS_MODEL_RECIPE_H_
#define TAMIS_MODEL_RECIPE_H_

#include <array>
#include <limits>
#include <string_view>

#include "tamis/options.h"
#include "text/vectorizer.h"

namespace tamis {

// When a model of ham and spam flags a message.
struct FlagPolicy {
  // Whether the probability of spam takes in all of these rules, so that it
  // alone decides. Otherwise each is a test of its own.
  bool by_probability = false;

  // Spam needs a lead that this share of ham's held-out scores are expected to
  // reach. It is held between two bounds, or a few wrong labels among the ham
  // would put it out of reach.
  double lost_share = 0.001;
  double min_lead = 0;
  double max_lead = std::numeric_limits<double>::infinity();
  // Spam also needs the lead from which nine verdicts in ten are right. With
  // few spam lessons, it is missed spam that makes that lead large, which is no
  // danger to ham. So it can be held to the lead that ham is expected to reach.
  bool only_ham_raises_lead = false;

  // Ham of an unknown kind can have a large lead too, but it does not resemble
  // the spam lessons. So the lead, discounted for a lack of resemblance, must
  // beat this share of those lessons' own. 0 for no such test.
  double missed_share = 0;
  // Lessons that are all alike have large leads, which a new kind of spam must
  // not need.
  double max_discounted_lead = 0;
  double full_resemblance = 1;  // From here on, nothing is discounted.
  // A feature that no spam lesson has adds nothing to the resemblance. If other
  // lessons have it, it also takes away this many times its share.
  double ham_feature_cost = 0;
  // A section's resemblance counts by its number of features, up to this many.
  double telling_size = 1;
  // A sender can pad the body, so headers alone are enough if their lead beats
  // this share of the spam lessons', and the minimum.
  double header_share = 1;
  double min_header_lead = 0;
  // But not if the body's own lead is this or less.
  double vetoing_body_lead = -std::numeric_limits<double>::infinity();
  // Until there are this many ham lessons, much ham is of an unknown kind.
  // `max_lead` then rises by `caution` / their number, less what that comes to
  // at the full number.
  double ample_ham = 1;
  double caution = 0;
};

// How a text model draws on a starter and on unlabelled texts; see assistant.h.
struct Assistance {
  // The share of the texts that is counted after each round of guessing.
  std::array<double, 4> rounds{};
  // The labels' shares among the guesses are those of the lessons, as if each
  // label had this many more.
  double share_doubt = 0;
  // Short and long texts get shares of their own, as if each kind had this many
  // more lessons in the overall shares.
  double length_doubt = 0;
  // In the place of Tuning::margin. The steps of a few lessons would otherwise
  // undo much of what the counts of many guesses have found.
  double margin = 0;
  size_t folds = 0;  // In which lessons are held out of the guessing.
  // Guesses are harmful if they get more lessons wrong than right, of those
  // that they change, by this many standard deviations.
  double harm = 0;
  size_t min_tested = 0;  // Fewer held-out lessons than this tell nothing.

  // The factors of a Blend, until lessons show better ones. Guesses carry what
  // the starter knows of the texts, so beside them it counts for less.
  double starter_share = 0;
  double guessed_share = 0, guessed_starter_share = 0;
  // How strongly the factors and the offsets of a Blend resist the lessons.
  double share_pull = 0, offset_pull = 0;
  // For lessons that are no fair sample, as in model/blend.h: the factor of
  // their scores, and how much of those scores' mean is taken off.
  double chosen_share = 0, chosen_centring = 0;
};

// The settings of the corrected kind. model/formula.h shows where they go.
struct Tuning {
  double alpha;  // Unless the options give another.
  float bayes_share;
  float min_gain, max_spread;
  bool rarity_scales_gain;
  float repeat_weight;  // A feature that occurs n times counts 1 + this * ln n.
  std::array<double, kSections> section_shares;
  double size_factor, size_offset;
  // A document is scaled as if it had at least this share of the average
  // lesson's features, or a few words would seem as telling as a whole review.
  double min_size_share;
  // A model of at least `pruned_from` features drops one if the spread of its
  // weights, times the root of its number of lessons, is below `min_strength`.
  uint64_t pruned_from;
  float min_strength;
  // A label's score has this much of the logarithm of its lessons' weight.
  double prior_share = 0;
  // How much of LabelRecord::emphasis is added to a label's log odds. The prior
  // and the corrections bring the rest.
  double emphasis_share = 0;

  double margin;  // The lead that a replay wants for each section.
  // The best of many rivals comes closer, so the margin grows by this much for
  // each doubling of the labels.
  double margin_growth;
  // The loss fades over about this much lead around the margin, rather than end
  // there. So lessons that are only just right take small steps too.
  double softness = 0;
  double live_margin;      // That for a lesson between replays.
  double personal_margin;  // That for one in a user's layer.
  // A live lesson without rare features could reach its margin only by tilting
  // every verdict. So its reach is taken to be at least this, which is about
  // that of one feature that no other lesson has.
  double min_live_reach;
  // In a replay, one lesson corrects no more loss than `max_loss`, and moves no
  // weight further than `max_step`, so that a wrong label does bounded harm.
  double max_loss, max_step;
  // Both bounds shrink to nothing over this last share of a replay, so that the
  // final lessons do not outweigh the others.
  double cooling_share;
  // A second pass gains little once the lessons have this many features in all.
  // A single one has steps that are longer by this factor.
  uint64_t two_passes_up_to;
  double single_pass_factor;
  // The held-out leads of this first share of a replay are not calibrated on.
  double early_share;
  // With few lessons, a model is far weaker halfway through its replay than at
  // the end. So below both of these numbers, its held-out leads come from
  // cross-validation.
  size_t few_lessons_per_label, few_lessons;

  // The step bounds of a document grow with the root of its weight, as a
  // multiple of the typical weight, up to this factor.
  double max_strength = 1;
  // A weight below one lesson, and below this share of the typical weight, is
  // too light to be counted in full.
  double light_share = 0;
  // A repeated document's probabilities come from its lessons' labels, and from
  // its score as if that were this many more lessons. 0 for the score alone.
  double copies_doubt = 0;

  FlagPolicy flag;
  Assistance assistance{};
};

struct Recipe {
  std::string_view name;
  // An earlier recipe only scores, and learns lessons between replays. It has
  // no Copies, no users' reports, no threshold but that for spam, and no rule
  // for a document with nothing familiar.
  bool earlier = false;
  Vectorizer::Lengths lengths;
  // For the corrected kind, a cell beside a text counts as this many features,
  // or it would be lost among the words.
  size_t cell_copies = 1;
  double textbook_alpha;
  // A table adds this share of a variance to that of each label: of the
  // column's own, or in an earlier recipe of the largest column's.
  double variance_smoothing;
  // The leader's log odds exceed those of a tie by at most this many times its
  // lead, so that labels which tie share alike.
  double max_stretch;
  Tuning text, mail;
  Tuning multi_label{};  // For text.
};

// Null if this version of Tamis has no recipe of that name.
const Recipe* FindRecipe(std::string_view name);

// REQUIRES for all three: the options' recipe exists.
const Recipe& RecipeOf(const ModelOptions& options);
const Tuning& TuningOf(const ModelOptions& options);
FlagPolicy FlagPolicyOf(const ModelOptions& options);

}  // namespace tamis

#endif  // TAMIS_MODEL_RECIPE_H_
