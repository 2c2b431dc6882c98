#include "cli/inputs.h"

#include "classifier/labels.h"
#include "tamis/settings.h"

namespace tamis::cli {
namespace {

constexpr size_t kRunItems = 512;
constexpr size_t kRunBytes = size_t{256} << 10;
// Batch::Add() starts threads, so it takes longer runs.
constexpr size_t kBatchScale = 8;

// Fails if there are more labels than any model takes.
absl::Status CheckLabelCount(std::span<const Item> items) {
  const ModelOptions any;
  LabelSpellings spellings(any);
  for (const Item& item : items) {
    for (const std::string& label : item.AllLabels()) {
      absl::Status status = spellings.Use(label);
      if (absl::IsFailedPrecondition(status)) return status;
    }
  }
  return absl::OkStatus();
}

absl::Status SetLabelOptions(const Arguments& arguments,
                             const ModelOptions& model, InputOptions* options) {
  const std::vector<std::string> columns = arguments.All("label-column");
  if (columns.size() == 1) options->label_column = columns[0];
  if (columns.size() > 1) options->indicator_columns = columns;
  if (!model.multi_label &&
      (columns.size() > 1 || arguments.Has("label-separator"))) {
    return BadUsage("{} is for a model that is made with --multi-label",
                    columns.size() > 1 ? "more than one --label-column"
                                       : "--label-separator");
  }
  if (const auto separator = arguments.Find("label-separator")) {
    if (separator->empty() || !CheckName("separator", *separator).ok()) {
      return BadUsage("--label-separator: give a few characters, such as ';'");
    }
    options->label_separator = *separator;
  }
  if (arguments.Has("single-label")) {
    if (model.multi_label) {
      return BadUsage("--single-label is not for a model with --multi-label");
    }
    options->labels = InputOptions::Labels::kOneAsWritten;
  }
  return absl::OkStatus();
}

void TellDisputed(const Votes& votes) {
  if (votes.disputed() == 0) return;
  Say(fmt::format(
      "{} id{} rows with different labels; the majority decides, and in a tie "
      "the last row",
      votes.disputed(), votes.disputed() == 1 ? " has" : "s have"));
}

class Collector final : public ItemSink {
 public:
  Collector(std::vector<Item>* items, Problems* problems)
      : items_(items), problems_(problems) {}

  absl::Status Start(std::string_view /*name*/) override {
    EndVotes();
    return absl::OkStatus();
  }

  absl::Status Add(Item* item) override {
    if (!item->error.ok()) {
      problems_->Report(item->Locate(item->error));
      return absl::OkStatus();
    }
    const uint64_t first = votes_.Cast(item);
    if (first == item->number) {
      items_->push_back(std::move(*item));
    } else {
      Item& same = *std::ranges::lower_bound(*items_, first, {}, &Item::number);
      same.label = item->label;
      same.labels = item->labels;
      same.weight = item->weight;
      same.cells = item->cells;
    }
    return absl::OkStatus();
  }

  void EndVotes() { TellDisputed(std::exchange(votes_, {})); }

  void Note(std::string_view text) override { Say(text); }

