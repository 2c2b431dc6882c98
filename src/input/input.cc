#include "input/input.h"

#include <algorithm>
#include <filesystem>

#include "input/readers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Tells the sink's own failures from the file's, which get its name put first.
class GuardedSink final : public ItemSink {
 public:
  explicit GuardedSink(ItemSink* sink) : sink_(sink) {}

  absl::Status Add(Item* item) override { return failure_ = sink_->Add(item); }
  absl::Status Idle() override { return failure_ = sink_->Idle(); }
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
  if (options.label_from_folder || options.format == Format::kMaildir ||
      options.format == Format::kFolder) {
    return BadUsage("the options ask for a folder, and this is none");
  }
  out->SetPath(path);
  TAMIS_ASSIGN_OR_RETURN(Stream stream,
                         OpenStream(path, [out] { return out->Idle(); }));
  return ReadStream(std::move(stream), options.format, out);
}

}  // namespace

void Emitter::SetLabel(std::string_view label) {
  if (options_.label.empty()) label_ = label;
}

Item* Emitter::Begin(uint64_t line) {
  item_.Clear();
  item_.line = line;
  return &item_;
}

absl::Status Emitter::Check(const Item& item) const {
  const auto valid = [](const Cell& cell) { return IsUtf8(cell.value); };
  if (item.type != Document::Type::kMail &&
      !(IsUtf8(item.content) && IsUtf8(item.label) && IsUtf8(item.id) &&
        std::ranges::all_of(item.cells, valid) &&
        std::ranges::all_of(item.columns, valid))) {
    return BadData(
        "it is not valid {}; name the file's encoding, as in --encoding "
        "windows-1252",
        options_.encoding.empty() ? "UTF-8" : options_.encoding);
  }
  if (options_.need_labels && Trim(item.label).empty()) {
    return BadData("it has no label");
  }
  return absl::OkStatus();
}

absl::Status Emitter::Emit() {
  item_.path = path_;
  item_.number = ++count_;
  if (!label_.empty()) item_.label = label_;
  if (item_.error.ok()) item_.error = Check(item_);
  return sink_->Add(&item_);
}

absl::Status Emitter::EmitError(uint64_t line, const absl::Status& error) {
  Begin(line)->error = error;
  return Emit();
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
    out.SetLabel("");
    out.SetPath(path);
    const absl::Status status = ReadInput(path, &out);
    TAMIS_RETURN_IF_ERROR(guarded.failure());
    TAMIS_RETURN_IF_ERROR(
        At(out.path() == "-" ? "standard input" : out.path(), status));
  }
  return absl::OkStatus();
}

}  // namespace tamis
