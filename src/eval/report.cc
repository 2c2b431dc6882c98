// The HTML report. All text from the corpus goes through Escape().

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "eval/chart.h"
#include "eval/summary.h"
#include "mail/message_parser.h"
#include "tamis/settings.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr std::string_view kStyle =
#include "eval/report.css.inc"
    ;

constexpr size_t kMaxDrawnMatrixLabels = 100;
constexpr size_t kMaxFiguredLabels = 30;  // A larger matrix has colours alone.
constexpr size_t kMaxShownColumns = 60;
constexpr size_t kWorstMistakes = 25;
constexpr size_t kExcerptBytes = 400;
constexpr size_t kHistogramBins = 32;

std::string Card(std::string_view title, std::string_view note,
                 std::string_view body) {
  return fmt::format(R"(<div class="card"><h3>{}</h3><p>{}</p>{}</div>)",
                     Escape(title), Escape(note), body);
}

std::string Table(const TextRows& rows, std::string_view style) {
  std::string html =
      fmt::format(R"(<div class="scroll"><table class="{}">)", style);
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) {
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td",
                          Escape(cell));
    }
    html += "</tr>";
  }
  return html + "</table></div>";
}

std::string Legend(const std::vector<std::string>& names) {
  std::string html = R"(<p class="legend">)";
  for (size_t i = 0; i < names.size(); ++i) {
    html += fmt::format(R"(<span style="{}">{}</span>)", Colour(i),
                        Escape(names[i]));
  }
  return html + "</p>";
}

std::string Bar(double share, const Metrics& metrics, size_t label) {
  return fmt::format(R"(<i style="{};width:{:.2f}%" title="{}"></i>)",
                     Colour(label), 99 * share, Escape(metrics.labels[label]));
}

// The `count` labels with the lowest F1, in their own order.
std::vector<size_t> WeakestLabels(const Metrics& metrics, size_t count) {
  std::vector<size_t> labels(metrics.labels.size());
  std::iota(labels.begin(), labels.end(), 0);
  std::ranges::stable_sort(labels, {}, [&](size_t c) {
    return std::fmin(metrics.by_label[c].f1, 2);
  });
  labels.resize(std::min(labels.size(), count));
  std::ranges::sort(labels);
  return labels;
}

std::string MatrixCell(const Metrics& metrics, size_t truth, size_t given,
                       std::string_view given_name, bool figured) {
  const uint64_t count = metrics.confusion[truth][given];
  if (count == 0) return figured ? "<td>&middot;</td>" : "<td></td>";
  const double share = static_cast<double>(count) /
                       static_cast<double>(metrics.by_label[truth].support);
  return fmt::format(
      R"x(<td style="background:rgba(var(--{}),{:.2f})" title="{} {} given {}">{}</td>)x",
      truth == given ? "good" : "bad",
      (figured ? 0.08 : 0.3) + 0.5 * std::sqrt(share), count,
      Escape(metrics.labels[truth]), Escape(given_name),
      figured ? std::to_string(count) : "");
}

std::string ConfusionMatrix(const Evaluation& evaluation) {
  const Metrics& metrics = evaluation.metrics;
  const std::vector<size_t> labels =
      WeakestLabels(metrics, kMaxDrawnMatrixLabels);
  const std::vector<std::string> given = evaluation.GivenLabels();
  std::vector<size_t> columns = labels;
  if (given.size() > metrics.labels.size()) columns.push_back(given.size() - 1);
  const bool figured = labels.size() <= kMaxFiguredLabels;
  std::string html = fmt::format(R"(<table class="matrix{}{}"><tr><th></th>)",
                                 labels.size() > kChartColours ? " wide" : "",
                                 figured ? "" : " dense");
  for (const size_t g : columns) {
    html += fmt::format("<th>{}</th>", Escape(given[g]));
  }
  for (const size_t c : labels) {
    html += fmt::format("</tr><tr><th>{}</th>", Escape(metrics.labels[c]));
    for (const size_t g : columns) {
      html += MatrixCell(metrics, c, g, given[g], figured);
    }
  }
  std::string note = "Rows are true labels, and columns the labels given.";
  if (metrics.multi_label) {
    note +=
        " A label that was missed counts under each that was wrongly given.";
  }
  if (!figured) note += " Point at a cell for its count.";
  if (labels.size() < metrics.labels.size())
    note += " Only the weakest labels are shown.";
  return Card("Confusion matrix", note, html + "</tr></table>");
}

std::string Labels(const Evaluation& evaluation) {
  std::string html =
      R"(<h2>Labels</h2><div class="beside">)" + ConfusionMatrix(evaluation);
  if (evaluation.metrics.labels.size() > kChartColours) {
    html += Card("Most often confused", "",
                 Table(evaluation.Confusions(), "pairs"));
  }
  return html +
         Card("By label",
              "Each against the rest. NPV is the negative predictive value.",
              Table(evaluation.LabelFigures(), "figures")) +
         "</div>";
}

