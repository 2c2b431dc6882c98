#include "eval/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "output/json.h"
#include "tamis/settings.h"
#include "util/strings.h"

namespace tamis {
namespace {

// A wider matrix is printed as a list of its largest mistakes.
constexpr size_t kMaxPrintedMatrixLabels = 20;
constexpr size_t kListedConfusions = 15;

std::string Figure(double value) {
  return std::isnan(value) ? "n/a" : fmt::format("{:.4f}", value);
}

std::string FormatConfusion(const Evaluation& evaluation) {
  const Metrics& metrics = evaluation.metrics;
  const std::vector<std::string> given = evaluation.GivenLabels();
  if (metrics.labels.size() <= kMaxPrintedMatrixLabels) {
    TextRows rows = {{"true \\ given"}};
    rows[0].insert(rows[0].end(), given.begin(), given.end());
    for (size_t c = 0; c < metrics.labels.size(); ++c) {
      rows.push_back({metrics.labels[c]});
      for (size_t g = 0; g < given.size(); ++g) {
        rows.back().push_back(std::to_string(metrics.confusion[c][g]));
      }
    }
    return "Confusion matrix\n" + FormatTable(rows);
  }
  return "Confusion matrix: the largest mistakes (--json has all)\n" +
         FormatTable(evaluation.Confusions(), 2);
}

std::string FormatSurvey(const Evaluation& evaluation) {
  const Survey& survey = evaluation.survey;
  std::string text;
  if (!survey.columns.empty()) {
    TextRows rows = {{"column", "type", "missing", "information"}};
    for (const Survey::Column& column : survey.columns) {
      rows.push_back({column.name, column.numeric ? "numeric" : "categorical",
                      std::to_string(column.missing),
                      Figure(column.information)});
    }
    text += "\nColumns, most telling first\n" + FormatTable(rows, 2);
  }
  TextRows rows;
  for (size_t c = 0; c < survey.top_features.size(); ++c) {
    std::vector<std::string_view> names;
    for (const auto& feature : survey.top_features[c])
      names.push_back(feature.name);
    if (names.empty()) continue;
    rows.push_back(
        {evaluation.metrics.labels[c], fmt::to_string(fmt::join(names, ", "))});
  }
  return rows.empty()
             ? text
             : text + "\nMost telling features\n" + FormatTable(rows, 2);
}

void AddLabels(const Evaluation& evaluation, JsonWriter* json) {
  const Metrics& metrics = evaluation.metrics;
  json->Key("confusion").Open('{');
  for (size_t c = 0; c < metrics.labels.size(); ++c) {
    const std::vector<uint64_t>& row = metrics.confusion[c];
    json->Key(metrics.labels[c]).Open('{');
    for (size_t g = 0; g < metrics.labels.size(); ++g) {
      json->Member(metrics.labels[g], row[g]);
    }
    if (row.back() > 0) json->Member(kNoLabelName, row.back());
    json->Close('}');
  }
  json->Close('}').Key("labels").Open('{');
  for (size_t c = 0; c < metrics.labels.size(); ++c) {
    const LabelMetrics& label = metrics.by_label[c];
    json->Key(metrics.labels[c]).Open('{');
    json->Member("precision", label.precision).Member("recall", label.recall);
    json->Member("f1", label.f1).Member("support", label.support);
    json->Member("recall_on_new", evaluation.audit.recall_on_new[c]);
    json->Member("specificity", label.specificity);
    json->Member("negative_predictive_value", label.negative_predictive_value);
    json->Member("prevalence", label.prevalence);
    json->Member("balanced_accuracy", label.balanced_accuracy);
    json->Member("roc_area", label.roc_area).Close('}');
  }
  json->Close('}');
}

void AddSurvey(const Evaluation& evaluation, JsonWriter* json) {
  const Survey& survey = evaluation.survey;
  json->Key("top_features").Open('{');
  for (size_t c = 0; c < survey.top_features.size(); ++c) {
    json->Key(evaluation.metrics.labels[c]).Open('[');
    for (const auto& [name, strength] : survey.top_features[c]) {
      json->Open('{')
          .Member("feature", name)
          .Member("strength", strength)
          .Close('}');
    }
    json->Close(']');
  }
  json->Close('}');
  if (survey.columns.empty()) return;
  json->Key("columns").Open('[');
  for (const Survey::Column& column : survey.columns) {
    json->Open('{').Member("name", column.name);
    json->Member("type", column.numeric ? "numeric" : "categorical");
    json->Member("missing", column.missing);
    json->Member("information", column.information).Close('}');
  }
  json->Close(']');
}

}  // namespace

std::vector<std::string> Evaluation::Warnings() const {
  std::vector<std::string> all = audit.warnings;
  all.insert(all.end(), survey.warnings.begin(), survey.warnings.end());
  return all;
}

std::vector<std::string> Evaluation::GivenLabels() const {
  std::vector<std::string> given = metrics.labels;
  if (std::ranges::any_of(metrics.confusion,
                          [](const auto& row) { return row.back() > 0; })) {
    given.emplace_back(kNoLabelName);
  }
  return given;
}

TextRows Evaluation::Figures() const {
  TextRows rows = {
      {"accuracy", Figure(metrics.accuracy)},
      {"95% interval", Figure(metrics.accuracy_interval.first) + " to " +
                           Figure(metrics.accuracy_interval.second)},
      {"no-information rate", Figure(metrics.no_information_rate)},
      {"p-value against it", metrics.p_value < 1e-16
                                 ? "< 1e-16"
                                 : fmt::format("{:.3g}", metrics.p_value)},
      {"kappa", Figure(metrics.kappa)},
      {"macro F1", Figure(metrics.macro_f1)},
      {"ROC area", Figure(metrics.roc_area)}};
  if (metrics.multi_label) {
    rows = {{"micro F1", Figure(metrics.micro_f1)},
            {"macro F1", Figure(metrics.macro_f1)},
            {"precision at 1", Figure(metrics.precision_at_1)},
            {"all labels right", Figure(metrics.accuracy)},
            {"ROC area", Figure(metrics.roc_area)}};
  } else if (metrics.labels.size() == 2) {
    rows.push_back({"1-ROCA%", Figure(100 * (1 - metrics.roc_area))});
  }
  if (weighted_accuracy) {
    rows.push_back({"weighted accuracy", Figure(*weighted_accuracy)});
  }
  rows.insert(rows.end(),
              {{"log loss", Figure(metrics.log_loss)},
               {"calibration error", Figure(metrics.calibration_error)},
               {"unsure rate", Figure(metrics.unsure_rate)},
               {"sure and wrong", std::to_string(metrics.sure_and_wrong)}});
  if (metrics.ham_lost) {
    rows.push_back({"ham lost", std::to_string(*metrics.ham_lost)});
    rows.push_back({"spam caught", std::to_string(*metrics.spam_caught)});
  }
  return rows;
}

TextRows Evaluation::DataFigures() const {
  return {{"blank, left out", std::to_string(audit.blank)},
          {"copies", std::to_string(audit.copies)},
          {"conflicting labels", std::to_string(audit.conflicting)},
          {"tested and learned", std::to_string(audit.repeated)},
          {"right on new ones", Figure(audit.accuracy_on_new)}};
}

TextRows Evaluation::LabelFigures() const {
  TextRows rows = {{"label", "precision", "recall", "F1", "support",
                    "specificity", "NPV", "prevalence", "balanced accuracy"}};
  for (size_t c = 0; c < metrics.labels.size(); ++c) {
    const LabelMetrics& label = metrics.by_label[c];
    rows.push_back({metrics.labels[c], Figure(label.precision),
                    Figure(label.recall), Figure(label.f1),
                    std::to_string(label.support), Figure(label.specificity),
                    Figure(label.negative_predictive_value),
                    Figure(label.prevalence), Figure(label.balanced_accuracy)});
  }
  return rows;
}

TextRows Evaluation::Confusions() const {
  TextRows rows = {{"true", "given", "documents"}};
  for (const auto& [truth, given, documents] :
       LargestConfusions(metrics, kListedConfusions)) {
    rows.push_back({metrics.labels[truth], metrics.labels[given],
                    std::to_string(documents)});
  }
  return rows;
}

std::string FormatText(const Evaluation& evaluation) {
  std::string text = fmt::format(
      "{} documents tested by {}, with --kind "
      "{}\n\n{}\nOverall\n{}\nData\n{}\nBy "
      "label\n{}{}",
      evaluation.metrics.documents, evaluation.method,
      Name(evaluation.options.kind), FormatConfusion(evaluation),
      FormatTable(evaluation.Figures(), 2),
      FormatTable(evaluation.DataFigures(), 2),
      FormatTable(evaluation.LabelFigures()), FormatSurvey(evaluation));
  for (const std::string& warning : evaluation.Warnings()) {
    text += fmt::format("\nWarning: {}.\n", OneLine(warning, 1000));
  }
  return text;
}

std::string FormatJson(const Evaluation& evaluation) {
  const Metrics& metrics = evaluation.metrics;
  std::string text;
  JsonWriter json(&text);
  json.Open('{').Member("method", evaluation.method);
  json.Member("kind", Name(evaluation.options.kind));
  json.Member("documents", metrics.documents)
      .Member("accuracy", metrics.accuracy);
  json.Member("accuracy_interval",
              std::vector{metrics.accuracy_interval.first,
                          metrics.accuracy_interval.second});
  if (evaluation.weighted_accuracy) {
    json.Member("weighted_accuracy", evaluation.weighted_accuracy);
  }
  if (metrics.multi_label) {
    json.Member("micro_f1", metrics.micro_f1);
    json.Member("precision_at_1", metrics.precision_at_1);
  } else {
    json.Member("no_information_rate", metrics.no_information_rate);
    json.Member("p_value", metrics.p_value).Member("kappa", metrics.kappa);
  }
  json.Member("macro_f1", metrics.macro_f1)
      .Member("roc_area", metrics.roc_area);
  if (!metrics.multi_label && metrics.labels.size() == 2) {
    json.Member("one_minus_roca_percent", 100 * (1 - metrics.roc_area));
  }
  json.Member("log_loss", metrics.log_loss);
  json.Member("calibration_error", metrics.calibration_error);
  json.Member("unsure_rate", metrics.unsure_rate);
  json.Member("sure_and_wrong", metrics.sure_and_wrong);
  if (metrics.ham_lost) {
    json.Member("ham_lost", metrics.ham_lost)
        .Member("spam_caught", metrics.spam_caught);
  }
  const Audit& audit = evaluation.audit;
  json.Member("blank", audit.blank).Member("copies", audit.copies);
  json.Member("conflicting", audit.conflicting)
      .Member("repeated", audit.repeated);
  json.Member("accuracy_on_new", audit.accuracy_on_new)
      .Member("retired", audit.retired);
  AddLabels(evaluation, &json);
  AddSurvey(evaluation, &json);
  json.Member("warnings", evaluation.Warnings()).Close('}');
  return text + "\n";
}

}  // namespace tamis
