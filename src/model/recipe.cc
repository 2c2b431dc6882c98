#include "model/recipe.h"

namespace tamis {
namespace {

// Files of weights that were made with this recipe keep it.
constexpr Recipe kStandard1 = {.name = "standard-1",
                               .earlier = true,
                               .lengths = {.short_text = 64,
                                           .negation = 8,
                                           .whole_body = 700,
                                           .opening = 300,
                                           .closing = 150,
                                           .sampled = 150,
                                           .phrase = 6,
                                           .spelled_opening = 16},
                               .textbook_alpha = 1,
                               .variance_smoothing = 1e-9,
                               .max_stretch = 4,
                               .text = {.alpha = 0.3,
                                        .bayes_share = 0.5,
                                        .min_gain = 0.3F,
                                        .max_spread = 8,
                                        .rarity_scales_gain = true,
                                        .repeat_weight = 0.5,
                                        .section_shares = {1, 1},
                                        .size_factor = 1,
                                        .size_offset = 0,
                                        .min_size_share = 0.3,
                                        .pruned_from = 200000,
                                        .min_strength = 0.85F,
                                        .margin = 4,
                                        .margin_growth = 0.25,
                                        .live_margin = 4,
                                        .personal_margin = 4,
                                        .min_live_reach = 2,
                                        .max_loss = 12,
                                        .max_step = 2,
                                        .cooling_share = 0.6,
                                        .two_passes_up_to = 8000000,
                                        .single_pass_factor = 2.5,
                                        .early_share = 0.6,
                                        .few_lessons_per_label = 20,
                                        .few_lessons = 2000,
                                        .flag = {.max_lead = 4}},
                               .mail = {.alpha = 0.1,
                                        .bayes_share = 0.45F,
                                        .min_gain = 0.3F,
                                        .max_spread = 8,
                                        .rarity_scales_gain = false,
                                        .repeat_weight = 0,
                                        .section_shares = {1, 0.5},
                                        .size_factor = 2,
                                        .size_offset = 5,
                                        .min_size_share = 0.3,
                                        .pruned_from = 200000,
                                        .min_strength = 0,
                                        .margin = 1.7,
                                        .margin_growth = 0,
                                        .live_margin = 4.5,
                                        .personal_margin = 4.5,
                                        .min_live_reach = 2,
                                        .max_loss = 3,
                                        .max_step = 1000,
                                        .cooling_share = 0.3,
                                        .two_passes_up_to = 8000000,
                                        .single_pass_factor = 2.5,
                                        .early_share = 0,
                                        .few_lessons_per_label = 0,
                                        .few_lessons = 0,
                                        .flag = {.min_lead = 1.1,
                                                 .max_lead = 1.6,
                                                 .missed_share = 0.06,
                                                 .max_discounted_lead = 4,
                                                 .full_resemblance = 0.65,
                                                 .header_share = 0.3,
                                                 .min_header_lead = 1.8,
                                                 .ample_ham = 600,
                                                 .caution = 600}}};

// docs/models.md says how the numbers were chosen.
constexpr Recipe kStandard2 = [] {
  Recipe recipe = kStandard1;
  recipe.name = "standard-2";
  recipe.earlier = false;
  recipe.cell_copies = 2;
  recipe.max_stretch = 16;
  recipe.lengths.reversal = 3;
  recipe.lengths.header = 8;
  recipe.lengths.list_headers = 6;

  Tuning& text = recipe.text;
  text.bayes_share = 0.65F;
  text.min_strength = 1.1F;
  text.prior_share = 0.15;
  text.emphasis_share = 0.6;
  text.margin = 5;
  text.personal_margin = 6;
  text.max_strength = 8;
  text.light_share = 0.125;
  text.assistance = {.rounds = {0.25, 0.5, 0.75, 0.9},
                     .share_doubt = 2,
                     .length_doubt = 20,
                     .margin = 3.5,
                     .folds = 5,
                     .harm = 1.5,
                     .min_tested = 10,
                     .starter_share = 0.5,
                     .guessed_share = 0.8,
                     .guessed_starter_share = 0.27,
                     .share_pull = 10,
                     .offset_pull = 2,
                     .chosen_share = 0.5,
                     .chosen_centring = 0.8};
  text.copies_doubt = 2;

  // Where several labels are right, their rivals come closer.
  Tuning& multi_label = recipe.multi_label = text;
  multi_label.emphasis_share = 0;
  multi_label.margin = 8;
  multi_label.max_loss = 6;
  multi_label.max_step = 3;

  Tuning& mail = recipe.mail;
  mail.bayes_share = 0.38F;
  mail.section_shares[kHeaders] = 0.45;
  mail.margin = 1.75;
  mail.softness = 0.35;
  mail.live_margin = 2.5;
  mail.light_share = 0.125;

  FlagPolicy& flag = mail.flag;
  flag.by_probability = true;
  flag.min_lead = 1;
  flag.max_lead = 1.45;
  flag.only_ham_raises_lead = true;
  flag.missed_share = 0.068;
  flag.max_discounted_lead = 5;
  flag.full_resemblance = 0.6;
  flag.ham_feature_cost = 2;
  flag.telling_size = 170;
  flag.header_share = 0.45;
  flag.vetoing_body_lead = -2;
  flag.ample_ham = 400;
  flag.caution = 400;
  return recipe;
}();

}  // namespace

const Recipe* FindRecipe(std::string_view name) {
  for (const Recipe* recipe : {&kStandard2, &kStandard1}) {
    if (recipe->name == name) return recipe;
  }
  return nullptr;
}

const Recipe& RecipeOf(const ModelOptions& options) {
  return *FindRecipe(options.recipe);
}

const Tuning& TuningOf(const ModelOptions& options) {
  const Recipe& recipe = RecipeOf(options);
  if (options.profile == Profile::kMail) return recipe.mail;
  return options.multi_label && !recipe.earlier ? recipe.multi_label
                                                : recipe.text;
}

FlagPolicy FlagPolicyOf(const ModelOptions& options) {
  const FlagPolicy& policy = TuningOf(options).flag;
  // The bounds are leads of the corrected kind, and mean nothing for others.
  return options.kind == Kind::kCorrected
             ? policy
             : FlagPolicy{.by_probability = policy.by_probability};
}

}  // namespace tamis
