#include "classifier/labels.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/label_book.h"
#include "text/label_key.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {

absl::Status CheckName(std::string_view what, std::string_view name) {
  if (name.size() > kMaxNameBytes) {
    return BadData("the {} '{}...' is longer than {} bytes", what,
                   Printable(name, 30), kMaxNameBytes);
  }
  if (!IsUtf8(name) || std::ranges::any_of(name, absl::ascii_iscntrl)) {
    return BadData("the {} '{}' is not one line of text", what,
                   Printable(name, 30));
  }
  return absl::OkStatus();
}

LabelSpellings::LabelSpellings(const ModelOptions& options)
    : options_(options) {
  for (const char* label : {"ham", "spam"}) by_key_[label] = {label, 0, true};
  for (const std::string& label : options.labels) Fix(label);
}

void LabelSpellings::Fix(std::string_view label) {
  Best& best = by_key_[LabelKey(label)];
  if (!best.fixed) best.spelling = Trim(label);
  best.fixed = true;
  if (!std::exchange(best.counted, true)) ++size_;
}

absl::Status LabelSpellings::Use(std::string_view label) {
  label = Trim(label);
  auto variant = variants_.find(ToAbsl(label));
  if (variant == variants_.end()) {
    TAMIS_RETURN_IF_ERROR(CheckName("label", label));
    const std::string key = LabelKey(label);
    if (key.empty()) return BadData("the label is empty");
    const auto known = by_key_.find(key);
    if (known == by_key_.end() || !known->second.counted) {
      if (!options_.labels.empty()) {
        return BadData("the label '{}' is not one of the model's: {}", label,
                       fmt::join(options_.labels, ", "));
      }
      if (size_ >= kMaxLabels) {
        return WithRemedy("label-column",
                          BadUsage("there are more than {} labels, which "
                                   "usually means the wrong column",
                                   kMaxLabels));
      }
      by_key_[key].counted = true;
      ++size_;
    }
    variant = variants_.emplace(label, Variant{&by_key_[key]}).first;
  }
  Best& best = *variant->second.best;
  if (++variant->second.uses > best.uses) {
    best.uses = variant->second.uses;
    if (!best.fixed && best.spelling != label) best.spelling = TidyLabel(label);
  }
  return absl::OkStatus();
}

absl::Status LabelSpellings::UseAll(std::string_view labels) {
  absl::Status status;
  ForEachLabel(labels, [&](std::string_view label) {
    if (status.ok() && !label.empty()) status = Use(label);
  });
  return status;
}

std::string_view LabelSpellings::Spelling(std::string_view label) const {
  label = Trim(label);
  const auto variant = variants_.find(ToAbsl(label));
  if (variant != variants_.end()) return variant->second.best->spelling;
  const auto best = by_key_.find(LabelKey(label));
  return best == by_key_.end() ? label : best->second.spelling;
}

}  // namespace tamis
