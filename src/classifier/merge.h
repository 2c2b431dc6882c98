#ifndef TAMIS_CLASSIFIER_MERGE_H_
#define TAMIS_CLASSIFIER_MERGE_H_

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "classifier/planner.h"
#include "store/directory.h"

namespace tamis {

// Plans to add the lessons of `sources` to a model with the options `target`,
// whose map of labels applies to them. Where several sources have a document,
// the last one decides. The sources must outlive the planned records.
absl::StatusOr<Report> PlanMerge(
    std::span<const std::unique_ptr<Replica>> sources,
    const ModelOptions& target, Spool* spool, Planner* planner);

}  // namespace tamis

#endif  // TAMIS_CLASSIFIER_MERGE_H_
