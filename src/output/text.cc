#include "output/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <numeric>

#include "classifier/flag_grounds.h"
#include "input/label_cells.h"
#include "output/json.h"
#include "tamis/settings.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxCellBytes = 4000;

// In a terminal's columns.
size_t Width(std::string_view text) {
  if (IsAscii(text)) return text.size();
  const auto wide = icu::UnicodeString::fromUTF8(text);
  size_t width = 0;
  for (int32_t i = 0; i < wide.length(); i = wide.moveIndex32(i, 1)) {
    const UChar32 c = wide.char32At(i);
    if (u_charType(c) == U_NON_SPACING_MARK) continue;
    const int32_t kind = u_getIntPropertyValue(c, UCHAR_EAST_ASIAN_WIDTH);
    width += kind == U_EA_WIDE || kind == U_EA_FULLWIDTH ? 2 : 1;
  }
  return width;
}

// A row of `title` and then each value.
template <typename Values>
std::vector<std::string> Row(std::string title, const Values& values) {
  std::vector<std::string> row = {std::move(title)};
  for (const auto& value : values) {
    if constexpr (std::is_floating_point_v<typename Values::value_type>) {
      row.push_back(fmt::format("{:.6g}", value));
    } else {
      row.push_back(fmt::to_string(value));
    }
  }
  return row;
}

// The row's own category and the most common others, `top` in all; all for 0.
std::vector<std::string> ShownCategories(const Explanation::Column& column,
                                         size_t top) {
  std::vector<std::pair<uint64_t, std::string>> ranked;
  for (const auto& [value, counts] : column.frequencies) {
    ranked.emplace_back(
        value == column.value
            ? UINT64_MAX
            : std::accumulate(counts.begin(), counts.end(), uint64_t{0}),
        value);
  }
  std::ranges::sort(ranked, std::greater());
  if (top > 0 && top < ranked.size()) ranked.resize(top);
  std::vector<std::string> shown;
  shown.reserve(ranked.size());
  for (auto& [count, value] : ranked) shown.push_back(std::move(value));
  std::ranges::sort(shown);
  return shown;
}

std::string FormatColumnTables(const Explanation::Column& column,
                               const std::vector<std::string>& labels,
                               size_t top) {
  if (column.numeric) {
    return FormatTable({Row(column.name + " (numeric)", labels),
                        Row("  mean", column.means),
                        Row("  standard deviation", column.deviations)});
  }
  const std::vector<std::string> shown = ShownCategories(column, top);
  TextRows rows;
  const auto add = [&](std::string_view title, const auto& table) {
    rows.push_back(Row(fmt::format("{}: {}", column.name, title), labels));
    for (const auto& [value, figures] : table) {
      if (std::ranges::binary_search(shown, value))
        rows.push_back(Row("  " + value, figures));
    }
    if (shown.size() < table.size()) {
      rows.push_back(
          {fmt::format("  ({} others)", table.size() - shown.size())});
    }
  };
  add("frequency", column.frequencies);
  add("likelihood", column.category_likelihoods);
  return FormatTable(rows);
}

std::string FormatBayesRule(const Explanation& explanation, size_t top) {
  const std::vector<std::string>& labels = *explanation.result.labels;
  std::string text;
  TextRows rows = {Row("Bayes' rule", labels),
                   Row("  prior", explanation.priors)};
  // A product of hundreds of likelihoods is too small for a double.
  std::vector<long double> joint(explanation.priors.begin(),
                                 explanation.priors.end());
  for (const Explanation::Column& column : explanation.columns) {
    text += FormatColumnTables(column, labels, top) + "\n";
    if (column.likelihoods.empty()) {
      rows.push_back(
          {fmt::format("  {}: {}", column.name,
                       column.value.empty() ? "missing" : "left out")});
      continue;
    }
    rows.push_back(
        Row(fmt::format("  likelihood of {} = {}", column.name, column.value),
            column.likelihoods));
    for (size_t i = 0; i < joint.size(); ++i) joint[i] *= column.likelihoods[i];
  }
  rows.push_back(Row("  prior x likelihoods", joint));
  rows.push_back(
      Row("  evidence (their sum)",
          std::vector(joint.size(),
                      std::accumulate(joint.begin(), joint.end(), 0.0L))));
  rows.push_back(Row("  posterior", explanation.result.posteriors));
  rows.push_back(
      Row("  calibrated probability", explanation.result.probabilities));
  return text + FormatTable(rows);
}