 private:
  std::vector<Item>* const items_;
  Problems* const problems_;
  Votes votes_;
};

}  // namespace

OptionGroup InputOptionGroup() {
  return {
      "Input options (an input is a file, a folder or -)",
      {{"format", "FORMAT",
        "lines, tsv, csv, jsonl, fasttext, mail, mbox, maildir, folder or "
        "index (default: from the name and first bytes)"},
       {"label", "LABEL", "the label of every document"},
       {"label-from-folder", "",
        "labels are subfolder names; in a Maildir, Thunderbird or Google "
        "Takeout, the inbox and archives are ham and "
        "Junk is spam"},
       {"attached", "",
        "read the messages attached to a report, not the report"},
       {"text-column", "COLUMN",
        "a name, a number from 1, or a JSON path like data.text or "
        "posts.*.body (default: the "
        "one last learned, or text; repeatable)",
        true},
       {"label-column", "COLUMN",
        "(default: the one last learned, or label); with --multi-label, repeat "
        "it for columns of 0 and 1",
        true},
       {"label-separator", "TEXT",
        "between the labels in a cell, with --multi-label (default: the one "
        "last learned, or a comma)"},
       {"single-label", "",
        "a cell like a,b is one label, even beside a and b"},
       {"id-column", "COLUMN", "(default: id, if there is one)"},
       {"feature-column", "COLUMN",
        "a category or number that counts beside the text (default: those last "
        "learned; repeatable)",
        true},
       {"weight-column", "COLUMN", "a row counts this many times"},
       {"sheet", "SHEET",
        "of a workbook: a name, or a number from 1 (default: the first)"},
       {"decimal-mark", "MARK",
        "point or comma, to settle numbers like 1,234 (default: as the file "
        "shows, or the model has learned)"},
       {"encoding", "NAME",
        "of a file without a byte-order mark (default: utf-8)"},
       {"header", "", "the first row is a header"},
       {"no-header", "", "the first row is not a header"},
       {"no-quotes", "", "quotes in CSV and TSV are ordinary text"}}};
}

absl::StatusOr<InputOptions> InputOptionsFrom(const Arguments& arguments,
                                              const ModelInfo& info) {
  const ModelOptions& model = info.options;
  InputOptions options = InputOptionsFor(info);
  TAMIS_RETURN_IF_ERROR(SetLabelOptions(arguments, model, &options));
  TAMIS_ASSIGN_OR_RETURN(options.format,
                         ParseFormat(arguments.Get("format", "auto")));
  options.encoding = arguments.Get("encoding");
  options.sheet = arguments.Get("sheet");
  options.label = arguments.Get("label");
  options.label_from_folder = arguments.Has("label-from-folder");
  options.attached = arguments.Has("attached");
  options.text_columns = arguments.All("text-column");
  options.feature_columns = arguments.All("feature-column");
  options.weight_column = arguments.Get("weight-column");
  options.id_column = arguments.Get("id-column");
  if (const std::optional<std::string> mark = arguments.Find("decimal-mark")) {
    TAMIS_ASSIGN_OR_RETURN(const ModelOptions marked,
                           WithSettings({}, {{"decimal-mark", {*mark}}}));
    options.decimal_mark = marked.decimal_mark;
  }
  if (arguments.Has("header") && arguments.Has("no-header")) {
    return BadUsage("give --header or --no-header, not both");
  }
  if (arguments.Has("header")) options.header = true;
  if (arguments.Has("no-header")) options.header = false;
  options.quotes = !arguments.Has("no-quotes");
  const bool has_cells = options.table || !options.feature_columns.empty() ||
                         !options.model_feature_columns.empty();
  for (const char* name : {"categorical", "numeric", "ignore-column"}) {
    if (arguments.Has(name) && !has_cells) {
      return BadUsage("column types are for --kind table or --feature-column");
    }
    for (const std::string& list : arguments.All(name)) {
      for (std::string& column : SplitList(list)) {
        options.named_columns.emplace_back(std::move(column),
                                           std::string("--") + name);
      }
    }
  }
  if (arguments.Has("label") && Trim(options.label).empty()) {
    return BadUsage("--label is empty");
  }
  if (arguments.Has("label") && options.label_from_folder) {
    return BadUsage("give --label or --label-from-folder, not both");
  }
  for (const char* name : {"text-column", "feature-column"}) {
    if (options.table && arguments.Has(name)) {
      return BadUsage("a table model has no --{}; it reads all columns", name);
    }
  }
  return options;
}

absl::StatusOr<InputOptions> InputOptionsFrom(const Arguments& arguments,
                                              const Classifier& classifier) {
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier.Describe(/*full=*/false));
  return InputOptionsFrom(arguments, info);
}

bool ItemRun::Add(Item* item) {
  if (size_ == items_.size()) items_.emplace_back();
  bytes_ += item->content.size() +
            sizeof(Cell) * (item->cells.size() + item->columns.size());
  std::swap(items_[size_++], *item);
  return size_ >= scale_ * kRunItems || bytes_ >= scale_ * kRunBytes;
}

BatchFiller::BatchFiller(Opener open, bool labelled, Progress* progress,
                         Problems* problems)
    : open_(std::move(open)),
      labelled_(labelled),
      progress_(progress),
      problems_(problems),
      run_(kBatchScale) {}

absl::Status BatchFiller::Start(std::string_view name) {
  TAMIS_RETURN_IF_ERROR(Flush());
  EndVotes();
  source_ = name;
  return absl::OkStatus();
}

absl::Status BatchFiller::Add(Item* item) {
  ++seen_;
  if (!item->error.ok()) {
    problems_->Report(item->Locate(item->error));
    return absl::OkStatus();
  }
  // Of the rows that are one lesson, a batch takes the last.
  if (labelled_) votes_.Cast(item);
  return run_.Add(item) ? Flush() : absl::OkStatus();
}

absl::Status BatchFiller::Flush() {
  const std::span<const Item> items = run_.items();
  if (items.empty()) return absl::OkStatus();
  // Before a model is made for what is probably the wrong column.
  if (labelled_ && taken_ == 0) TAMIS_RETURN_IF_ERROR(CheckLabelCount(items));
  TAMIS_ASSIGN_OR_RETURN(Batch* const batch, open_());
  if (source_) batch->StartSource(*std::exchange(source_, std::nullopt));
  std::vector<Example> examples;
  examples.reserve(items.size());
  for (const Item& item : items) {
    examples.push_back(labelled_ ? item.example() : Example{item.document()});
  }
  const std::vector<absl::Status> statuses = batch->Add(examples);
  for (size_t i = 0; i < items.size(); ++i) {
    if (statuses[i].ok()) {
      ++taken_;
    } else if (absl::IsInvalidArgument(statuses[i]) ||
               absl::IsOutOfRange(statuses[i])) {
      problems_->Report(items[i].Locate(statuses[i]));
    } else {
      return statuses[i];
    }
  }
  progress_->Count(items.size());
  run_.Clear();
  return absl::OkStatus();
}

void BatchFiller::EndVotes() { TellDisputed(std::exchange(votes_, {})); }

absl::StatusOr<std::vector<Item>> ReadCorpus(std::span<const std::string> paths,
                                             const InputOptions& options,
                                             Problems* problems) {
  std::vector<Item> items;
  Collector collector(&items, problems);
  TAMIS_RETURN_IF_ERROR(ReadInputs(paths, options, &collector));
  collector.EndVotes();
  return items;
}

}  // namespace tamis::cli
