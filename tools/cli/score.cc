#include <algorithm>
#include <mutex>

#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/pipeline.h"
#include "cli/results.h"
#include "util/parallel.h"

namespace tamis::cli {
namespace {

constexpr size_t kMaxHeldRows = 1000;
constexpr uint64_t kMaxListedWarnings = 20;

// For --exit-status: the higher code wins.
int VerdictCode(const Result& result) {
  if (result.certainty != Certainty::kSure) return 2;
  return result.label == "spam" ? 1 : 0;
}

// The verdicts on a few items, whose buffers a thread reuses.
struct Verdicts {
  void Score(const Classifier& classifier, std::span<const Item> items,
             std::string_view user) {
    first = items.data();
    documents.clear();
    for (const Item& item : items) documents.push_back(item.document());
    results.resize(items.size());
    statuses.resize(items.size());
    classifier.ScoreAll(documents, user, results, statuses);
  }

  const Item* first = nullptr;
  std::vector<Document> documents;
  std::vector<Result> results;
  std::vector<absl::Status> statuses;
};

thread_local Verdicts verdicts;

absl::Status RunScore(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const ResultTable::Style style, StyleFrom(arguments));
  Pipeline pipeline;
  TAMIS_ASSIGN_OR_RETURN(
      pipeline.threads,
      arguments.GetNumber<size_t>("threads", CoreCount(), 1, 1024));
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenToScore(arguments));
  TAMIS_ASSIGN_OR_RETURN(InputOptions inputs,
                         InputOptionsFrom(arguments, *classifier));
  inputs.keep_columns = arguments.Has("keep-columns");
  const std::string user = arguments.Get("user");

  TAMIS_ASSIGN_OR_RETURN(const size_t top,
                         arguments.GetNumber<size_t>("top", 0, 1, kMaxLabels));
  ResultTable table(style, arguments.Has("raw-cells"), inputs, top);
  bool started = false;
  // The header needs the kept columns, which an unreadable row does not show.
  // Such rows at the start wait for it.
  std::vector<Item> held;
  std::atomic<uint64_t> held_count = 0;
  const auto start = [&](const Item& first) {
    if (std::exchange(started, true)) return absl::OkStatus();
    std::string text;
    table.AppendHeader(first, &text);
    for (const Item& item : held) table.AppendRow(item, item.error, {}, &text);
    return Print(text);
  };
  pipeline.admit = [&](const Item& item) -> absl::Status {
    if (!started && inputs.keep_columns &&
        style != ResultTable::Style::kJsonl && !item.error.ok() &&
        item.columns.empty() && held.size() < kMaxHeldRows) {
      held.push_back(item);
      held.back().content = {};
      ++held_count;
      return absl::OkStatus();
    }
    TAMIS_RETURN_IF_ERROR(start(item));
    return table.CheckColumns(item);
  };
  // A pipe may stay open for months, while the model goes on learning.
  pipeline.refresh = [&, last = absl::OkStatus()]() mutable {
    const absl::Status status = classifier->Refresh();
    if (std::exchange(last, status) != status && !status.ok()) {
      Say(Message(At("new lessons cannot be read", status)));
    }
  };
  std::atomic<uint64_t> warnings = 0;
  std::atomic<unsigned> codes = 0;  // A bit for each VerdictCode() seen.
  pipeline.prepare = [&](std::span<const Item> items) {
    verdicts.Score(*classifier, items, user);
  };
  pipeline.format = [&](const Item& item, std::string* out) {
    const auto i = static_cast<size_t>(&item - verdicts.first);
    const Result& result = verdicts.results[i];
    const absl::Status& status =
        item.error.ok() ? verdicts.statuses[i] : item.error;
    if (item.number > held_count) table.AppendRow(item, status, result, out);
    // A table of results has no place for them.
    if (status.ok() && style != ResultTable::Style::kJsonl) {
      for (const std::string& warning : result.warnings) {
        if (++warnings > kMaxListedWarnings) continue;
        Say(Message(item.Locate(BadData("{}", warning))));
      }
    }
    const unsigned bit = 1U << VerdictCode(result);
    if ((codes & bit) == 0) codes |= bit;
    return status;
  };
  Problems problems;
  TAMIS_RETURN_IF_ERROR(
      RunPipeline(arguments.operands, inputs, pipeline, &problems));
  TAMIS_RETURN_IF_ERROR(start(Item()));

  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier->Describe(/*full=*/false));
  if (!info.not_ready.empty())
    Say("the model is not ready: it " + info.not_ready);
  if (warnings > kMaxListedWarnings) {
    Say(fmt::format("{} more cells are like those; --output jsonl has them all",
                    warnings - kMaxListedWarnings));
  }
  TellDefused(table);
  TAMIS_RETURN_IF_ERROR(problems.Conclude());
  if (!arguments.Has("exit-status") || codes == 0) return absl::OkStatus();
  return ExitWith(static_cast<int>(std::bit_width(codes.load())) - 1);
}

}  // namespace

Command ScoreCommand() {
  return {"score",
          "Give each document a label and a probability",
          "-m MODEL [OPTION]... INPUT...",
          "  tamis score -m spam ~/Maildir\n"
          "  echo 'What a lovely film' | tamis score -m reviews -\n"
          "  tamis score -m reviews --output csv --keep-columns export.csv > "
          "scored.csv\n",
          {{"Options",
            {kModelOption,
             kOutputOption,
             {"top", "K", "give the K most probable labels"},
             {"threads", "N", "(default: all cores)"},
             kUserOption,
             kKeepColumnsOption,
             kRawCellsOption,
             {"exit-status", "",
              "exit with 2 if any verdict is not sure, else with 1 if any is "
              "spam"}}},
           InputOptionGroup()},
          1,
          kAnyNumber,
          RunScore};
}

}  // namespace tamis::cli
