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

// A lesson's labels as the options map them, unless that leaves it out.
std::optional<std::string> MappedLabels(const ModelOptions& options,
                                        std::string_view labels) {
  std::vector<std::string> names = SplitLabels(labels);
  for (std::string& name : names) {
    name = std::string(MappedLabel(options, name));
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
  // Mapping twice would undo a swap of two labels.
  const bool as_they_are = target.label_map.empty() ||
                           target.label_map == source.options().label_map;
  MappedSource mapped;
  for (const Ledger::Entry& entry : source.ledger().entries()) {
    if (entry.gone()) continue;
    if (as_they_are) {
      mapped.kept.push_back(entry.record);
      continue;
    }
    Lesson lesson = Lesson::From(entry.record);
    if (const auto labels = MappedLabels(target, lesson.labels)) {
      lesson.labels = *labels;
      TAMIS_ASSIGN_OR_RETURN(mapped.kept.emplace_back(), lesson.AddTo(spool));
    } else {
      mapped.left_out.push_back(&entry);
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
      TAMIS_ASSIGN_OR_RETURN(decision, planner->LeaveOut(lesson));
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
