#include "model/recipe.h"

namespace tamis {
namespace {

// docs/models.md says how these were chosen.
constexpr Recipe kStandard1 = {.name = "standard-1",
                               .lengths = {.short_text = 64,
                                           .whole_body = 700,
                                           .opening = 300,
                                           .closing = 150,
                                           .sampled = 150},
                               .text = {.bayes_share = 0.5,
                                        .max_spread = 8,
                                        .rarity_scales_gain = true,
                                        .repeat_weight = 0.5,
                                        .section_shares = {1, 1},
                                        .size_factor = 1,
                                        .size_offset = 0,
                                        .min_strength = 0.85F,
                                        .margin = 4,
                                        .margin_growth = 0.25,
                                        .live_margin = 4,
                                        .max_loss = 12,
                                        .max_step = 2,
                                        .cooling_share = 0.6,
                                        .early_share = 0.6,
                                        .flag = {.max_lead = 4}},
                               .mail = {.bayes_share = 0.45F,
                                        .max_spread = 8,
                                        .rarity_scales_gain = false,
                                        .repeat_weight = 0,
                                        .section_shares = {1, 0.5},
                                        .size_factor = 2,
                                        .size_offset = 5,
                                        .min_strength = 0,
                                        .margin = 1.7,
                                        .margin_growth = 0,
                                        .live_margin = 4.5,
                                        .max_loss = 3,
                                        .max_step = 1000,
                                        .cooling_share = 0.3,
                                        .early_share = 0,
                                        .flag = {.min_lead = 1.1,
                                                 .max_lead = 1.6,
                                                 .missed_share = 0.06,
                                                 .max_discounted_lead = 4,
                                                 .full_resemblance = 0.65,
                                                 .header_share = 0.3,
                                                 .min_header_lead = 1.8,
                                                 .ample_kept_lessons = 600,
                                                 .caution = 600}}};

}  // namespace

const Recipe* FindRecipe(std::string_view name) {
  return name == kStandard1.name ? &kStandard1 : nullptr;
}

const Recipe& RecipeOf(const ModelOptions& options) {
  return *FindRecipe(options.recipe);
}

const Tuning& TuningOf(const ModelOptions& options) {
  const Recipe& recipe = RecipeOf(options);
  return options.profile == Profile::kMail ? recipe.mail : recipe.text;
}

FlagPolicy FlagPolicyOf(const ModelOptions& options) {
  // The bounds are leads of the corrected kind, and mean nothing for others.
  return options.kind == Kind::kCorrected ? TuningOf(options).flag
                                          : FlagPolicy();
}

}  // namespace tamis
