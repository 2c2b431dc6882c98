#include "eval/predictions.h"

#include <fmt/format.h>

#include <algorithm>

#include "input/label_cells.h"

namespace tamis {

std::string FormatPredictions(const Corpus& corpus,
                              std::span<const Prediction> predictions,
                              ResultTable::Style style,
                              const InputOptions& inputs) {
  ResultTable table(style, /*raw_cells=*/false, inputs);
  Item line;
  line.columns = {{std::string(kTrueLabelColumn)}, {"true_probability"}};
  line.is_json = {false, true};
  std::string text;
  table.AppendHeader(line, &text);
  Result result;
  result.multi_label = corpus.multi_label;
  result.labels = std::make_shared<std::vector<std::string>>(corpus.labels);
  for (const Prediction& one : predictions) {
    line.id = corpus.items[one.item].Name();
    line.columns[0].value =
        corpus.multi_label
            ? JoinLabels(corpus.Names(one.truths), inputs.label_separator)
            : corpus.labels[one.truths[0]];
    line.columns[1].value = fmt::format("{:.6g}", one.TrueProbability());
    result.label = one.best ? corpus.labels[*one.best] : "";
    result.given.assign(one.givens.begin(), one.givens.end());
    std::ranges::stable_sort(result.given, std::greater(), [&one](uint32_t c) {
      return one.probabilities[c];
    });
    result.certainty = one.certainty;
    result.probability = one.probability;
    result.probabilities = one.probabilities;
    table.AppendRow(line, absl::OkStatus(), result, &text);
  }
  return text;
}

}  // namespace tamis