std::string FormatContributions(const Explanation& explanation, size_t top) {
  const auto signed_text = [](double value) {
    return fmt::format("{:+.4f}", value);
  };
  TextRows rows;
  double rest = 0;
  size_t others = 0;
  for (const auto& [feature, weight, group] : explanation.contributions) {
    if (group || top == 0 || rows.size() < top) {
      rows.push_back({feature, signed_text(weight)});
    } else {
      rest += weight;
      ++others;
    }
  }
  if (others > 0) {
    rows.push_back(
        {fmt::format("({} other features)", others), signed_text(rest)});
  }
  if (explanation.prior != 0) {
    rows.push_back({"(prior)", signed_text(explanation.prior)});
  }
  rows.push_back({fmt::format("= score of {} over {}", explanation.result.label,
                              explanation.rival),
                  signed_text(explanation.result.score)});
  return FormatTable(rows);
}

std::string FormatCounts(const std::map<std::string, uint64_t>& lessons) {
  std::vector<std::string> counts;
  counts.reserve(lessons.size());
  for (const auto& [label, count] : lessons) {
    counts.push_back(
        fmt::format("{} {}", count, label.empty() ? "(no label)" : label));
  }
  return counts.empty() ? "none" : fmt::to_string(fmt::join(counts, ", "));
}

std::string FormatCutoffs(const ModelInfo& info) {
  if (info.cutoffs.empty()) return "";
  const auto percent = [](std::optional<double> share) {
    return share ? fmt::format("{:.1f}%", 100 * *share) : "n/a";
  };
  TextRows rows = {
      {"label", "threshold", "expected precision", "expected recall"}};
  for (const auto& [label, cutoff] : info.cutoffs) {
    rows.push_back({label,
                    cutoff.threshold > 1
                        ? "out of reach"
                        : fmt::format("{:.4f}", cutoff.threshold),
                    percent(cutoff.precision), percent(cutoff.recall)});
  }
  return "\n" + FormatTable(rows, 1, "");
}

}  // namespace

std::vector<std::string> GivenLabels(const Result& result) {
  std::vector<std::string> labels;
  labels.reserve(result.given.size());
  for (const uint32_t i : result.given) labels.push_back((*result.labels)[i]);
  return labels;
}

std::string FormatTable(const TextRows& rows, size_t left,
                        std::string_view indent) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(OneLine(row[i], kMaxCellBytes)));
    }
  }
  std::string text;
  for (const auto& row : rows) {
    text += indent;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = OneLine(row[i], kMaxCellBytes);
      const std::string padding(widths[i] - Width(cell), ' ');
      text.append(i > 0 ? "  " : "")
          .append(i < left ? cell + padding : padding + cell);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string FormatBytes(uint64_t bytes) {
  auto size = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB"}) {
    if (size < 1000) return fmt::format("{:.3g} {}", size, unit);
    size /= 1024;
  }
  return fmt::format("{:.4g} GiB", size);
}

std::string FormatExplanation(std::string_view name,
                              const Explanation& explanation,
                              const std::optional<FlagGrounds>& grounds,
                              size_t top) {
  const Result& result = explanation.result;
  std::string text = OneLine(name, 1000) + ": ";
  if (grounds) {
    text += fmt::format(
        "{}flagged, by the rule '{}': {}{}\n  ", grounds->flagged ? "" : "not ",
        grounds->rule, grounds->why,
        grounds->own_lessons ? "; the user's own lessons did it" : "");
    if (grounds->trusted) text += "by its content alone: ";
  }
  if (result.multi_label) {
    text += fmt::format("{}; most probably ",
                        result.given.empty()
                            ? "no label"
                            : JoinLabels(GivenLabels(result), ", "));
  }
  if (!result.label.empty()) {
    text += fmt::format("{}, probability {:.6f}, ", result.label,
                        result.probability);
  }
  text += Name(result.certainty);
  text += result.reason.empty() ? "\n" : fmt::format(" ({})\n", result.reason);
  for (const std::string& warning : result.warnings) {
    text += fmt::format("  warning: {}\n", warning);
  }
  if (explanation.rival.empty()) return text;
  return text + (explanation.columns.empty()
                     ? FormatContributions(explanation, top)
                     : FormatBayesRule(explanation, top));
}

