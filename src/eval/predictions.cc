#include "eval/predictions.h"

#include <fmt/format.h>

namespace tamis {

std::string FormatPredictions(const Corpus& corpus,
                              std::span<const Prediction> predictions,
                              ResultTable::Style style) {
  ResultTable table(style, /*raw_cells=*/false);
  Item line;
  line.columns = {{std::string(kTrueLabelColumn)}, {"true_probability"}};
  line.is_json = {false, true};
  std::string text;
  table.AppendHeader(line, &text);
  Result result;
  result.labels = std::make_shared<std::vector<std::string>>(corpus.labels);
  for (const Prediction& one : predictions) {
    line.id = corpus.items[one.item].Name();
    line.columns[0].value = corpus.labels[one.truth];
    line.columns[1].value = fmt::format("{:.6g}", one.probabilities[one.truth]);
    result.label = one.given ? corpus.labels[*one.given] : "";
    result.certainty = one.certainty;
    result.probability = one.probability;
    result.probabilities = one.probabilities;
    table.AppendRow(line, absl::OkStatus(), result, &text);
  }
  return text;
}

}  // namespace tamis
