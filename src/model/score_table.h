#ifndef TAMIS_MODEL_SCORE_TABLE_H_
#define TAMIS_MODEL_SCORE_TABLE_H_

#include <cstddef>
#include <span>
#include <vector>

namespace tamis {

// A score for each label of each of some documents.
class ScoreTable {
 public:
  ScoreTable() = default;
  ScoreTable(size_t documents, size_t labels)
      : documents_(documents), labels_(labels), values_(documents * labels) {}

  size_t size() const { return documents_; }
  size_t labels() const { return labels_; }

  std::span<double> operator[](size_t document) {
    return std::span(values_).subspan(document * labels_, labels_);
  }
  std::span<const double> operator[](size_t document) const {
    return std::span(values_).subspan(document * labels_, labels_);
  }

 private:
  size_t documents_ = 0, labels_ = 0;
  std::vector<double> values_;
};

}  // namespace tamis

#endif  // TAMIS_MODEL_SCORE_TABLE_H_
