#include "output/json.h"

#include <algorithm>

#include "absl/time/time.h"
#include "classifier/flag_grounds.h"
#include "tamis/settings.h"
#include "util/status.h"

namespace tamis {
namespace {

template <typename T>
void AddByLabel(std::string_view key, const Result& result,
                const std::vector<T>& values, JsonWriter* json) {
  if (values.empty()) return;
  json->Key(key).Open('{');
  for (size_t i = 0; i < values.size(); ++i) {
    json->Member((*result.labels)[i], values[i]);
  }
  json->Close('}');
}

void AddColumn(const Explanation::Column& column, const Result& result,
               JsonWriter* json) {
  json->Open('{').Member("name", column.name).Member("value", column.value);
  json->Member("type", column.numeric ? "numeric" : "categorical");
  AddByLabel("likelihoods", result, column.likelihoods, json);
  AddByLabel("means", result, column.means, json);
  AddByLabel("deviations", result, column.deviations, json);
  json->Key("frequencies").Open('{');
  for (const auto& [value, counts] : column.frequencies) {
    AddByLabel(value, result, counts, json);
  }
  json->Close('}').Close('}');
}

void AddOptions(const ModelOptions& options, JsonWriter* json) {
  json->Member("kind", Name(options.kind))
      .Member("profile", Name(options.profile));
  json->Key("options").Open('{');
  json->Member("labels", options.labels).Member("alpha", Alpha(options));
  json->Member("ngrams", options.ngrams).Member("bits", options.bits);
  json->Member("per_user", options.per_user)
      .Member("patterns", options.patterns);
  json->Member("categorical", options.categorical);
  json->Member("numeric", options.numeric).Member("ignored", options.ignored);
  json->Member("protect", options.protect).Member("priors", options.priors);
  json->Member("recipe", options.recipe).Member("threshold", options.threshold);
  json->Member("multi_label", options.multi_label);
  json->Member("thresholds", options.thresholds)
      .Member("precisions", options.precisions);
  json->Member("label_map", options.label_map);
  json->Member("text_columns", options.text_columns);
  json->Member("feature_columns", options.feature_columns);
  if (options.multi_label) {
    json->Member("indicator_columns", options.indicator_columns);
    json->Member("label_separator", options.label_separator.empty()
                                        ? ","
                                        : options.label_separator);
  }
  if (!options.label_column.empty()) {
    json->Member("label_column", options.label_column);
  }
  if (options.decimal_mark != 0) {
    json->Member("decimal_mark", std::string(1, options.decimal_mark));
  }
  json->Member("max_memory", options.max_memory);
  json->Member("max_disk", options.max_disk).Close('}');
}

void AddGuessing(const std::optional<Guessing>& guessing, JsonWriter* json) {
  if (!guessing) return;
  json->Key("guessing").Open('{').Member("documents", guessing->documents);
  json->Member("guesses", guessing->guesses);
  json->Member("accuracy_before", guessing->before);
  json->Member("accuracy_after", guessing->after);
  json->Member("harmful", guessing->harmful).Close('}');
}

}  // namespace

std::string FormatTime(int64_t unix_microseconds) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                          absl::FromUnixMicros(unix_microseconds),
                          absl::UTCTimeZone());
}

void AddMembers(const Result& result, JsonWriter* json) {
  if (result.multi_label) {
    json->Key("labels").Open('[');
    for (const uint32_t i : result.given) json->Value((*result.labels)[i]);
    json->Close(']');
  }
  if (!result.label.empty()) {
    json->Member("label", result.label)
        .Member("probability", result.probability);
  }
  json->Member("status", Name(result.certainty));
  const auto has = [&result](std::string_view label) {
    return result.labels && std::ranges::binary_search(*result.labels, label);
  };
  if (has("spam") && has("ham")) json->Member("flagged", result.flagged);
  if (!result.reason.empty()) json->Member("reason", result.reason);
  if (result.rule != Rule::kScore) json->Member("rule", Name(result.rule));
  if (!result.warnings.empty()) json->Member("warnings", result.warnings);
  AddByLabel("probabilities", result, result.probabilities, json);
  AddByLabel("posteriors", result, result.posteriors, json);
}

void AddError(const absl::Status& error, JsonWriter* json) {
  json->Member("status", "error").Member("reason", Message(error));
}

void AddMembers(const Receipt& receipt, JsonWriter* json) {
  json->Member("outcome", Name(receipt.outcome));
  if (!receipt.label.empty()) json->Member("label", receipt.label);
  if (receipt.labels.size() > 1) json->Member("labels", receipt.labels);
  if (!receipt.previous.empty()) json->Member("previous", receipt.previous);
  if (receipt.personal) json->Member("personal", true);
  json->Member("probability_before", receipt.before);
  json->Member("probability_after", receipt.after);
}

