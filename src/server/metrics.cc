// Service::Metrics().

#include <fmt/format.h>

#include <map>

#include "absl/strings/str_replace.h"
#include "server/service.h"
#include "util/strings.h"

namespace tamis {
namespace {

std::string Label(std::string_view name, std::string_view value) {
  return fmt::format(R"({}="{}")", name,
                     absl::StrReplaceAll(OneLine(value, kMaxNameBytes),
                                         {{"\\", "\\\\"}, {"\"", "\\\""}}));
}

// Keeps the samples of each metric together, as the format requires.
class Exposition {
 public:
  struct Metric {
    std::string_view name, type, help;
  };

  template <typename Number>
  void Add(const Metric& metric, std::string_view labels, Number value,
           std::string_view suffix = "") {
    std::string& text = families_[metric.name];
    if (text.empty()) {
      text = fmt::format("# HELP tamis_{0} {1}\n# TYPE tamis_{0} {2}\n",
                         metric.name, metric.help, metric.type);
    }
    text +=
        fmt::format("tamis_{}{}{} {}\n", metric.name, suffix,
                    labels.empty() ? "" : fmt::format("{{{}}}", labels), value);
  }

  std::string Text() const {
    std::string text;
    for (const auto& [name, family] : families_) text += family;
    return text;
  }

 private:
  std::map<std::string_view, std::string> families_;
};

void AddTraffic(const Traffic::Counts& traffic, const std::string& model,
                Exposition* out) {
  for (size_t i = 0; i < traffic.verdicts.size(); ++i) {
    out->Add({"verdicts_total", "counter", "Documents scored."},
             model + "," + Label("status", Traffic::kStatuses[i]),
             traffic.verdicts[i]);
  }
  for (const auto& [label, count] : traffic.labels) {
    out->Add(
        {"labelled_total", "counter", "Verdicts by their most probable label."},
        model + "," + Label("label", label), count);
  }
  if (traffic.recent.verdicts() > 0) {
    out->Add({"recent_flagged_ratio", "gauge",
              "The share of recent mail that was flagged."},
             model, traffic.recent.flagged_share());
  }
  if (const std::optional<double> missed = traffic.recent.missed_share()) {
    out->Add({"recent_missed_ratio", "gauge",
              "The share of recent spam that users reported as missed."},
             model, *missed);
  }
  if (traffic.unfamiliar.count > 0) {
    out->Add({"recent_unfamiliar_ratio", "gauge",
              "The mean share of features in recent documents that the model "
              "makes nothing of."},
             model, traffic.unfamiliar.mean);
  }
  out->Add({"spam_total", "counter", "Verdicts of sure spam."}, model,
           traffic.spam);
  const Exposition::Metric changes = {"changes_total", "counter",
                                      "Requests to learn or forget."};
  for (size_t i = 0; i < traffic.outcomes.size(); ++i) {
    out->Add(changes,
             model + "," + Label("outcome", Name(static_cast<Outcome>(i))),
             traffic.outcomes[i]);
  }
  out->Add(changes, model + "," + Label("outcome", "error"),
           traffic.failed_changes);

  const Exposition::Metric latency = {
      "score_seconds", "histogram",
      "Time to score a document that has arrived."};
  const auto& bounds = Traffic::kLatencyBoundsMicros;
  uint64_t count = 0;
  for (size_t i = 0; i < traffic.latencies.size(); ++i) {
    count += traffic.latencies[i];
    const std::string bound =
        i < bounds.size() ? fmt::to_string(static_cast<double>(bounds[i]) / 1e6)
                          : "+Inf";
    out->Add(latency, model + "," + Label("le", bound), count, "_bucket");
  }
  out->Add(latency, model,
           std::chrono::duration<double>(traffic.total_time).count(), "_sum");
  out->Add(latency, model, count, "_count");
}

void AddState(const ServedModel& served, const std::string& model,
              Exposition* out) {
  const absl::StatusOr<Classifier*> classifier = served.classifier();
  if (!classifier.ok()) return;
  if (const std::optional<double> lag = (*classifier)->SharedLogLag()) {
    out->Add({"shared_log_lag_seconds", "gauge",
              "Time since this machine was last known to be level with the "
              "shared log."},
             model, *lag);
  }
  const absl::StatusOr<ModelInfo> info = served.Describe(/*full=*/false);
  if (!info.ok()) return;
  for (const auto& [label, count] : info->lessons) {
    out->Add({"lessons", "gauge", "Live lessons."},
             model + "," + Label("label", label), count);
  }
  out->Add({"model_ready", "gauge", "Whether the model has enough lessons."},
           model, info->not_ready.empty() ? 1 : 0);
  out->Add(
      {"model_warnings", "gauge", "How many warnings its description has."},
      model, info->warnings.size());
  if (info->flagging) {
    out->Add({"flag_threshold", "gauge",
              "The least probability of spam that is flagged."},
             model, info->flagging->threshold);
    out->Add({"expected_flagged_ratio", "gauge",
              "The share of spam that is expected to be flagged."},
             model, info->flagging->expected_share);
  }
  if (info->expected_unfamiliar) {
    out->Add(
        {"expected_unfamiliar_ratio", "gauge",
         "The share of unfamiliar features in documents like the lessons."},
        model, *info->expected_unfamiliar);
  }
  if (info->recent_accuracy) {
    out->Add(
        {"recent_accuracy_ratio", "gauge",
         "The share of recent lessons that were scored rightly beforehand."},
        model, *info->recent_accuracy);
  }
  out->Add({"model_memory_bytes", "gauge", "Size of the count table."}, model,
           info->memory_bytes);
  out->Add({"model_disk_bytes", "gauge", "Size of the lessons."}, model,
           info->disk_bytes);
  out->Add({"retired_total", "counter", "Lessons retired at a limit."}, model,
           info->retired);
}

}  // namespace

std::string Service::Metrics() const {
  Exposition out;
  out.Add({"connections", "gauge", "Open connections."}, "",
          connections_.load());
  out.Add(
      {"buffered_bytes", "gauge", "Bytes held for large requests and replies."},
      "", budget_.used());
  out.Add(
      {"refusals_total", "counter", "Requests and connections turned away."},
      "", refusals_.load());
  for (const auto& model : models_) {
    const std::string label = Label("model", model->name());
    out.Add({"model_healthy", "gauge", "Whether the store works."}, label,
            model->Health().ok() ? 1 : 0);
    AddTraffic(model->traffic().counts(), label, &out);
    AddState(*model, label, &out);
  }
  return out.Text();
}

}  // namespace tamis
