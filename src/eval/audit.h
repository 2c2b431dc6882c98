// What is wrong with an evaluation's data, or would mislead in its figures.

#ifndef TAMIS_EVAL_AUDIT_H_
#define TAMIS_EVAL_AUDIT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "eval/metrics.h"

namespace tamis {

struct Audit {
  // Of the whole corpus.
  uint64_t blank = 0;        // Left out, as they have nothing in them.
  uint64_t copies = 0;       // Documents that are the same as an earlier one.
  uint64_t conflicting = 0;  // Texts whose copies have different labels.

  uint64_t repeated = 0;  // Test documents that the model had learned too.
  // Without those. NaN if hardly any are left.
  double accuracy_on_new = 0;
  std::vector<double> recall_on_new;  // By label.

  uint64_t retired = 0;  // As in TrialResult.
  std::vector<std::string> warnings;
};

// Where the test documents come from.
enum class TestSet {
  kSameCorpus,
  kOtherCorpus,
  kOfStoredModel,
};

Audit AuditTrial(const Corpus& corpus, const Trial& trial, TestSet test_set,
                 const TrialResult& result, const Metrics& metrics);

std::string RetirementWarning(uint64_t retired);

}  // namespace tamis

#endif  // TAMIS_EVAL_AUDIT_H_
