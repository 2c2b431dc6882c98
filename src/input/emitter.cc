#include "input/emitter.h"

#include <algorithm>
#include <array>

#include "input/open_stream.h"
#include "mail/attached.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {

absl::StatusOr<Stream> Emitter::Open(const std::string& path) {
  SetPath(path);
  TAMIS_ASSIGN_OR_RETURN(OpenedFile file, OpenStream(path, ForSheets(), sink_));
  name_ = std::move(file.name);
  is_sheet_ = file.sheet;
  return std::move(file.stream);
}

absl::StatusOr<Stream> Emitter::Open(std::string_view path,
                                     std::string_view bytes) {
  SetPath(path);
  if (!bytes.starts_with(Zip::kSignature)) return Stream::Of(bytes);
  TAMIS_ASSIGN_OR_RETURN(const Zip zip, Zip::InMemory(bytes));
  is_sheet_ = IsOfficeDocument(zip);
  if (!is_sheet_) return Stream::Of(bytes);
  SheetOptions sheet = ForSheets();
  sheet.max_bytes = kMaxDocumentBytes;  // As if it had been sent as CSV.
  return OpenSheet(zip, std::move(sheet));
}

void Emitter::SetPath(std::string_view path) {
  path_ = name_ = path;
  is_sheet_ = false;
}

SheetOptions Emitter::ForSheets() {
  return {.sheet = options_.sheet,
          .decimal_mark = options_.decimal_mark == ',' ? ',' : '.',
          .note = [this](std::string_view text) {
            Note(fmt::format("{}: {}", path_, text));
          }};
}

void Emitter::SetLabel(std::string_view label) {
  if (options_.label.empty()) label_ = label;
}

Item* Emitter::Begin(uint64_t line) {
  item_.Clear();
  item_.line = line;
  return &item_;
}

absl::Status Emitter::Emit() {
  item_.path = path_;
  if (!needs_labels()) item_.labels.clear();
  if (!label_.empty()) item_.label = label_;
  if (!item_.error.ok() && place_ != Place::kSent) return Deliver();
  if (needs_labels() && options_.label_separator.empty() &&
      options_.labels != InputOptions::Labels::kOneAsWritten) {
    TAMIS_RETURN_IF_ERROR(lists_.Add(item_.label));
  }
  if (place_ && !LabelByPlace()) return absl::OkStatus();
  return options_.attached ? EmitAttached() : Deliver();
}

absl::Status Emitter::EmitError(uint64_t line, const absl::Status& error) {
  Begin(line)->error = error;
  return Emit();
}

absl::Status Emitter::WrongEncoding() const {
  return BadData(
      "it is not valid {}; name the file's encoding, as in --encoding "
      "windows-1252",
      options_.encoding.empty() ? "UTF-8" : options_.encoding);
}

void Emitter::Finish(std::string_view input) {
  constexpr std::array<std::string_view, 3> kReasons = {
      "deleted", "marked as spam, but not in Junk",
      "not in the inbox, an archive or Junk"};
  for (const auto& [why, count] : omissions_) {
    Note(fmt::format("{}: left out {} {} {}", input, count,
                     count == 1 ? "message that is" : "messages that are",
                     kReasons[static_cast<size_t>(why)]));
  }
  omissions_.clear();
  place_.reset();
  SetLabel("");
}

// Returns false if the message is left out.
bool Emitter::LabelByPlace() {
  const Place place = place_ == Place::kOther
                          ? PlaceOfGmailLabels(GmailLabels(item_.content))
                          : *place_;
  if (place == Place::kTrash) {
    LeaveOut(Omission::kDeleted);
  } else if (place == Place::kOther) {
    LeaveOut(Omission::kElsewhere);
  } else if (place == Place::kSent) {
    if (options_.on_sent) options_.on_sent(item_.content);
    // A whole folder is named among those that are skipped.
    if (place_ != Place::kSent) LeaveOut(Omission::kElsewhere);
  } else if (place == Place::kInbox && HasSpamVerdict(item_.content)) {
    LeaveOut(Omission::kMarkedAsSpam);
  } else {
    item_.label = place == Place::kJunk ? "spam" : "ham";
    return true;
  }
  return false;
}

absl::Status Emitter::EmitAttached() {
  std::vector<std::string> messages;
  if (item_.type == Document::Type::kMail) {
    messages = AttachedMessages(item_.content);
  }
  if (messages.empty()) {
    item_.error = BadData(
        "it has no attached message; a report has to forward the message as "
        "an attachment");
    return Deliver();
  }
  const std::string report = item_.Name();
  const std::string label = item_.label;
  const uint64_t line = item_.line;
  for (size_t i = 0; i < messages.size(); ++i) {
    Item* item = Begin(line);
    item->type = Document::Type::kMail;
    item->content = std::move(messages[i]);
    item->label = label;
    item->id = fmt::format("{}#{}", report, i + 1);
    item->path = path_;
    TAMIS_RETURN_IF_ERROR(Deliver());
  }
  return absl::OkStatus();
}

// A reader fills in a cell as `label`, or a list as `labels`.
void Emitter::SettleLabels() {
  if (options_.labels == InputOptions::Labels::kAny) {
    if (options_.need_labels) {
      SplitLabels(item_.label, options_.label_separator, &item_.labels);
    }
    item_.label.clear();
  } else if (item_.labels.size() == 1) {
    item_.label.swap(item_.labels[0]);
    item_.labels.clear();
  }
}

absl::Status Emitter::Deliver() {
  SettleLabels();
  item_.number = ++count_;
  if (item_.error.ok()) item_.error = Check(item_);
  return sink_->Add(&item_);
}

absl::Status Emitter::Check(const Item& item) const {
  const auto valid = [](const Cell& cell) { return IsUtf8(cell.value); };
  if (item.type != Document::Type::kMail &&
      !(IsUtf8(item.content) && IsUtf8(item.label) && IsUtf8(item.id) &&
        std::ranges::all_of(item.labels, IsUtf8) &&
        std::ranges::all_of(item.cells, valid) &&
        std::ranges::all_of(item.columns, valid))) {
    return WrongEncoding();
  }
  const auto is_error = [](std::string_view label) {
    return Trim(label) == "#N/A";
  };
  if (options_.need_labels &&
      (is_error(item.label) || std::ranges::any_of(item.labels, is_error))) {
    return BadData("it has no label, but a spreadsheet's #N/A");
  }
  if (options_.labels == InputOptions::Labels::kAny) {
    return item.labels.size() > kMaxLabels
               ? OverLimit("it has more than {} labels", kMaxLabels)
               : absl::OkStatus();
  }
  if (!item.labels.empty()) {
    return BadData("it has several labels, which takes --multi-label");
  }
  if (options_.need_labels && Trim(item.label).empty()) {
    return BadData("it has no label");
  }
  return absl::OkStatus();
}

}  // namespace tamis