std::string Curves(const Metrics& metrics) {
  const std::vector<size_t> labels = WeakestLabels(metrics, kChartColours);
  // The curves of a good model would only trace the frame.
  const bool zoom = std::ranges::all_of(
      labels, [&](size_t c) { return metrics.by_label[c].roc_area > 0.98; });
  const double reach = zoom ? 0.2 : 1;
  Chart roc({"false positive rate", 0, reach},
            {"true positive rate", 1 - reach, 1});
  const bool precise = zoom && metrics.macro_f1 > 0.95;
  Chart precision({"recall", precise ? 1 - reach : 0, 1},
                  {"precision", precise ? 1 - reach : 0, 1});
  roc.AddDiagonal();
  std::vector<std::string> names;
  for (const size_t c : labels) {
    roc.AddLine(metrics.by_label[c].roc, names.size());
    precision.AddLine(metrics.by_label[c].precision_recall, names.size());
    names.push_back(metrics.labels[c]);
  }
  const auto note = [&](bool corner) {
    return fmt::format(
        "{}{}.",
        names.size() < metrics.labels.size() ? "The weakest labels"
                                             : "Each label",
        corner ? ", in the best corner only" : " against the rest");
  };
  return Card("ROC curves", note(zoom), roc.Svg("ROC curves") + Legend(names)) +
         Card("Precision and recall", note(precise),
              precision.Svg("Precision-recall curves") + Legend(names));
}

std::string Reliability(const Metrics& metrics) {
  Chart chart({"probability given"}, {"share that was right"});
  chart.AddDiagonal();
  for (const Metrics::Bin& bin : metrics.reliability) {
    if (bin.probability == 0) continue;
    const double share = std::min(Ratio(bin.documents, metrics.documents), 1.0);
    chart.AddDot(bin.probability, bin.accuracy, 1.5 + 8 * std::cbrt(share),
                 fmt::format("{} documents, {:.1f}% right", bin.documents,
                             100 * bin.accuracy));
  }
  return Card("Reliability diagram",
              "Honest probabilities lie on the dashed line.",
              chart.Svg("Reliability diagram") +
                  "<p>A larger dot is more documents.</p>");
}

std::string Learning(const Metrics& metrics, const LearningCurve& curve) {
  if (curve.empty()) return "";
  const double worst =
      std::ranges::min(curve, {}, &Points::value_type::second).second;
  Chart chart({"lessons", 0, RoundUp(curve.back().first)},
              {metrics.multi_label ? "micro F1" : "accuracy",
               std::max(0.0, 1 - RoundUp(std::max(1 - worst, 0.075))), 1});
  chart.AddLine(curve, 0);
  for (const auto& [lessons, accuracy] : curve) {
    chart.AddDot(lessons, accuracy, 3.5,
                 fmt::format("{:.4f} with {} lessons", accuracy, lessons));
  }
  return Card("Learning curve",
              "While it still climbs, more lessons will help.",
              chart.Svg("Learning curve"));
}

// With two labels, the log odds of the second for each true label. With more,
// the log odds of the given label for right and wrong verdicts.
std::string Histograms(const Metrics& metrics,
                       std::span<const Prediction> predictions) {
  const bool pair = !metrics.multi_label && metrics.labels.size() == 2;
  const auto score = [pair](const Prediction& one) {
    return pair ? LogOddsOf(one, 1) : one.log_odds;
  };
  double reach = 1;
  for (const Prediction& one : predictions)
    reach = std::max(reach, std::abs(score(one)));
  reach = RoundUp(std::min(reach, 20.0));
  // The odds of the given label are seldom far below even.
  if (!pair) reach = 3 * std::ceil(reach / 3);
  const double low = pair ? -reach : -reach / 3;
  const double width = (reach - low) / kHistogramBins;
  std::array<Points, 2> bars;
  for (size_t bin = 0; bin < kHistogramBins; ++bin) {
    for (Points& group : bars)
      group.emplace_back(low + width * static_cast<double>(bin), 0);
  }
  double tallest = 1;
  for (const Prediction& one : predictions) {
    const auto bin = static_cast<size_t>(
        std::clamp((score(one) - low) / width, 0.0, kHistogramBins - 1.0));
    const size_t group =
        pair ? one.truths[0]
             : static_cast<size_t>(!one.best || !one.Has(*one.best));
    tallest = std::max(tallest, ++bars[group][bin].second);
  }
  Chart chart({"log odds of " + (pair ? metrics.labels[1] : "the given label"),
               low, reach},
              {"documents", 0, RoundUp(std::max(tallest, 4.0))});
  for (size_t group = 0; group < bars.size(); ++group)
    chart.AddBars(bars[group], width, group);
  return Card("Score histograms", "The less they overlap, the better.",
              chart.Svg("Score histograms") +
                  Legend(pair ? metrics.labels
                              : std::vector<std::string>{"right", "wrong"}));
}