std::string FormatColumnTypes(const ModelInfo& info) {
  std::string text;
  for (const bool numeric : {true, false}) {
    std::vector<std::string> names;
    for (const auto& [name, is_numeric] : info.numeric_columns) {
      if (is_numeric == numeric) names.push_back(OneLine(name));
    }
    if (names.empty()) continue;
    text += fmt::format("{:<12} {}\n", numeric ? "numeric" : "categorical",
                        fmt::join(names, ", "));
  }
  return text;
}

std::string FormatGuessing(const Guessing& guessing) {
  if (guessing.guesses.empty() && !guessing.harmful) return "none";
  const std::string text = guessing.harmful ? "none are kept, as they do harm"
                                            : FormatCounts(guessing.guesses);
  if (!guessing.before || !guessing.after) {
    return text + "; too few lessons of your own to measure them on";
  }
  return text + fmt::format("; held-out accuracy {:.1f}% before, {:.1f}% after",
                            100 * *guessing.before, 100 * *guessing.after);
}

std::string FormatInfo(const ModelInfo& info) {
  std::string text;
  const auto line = [&text](std::string_view name, const auto& value) {
    text += fmt::format("{:<12} {}\n", name, value);
  };
  for (const auto& [name, values] : ToSettings(info.options)) {
    if (name.starts_with("max-") || values.empty() || values[0].empty())
      continue;
    line("--" + name, fmt::to_string(fmt::join(values, ", ")));
  }
  text += FormatColumnTypes(info);
  line("lessons", FormatCounts(info.lessons));
  if (info.options.multi_label) line("documents", info.documents);
  if (info.starter_lessons > 0) {
    line("starter", fmt::format("{} of those lessons{}", info.starter_lessons,
                                info.starter_lessons_used == 0
                                    ? ", set aside as yours do better alone"
                                    : ""));
  }
  if (info.guessing) {
    line("unlabelled", info.guessing->documents);
    line("guesses", FormatGuessing(*info.guessing));
  }
  line("status",
       info.not_ready.empty() ? "ready" : "not-ready: " + info.not_ready);
  for (const std::string& warning : info.warnings) line("warning", warning);
  if (info.flagging) {
    line("flagging",
         fmt::format("from probability {:.6f}; expected for {:.1f}% of spam",
                     info.flagging->threshold,
                     100 * info.flagging->expected_share));
  }
  if (info.recent_accuracy) {
    line("accuracy",
         fmt::format("{:.1f}% on recent lessons, before they were learned",
                     100 * *info.recent_accuracy));
  }
  line("features", info.features);
  line("memory", FormatBytes(info.memory_bytes) + " of " +
                     FormatBytes(info.options.max_memory));
  line("disk", FormatBytes(info.disk_bytes) + " of " +
                   FormatBytes(info.options.max_disk));
  line("retired", info.retired);
  line("format", info.format_version);
  if (!info.digest.empty()) line("digest", info.digest);
  if (!info.batches.empty()) line("disputed", info.disputed);
  text += FormatCutoffs(info);
  if (info.batches.empty()) return text;
  if (!info.users.empty()) {
    TextRows rows = {
        {"user", "last lesson", "lessons", "disputed", "personal"}};
    for (const UserInfo& user : info.users) {
      rows.push_back({user.name, FormatTime(user.last_time),
                      FormatCounts(user.lessons), fmt::to_string(user.disputed),
                      fmt::to_string(user.personal)});
    }
    text += "\n" + FormatTable(rows, 3, "");
  }
  TextRows rows = {{"batch", "last lesson", "lessons"}};
  for (const BatchInfo& batch : info.batches) {
    std::string lessons =
        (batch.automatic ? "automatic: " : "") + FormatCounts(batch.lessons);
    if (batch.unlabelled > 0) {
      lessons =
          batch.lessons.empty()
              ? fmt::format("{} unlabelled", batch.unlabelled)
              : fmt::format("{} unlabelled, {}", batch.unlabelled, lessons);
    }
    rows.push_back({batch.name, FormatTime(batch.last_time), lessons});
  }
  return text + "\n" + FormatTable(rows, 3, "");
}

}  // namespace tamis
