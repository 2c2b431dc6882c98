#ifndef TAMIS_INPUT_EMITTER_H_
#define TAMIS_INPUT_EMITTER_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "input/input.h"
#include "input/label_cells.h"
#include "input/mailboxes.h"
#include "input/stream.h"
#include "input/workbook.h"

namespace tamis {

// Checks, labels and numbers the items of all inputs on their way to the sink.
class Emitter {
 public:
  Emitter(const InputOptions& options, ItemSink* sink)
      : options_(options),
        sink_(sink),
        label_(options.label),
        lists_(options.known_labels,
               options.labels == InputOptions::Labels::kAny) {}

  const InputOptions& options() const { return options_; }

  // Whether the file in hand has to supply its own labels.
  bool needs_labels() const {
    return options_.need_labels && label_.empty() && !place_;
  }

  // Makes `path` the file in hand, and opens it.
  absl::StatusOr<Stream> Open(const std::string& path);
  // The same for its bytes, of which only a workbook is unpacked.
  absl::StatusOr<Stream> Open(std::string_view path, std::string_view bytes);
  void SetPath(std::string_view path);
  const std::string& path() const { return path_; }
  // The name that may tell its format: the path, or the name inside a zip.
  const std::string& name() const { return name_; }
  // Whether its stream is a sheet of a workbook, as CSV.
  bool is_sheet() const { return is_sheet_; }

  // Labels all that follows, unless --label does.
  void SetLabel(std::string_view label);
  // Has the messages that follow labelled, or left out, by where they are
  // filed: in `place`, or for kOther where their Gmail labels say.
  void SetPlace(Place place) { place_ = place; }
  // Whether the messages of a folder in `place` are of any use.
  bool Reads(Place place) const {
    return place == Place::kSent ? options_.on_sent != nullptr
                                 : place != Place::kOther;
  }

  // A blank item, to fill in and then Emit().
  Item* Begin(uint64_t line);
  absl::Status Emit();
  absl::Status EmitError(uint64_t line, const absl::Status& error);
  // The error of an item whose bytes are not text.
  absl::Status WrongEncoding() const;

  // Counts a message that is not to be a lesson.
  enum class Omission { kDeleted, kMarkedAsSpam, kElsewhere };
  void LeaveOut(Omission why) { ++omissions_[why]; }

  // Ends one of the inputs, and says what was left out of it.
  void Finish(std::string_view input);

  void Note(std::string_view text) { sink_->Note(text); }

 private:
  SheetOptions ForSheets();
  void SettleLabels();
  bool LabelByPlace();
  absl::Status EmitAttached();
  absl::Status Deliver();
  absl::Status Check(const Item& item) const;

  const InputOptions& options_;
  ItemSink* const sink_;
  std::string label_;
  ListDetector lists_;
  std::optional<Place> place_;
  std::string path_, name_;
  bool is_sheet_ = false;
  Item item_;
  uint64_t count_ = 0;
  std::map<Omission, uint64_t> omissions_;
};

}  // namespace tamis

#endif  // TAMIS_INPUT_EMITTER_H_