std::string Distributions(const Evaluation& evaluation) {
  std::span<const Survey::Column> columns = evaluation.survey.columns;
  if (columns.empty()) return "";
  std::string html = "<h2>Column distributions</h2>" +
                     Legend(evaluation.metrics.labels) +
                     R"(<div class="cards">)";
  for (const Survey::Column& column :
       columns.first(std::min(columns.size(), kMaxShownColumns))) {
    double longest = 1;
    for (const auto& band : column.counts) {
      longest =
          std::max(longest, std::accumulate(band.begin(), band.end(), 0.0));
    }
    std::string rows = R"(<table class="bars">)";
    for (size_t band = 0; band < column.bands.size(); ++band) {
      rows += fmt::format("<tr><th>{}</th><td>",
                          Escape(Utf8Prefix(column.bands[band], 60)));
      for (size_t c = 0; c < column.counts[band].size(); ++c) {
        const auto count = static_cast<double>(column.counts[band][c]);
        if (count > 0) rows += Bar(count / longest, evaluation.metrics, c);
      }
      rows += "</td></tr>";
    }
    html += Card(column.name,
                 fmt::format("{}, {} missing; explains {:.0f}% of the label",
                             column.numeric ? "Numeric" : "Categorical",
                             column.missing, 100 * column.information),
                 rows + "</table>");
  }
  return html + "</div>";
}

std::string TopFeatures(const Evaluation& evaluation) {
  const auto& all = evaluation.survey.top_features;
  if (all.empty()) return "";
  std::string html =
      R"(<h2>Top features</h2><p>What most sets each label apart.</p>)"
      R"(<div class="cards scroll">)";
  for (size_t c = 0; c < all.size(); ++c) {
    if (all[c].empty()) continue;
    std::string rows = R"(<table class="bars">)";
    for (const auto& [name, strength] : all[c]) {
      rows += fmt::format(
          "<tr><th>{}</th><td>{}</td></tr>", Escape(Utf8Prefix(name, 80)),
          Bar(strength / all[c][0].strength, evaluation.metrics, c));
    }
    html += Card(evaluation.metrics.labels[c], "", rows + "</table>");
  }
  return html + "</div>";
}

std::string Excerpt(const Item& item) {
  std::string text = item.content;
  if (item.type == Document::Type::kMail) {
    Fields fields;
    MessageParser().Parse(item.content, &fields);
    text = fields.subject + ": " + fields.body;
  }
  for (const Cell& cell : item.cells)
    text += fmt::format("{} = {}; ", cell.column, cell.value);
  absl::RemoveExtraAsciiWhitespace(&text);
  return OneLine(text, kExcerptBytes) +
         (text.size() > kExcerptBytes ? "..." : "");
}

std::string WorstMistakes(const Corpus& corpus,
                          std::span<const Prediction> predictions) {
  const std::vector<const Prediction*> wrong =
      Suspects(predictions, kWorstMistakes);
  const auto names = [&corpus](const LabelSet& labels) {
    return labels.empty()
               ? std::string(kNoLabelName)
               : fmt::to_string(fmt::join(corpus.Names(labels), ", "));
  };
  TextRows rows = {{"id", "true", "given", "P(true)", "document"}};
  for (const Prediction* one : wrong) {
    const Item& item = corpus.items[one->item];
    rows.push_back({item.Name(), names(one->truths), names(one->givens),
                    fmt::format("{:.2g}", one->TrueProbability()),
                    Excerpt(item)});
  }
  if (wrong.empty()) return "<h2>Worst mistakes</h2><p>There were none.</p>";
  return "<h2>Worst mistakes</h2><p>These are the likeliest wrong labels: the "
         "model finds the true one the least probable.</p>"
         R"(<div class="card">)" +
         Table(rows, "prose") + "</div>";
}

}  // namespace

std::string FormatHtml(const Evaluation& evaluation, const Corpus& corpus,
                       std::span<const Prediction> predictions,
                       const LearningCurve& curve) {
  const Metrics& metrics = evaluation.metrics;
  std::string html = fmt::format(
      R"(<!DOCTYPE html><html lang="en"><head><meta charset="utf-8">)"
      R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">)"
      "<title>Tamis evaluation</title><style>{}</style></head><body>"
      "<h1>Tamis evaluation</h1><p>{}: {} documents tested by {}, with the {} "
      "kind.</p>",
      kStyle, Escape(evaluation.source), metrics.documents,
      Escape(evaluation.method), Name(evaluation.options.kind));
  for (const std::string& warning : evaluation.Warnings()) {
    html +=
        fmt::format(R"(<p class="warning">Warning: {}.</p>)", Escape(warning));
  }
  TextRows figures = evaluation.Figures();
  std::ranges::move(evaluation.DataFigures(), std::back_inserter(figures));
  html += "<dl>";
  for (const auto& figure : figures) {
    html += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", Escape(figure[0]),
                        Escape(figure[1]));
  }
  return html + "</dl>" + Labels(evaluation) +
         R"(<h2>Curves</h2><div class="cards">)" + Curves(metrics) +
         Reliability(metrics) + Learning(metrics, curve) +
         Histograms(metrics, predictions) + "</div>" + TopFeatures(evaluation) +
         Distributions(evaluation) + WorstMistakes(corpus, predictions) +
         "</body></html>\n";
}

}  // namespace tamis
