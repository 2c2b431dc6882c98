#include "classifier/merge.h"

#include <fmt/ranges.h>

#include <optional>
#include <string>
#include <vector>

#include "classifier/lesson_maker.h"
#include "tamis/settings.h"
#include "util/status.h"

namespace tamis {
namespace {

// The labels of a lesson of `source` as `target` maps them, unless that leaves
// it out.
std::optional<std::string> MappedLabels(const ModelOptions& source,
                                        const ModelOptions& target,
                                        std::string_view labels) {
  std::vector<std::string> names = SplitLabels(labels);
  for (std::string& name : names) {
    // What the source maps alike has been mapped already. Doing so twice would
    // undo a swap of two labels.
    const std::string_view mapped = MappedLabel(target, name);
    if (mapped != MappedLabel(source, name)) name = std::string(mapped);
  }
  if (std::erase(names, "") > 0 && names.empty()) return std::nullopt;
  return fmt::to_string(fmt::join(names, {&kLabelSeparator, 1}));
}

// The lessons of one source, as the target reads their labels.
struct MappedSource {
  std::vector<Record> kept;
  std::vector<const Ledger::Entry*> left_out;
};

absl::StatusOr<MappedSource> MapSource(const State& source,
                                       const ModelOptions& target,
                                       Spool* spool) {
  MappedSource mapped;
  for (const Ledger::Entry& entry : source.ledger().entries()) {
    if (entry.gone()) continue;
    Lesson lesson = Lesson::From(entry.record);
    const auto labels = MappedLabels(source.options(), target, lesson.labels);
    if (!labels) {
      mapped.left_out.push_back(&entry);
    } else if (*labels == lesson.labels) {
      mapped.kept.push_back(entry.record);
    } else {
      lesson.labels = *labels;
      TAMIS_ASSIGN_OR_RETURN(mapped.kept.emplace_back(), lesson.AddTo(spool));
    }
  }
  return mapped;
}

absl::Status PlanSource(const MappedSource& source, Planner* planner,
                        Report* report) {
  for (const Record& record : source.kept) {
    TAMIS_ASSIGN_OR_RETURN(const Planner::Decision decision,
                           planner->Copy(record));
    if (Lesson::From(record).reach != Reach::kUserAndEveryone)
      decision.AddTo(report);
  }
  // Last, so that no other version counts in place of one that is left out.
  for (const Ledger::Entry* entry : source.left_out) {
    const Lesson lesson = Lesson::From(entry->record);
    Planner::Decision decision = {Outcome::kSkipped, lesson.labels};
    if (entry->current()) {
      TAMIS_ASSIGN_OR_RETURN(decision, planner->CopyLeftOut(lesson));
    }
    if (entry->listed()) decision.AddTo(report);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Report> PlanMerge(
    std::span<const std::unique_ptr<Replica>> sources,
    const ModelOptions& target, Spool* spool, Planner* planner) {
  std::vector<MappedSource> mapped;
  for (const auto& source : sources) {
    TAMIS_ASSIGN_OR_RETURN(mapped.emplace_back(),
                           MapSource(*source->state, target, spool));
    for (const Record& record : mapped.back().kept) {
      TAMIS_RETURN_IF_ERROR(planner->UseLabels(Lesson::From(record).labels));
    }
  }
  Report report;
  for (const MappedSource& source : mapped) {
    TAMIS_RETURN_IF_ERROR(PlanSource(source, planner, &report));
  }
  return report;
}

}  // namespace tamis
