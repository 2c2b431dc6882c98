#include "input/input.h"

#include <filesystem>

#include "input/readers.h"
#include "util/status.h"

namespace tamis {
namespace {

// Tells the sink's own failures from the file's, which get its name put first.
class GuardedSink final : public ItemSink {
 public:
  explicit GuardedSink(ItemSink* sink) : sink_(sink) {}

  absl::Status Add(Item* item) override { return failure_ = sink_->Add(item); }
  absl::Status Idle() override { return failure_ = sink_->Idle(); }
  absl::Status Waited(Clock::duration time) override {
    return failure_ = sink_->Waited(time);
  }
  void Note(std::string_view text) override { sink_->Note(text); }

  const absl::Status& failure() const { return failure_; }

 private:
  ItemSink* const sink_;
  absl::Status failure_;
};

absl::Status ReadInput(const std::string& path, Emitter* out) {
  const InputOptions& options = out->options();
  std::error_code error;
  if (path != "-" && std::filesystem::is_directory(path, error)) {
    return ReadFolder(path, out);
  }
  if (options.format == Format::kMaildir || options.format == Format::kFolder) {
    return BadUsage("the options ask for a folder, and this is none");
  }
  TAMIS_ASSIGN_OR_RETURN(Stream stream, out->Open(path));
  if (options.label_from_folder && options.format == Format::kIndex) {
    return ReadMaildirIndex(&stream, out);
  }
  return options.label_from_folder
             ? ReadLabelledMailbox(std::move(stream), out)
             : ReadStream(std::move(stream), options.format, out);
}

std::string_view Shown(std::string_view path) {
  return path == "-" ? "standard input" : path;
}

}  // namespace

bool InputOptions::NamesColumns() const {
  return table || !text_columns.empty() || !label_column.empty() ||
         !id_column.empty() || !feature_columns.empty() ||
         !indicator_columns.empty() || !weight_column.empty();
}

InputOptions InputOptionsFor(const ModelInfo& model) {
  InputOptions options;
  options.profile = model.options.profile;
  options.table = model.options.kind == Kind::kTable;
  for (const auto& [name, numeric] : model.numeric_columns) {
    options.table_columns.push_back(name);
  }
  options.known_labels = model.options.labels;
  for (const auto& [label, lessons] : model.lessons) {
    options.known_labels.push_back(label);
  }
  for (const auto& [label, mapped] : model.options.label_map) {
    options.known_labels.push_back(label);
  }
  if (model.options.multi_label) options.labels = InputOptions::Labels::kAny;
  options.label_separator = model.options.label_separator;
  options.model_feature_columns = model.options.feature_columns;
  options.model_indicator_columns = model.options.indicator_columns;
  options.model_text_columns = model.options.text_columns;
  options.model_label_column = model.options.label_column;
  options.model_decimal_mark = model.options.decimal_mark;
  return options;
}

absl::Status ReadBytes(std::string_view name, std::string_view bytes,
                       const InputOptions& options, ItemSink* sink) {
  if (options.format == Format::kIndex ||
      FormatOfName(name) == Format::kIndex) {
    return BadData("an index of other files cannot be read here");
  }
  Emitter out(options, sink);
  absl::StatusOr<Stream> stream = out.Open(name, bytes);
  return At(name, stream.ok()
                      ? ReadStream(*std::move(stream), options.format, &out)
                      : stream.status());
}

absl::Status ReadInputs(std::span<const std::string> paths,
                        const InputOptions& options, ItemSink* sink) {
  // A mistyped name should not wait for all the files before it.
  for (const std::string& path : paths) {
    std::error_code error;
    if (path != "-" && !std::filesystem::exists(path, error) && !error) {
      return Missing("there is no file or folder {}", path);
    }
  }
  GuardedSink guarded(sink);
  Emitter out(options, &guarded);
  for (const std::string& path : paths) {
    TAMIS_RETURN_IF_ERROR(sink->Start(path == "-" ? "" : path));
    out.SetPath(path);
    const absl::Status status = ReadInput(path, &out);
    TAMIS_RETURN_IF_ERROR(guarded.failure());
    TAMIS_RETURN_IF_ERROR(At(Shown(out.path()), status));
    out.Finish(Shown(path));
  }
  return absl::OkStatus();
}

}  // namespace tamis