void AddMembers(const Report& report, JsonWriter* json) {
  json->Key("outcomes").Open('{');
  for (const auto& [label, outcomes] : report.outcomes) {
    json->Key(label).Open('{');
    for (const auto& [outcome, count] : outcomes)
      json->Member(Name(outcome), count);
    json->Close('}');
  }
  json->Close('}').Key("totals").Open('{');
  for (const auto& [outcome, count] : report.totals)
    json->Member(Name(outcome), count);
  json->Close('}').Member("restored", report.restored);
  if (report.personal > 0) json->Member("personal", report.personal);
  json->Member("retired", report.retired);
  AddGuessing(report.guessing, json);
}

void AddMembers(const ModelInfo& info, JsonWriter* json) {
  AddOptions(info.options, json);
  json->Member("format_version", info.format_version);
  json->Member("lessons", info.lessons).Member("features", info.features);
  json->Member("documents", info.documents);
  json->Member("ready", info.not_ready.empty());
  if (!info.not_ready.empty()) json->Member("reason", info.not_ready);
  if (!info.one_sided.empty()) {
    json->Member("one_sided", info.one_sided);
  }
  if (!info.warnings.empty()) json->Member("warning", info.warnings[0]);
  json->Member("warnings", info.warnings);
  if (info.flagging) {
    json->Member("threshold", info.flagging->threshold);
    json->Member("expected_flagged_share", info.flagging->expected_share);
  }
  json->Key("cutoffs").Open('{');
  for (const auto& [label, cutoff] : info.cutoffs) {
    json->Key(label).Open('{').Member("threshold", cutoff.threshold);
    json->Member("precision", cutoff.precision);
    json->Member("recall", cutoff.recall).Close('}');
  }
  json->Close('}');
  json->Member("memory_bytes", info.memory_bytes);
  json->Member("disk_bytes", info.disk_bytes).Member("retired", info.retired);
  json->Member("recent_accuracy", info.recent_accuracy);
  json->Member("expected_unfamiliar", info.expected_unfamiliar);
  if (info.starter_lessons > 0) {
    json->Member("starter_lessons", info.starter_lessons);
    json->Member("starter_lessons_used", info.starter_lessons_used);
  }
  AddGuessing(info.guessing, json);
  if (info.options.kind == Kind::kTable) {
    json->Key("columns").Open('{');
    for (const auto& [name, numeric] : info.numeric_columns) {
      json->Member(name, numeric ? "numeric" : "categorical");
    }
    json->Close('}').Member("categories", info.categories);
  }
  if (info.digest.empty()) return;
  json->Member("digest", info.digest).Key("batches").Open('[');
  for (const BatchInfo& batch : info.batches) {
    json->Open('{').Member("name", batch.name).Member("lessons", batch.lessons);
    json->Member("first", FormatTime(batch.first_time));
    json->Member("last", FormatTime(batch.last_time));
    if (batch.unlabelled > 0) json->Member("unlabelled", batch.unlabelled);
    json->Member("automatic", batch.automatic).Close('}');
  }
  json->Close(']').Member("disputed", info.disputed).Key("users").Open('[');
  for (const UserInfo& user : info.users) {
    json->Open('{').Member("name", user.name).Member("lessons", user.lessons);
    json->Member("last", FormatTime(user.last_time));
    json->Member("personal", user.personal);
    json->Member("disputed", user.disputed).Close('}');
  }
  json->Close(']');
}

void AddMembers(const Explanation& explanation,
                const std::optional<FlagGrounds>& grounds, size_t top,
                JsonWriter* json) {
  Result result = explanation.result;
  if (grounds) {
    // Trust overrules the model, and has rules of its own.
    result.flagged = grounds->flagged;
    result.rule = Rule::kScore;
    json->Member("rule", grounds->rule).Member("why", grounds->why);
    json->Member("own_lessons", grounds->own_lessons);
    json->Member("trusted", grounds->trusted);
  }
  AddMembers(result, json);
  if (!explanation.rival.empty()) json->Member("rival", explanation.rival);
  json->Member("score", result.score).Member("prior", explanation.prior);
  json->Key("contributions").Open('[');
  double rest = 0;
  size_t count = 0;
  for (const auto& [feature, weight, group] : explanation.contributions) {
    if (top != 0 && ++count > top) {
      rest += weight;
      continue;
    }
    json->Open('{')
        .Member("feature", feature)
        .Member("weight", weight)
        .Close('}');
  }
  json->Close(']').Member("rest", rest);
  if (explanation.columns.empty()) return;
  AddByLabel("priors", result, explanation.priors, json);
  json->Key("columns").Open('[');
  for (const auto& column : explanation.columns)
    AddColumn(column, result, json);
  json->Close(']');
}

}  // namespace tamis
