// Files, folders and streams as documents. docs/inputs.md has the rules.

#ifndef TAMIS_INPUT_INPUT_H_
#define TAMIS_INPUT_INPUT_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "input/pipe_watcher.h"
#include "tamis/batch.h"
#include "tamis/document.h"
#include "tamis/options.h"
#include "tamis/result.h"

namespace tamis {

inline constexpr size_t kMaxColumns = 16384;

enum class Format {
  kAuto,
  kLines,
  kTsv,
  kCsv,
  kJsonl,
  kFastText,
  kMail,
  kMbox,
  kMaildir,
  kFolder,
  kIndex,
};

absl::StatusOr<Format> ParseFormat(std::string_view name);

struct InputOptions {
  // Whether they speak of columns, so that the input must have such.
  bool NamesColumns() const;

  Format format = Format::kAuto;
  std::string encoding;  // Of rows without a byte-order mark; UTF-8 if empty.
  std::string sheet;     // Of a workbook: a name, or a number from 1.

  // What the documents are for.
  Profile profile = Profile::kUndecided;
  bool table = false;                      // Rows of cells, not texts.
  std::vector<std::string> table_columns;  // Those the model has, if any.
  // Columns that options speak of, and so must be there, each with its option.
  std::vector<std::pair<std::string, std::string>> named_columns;
  // What the model remembers of the files that it has learned.
  std::vector<std::string> model_text_columns, model_feature_columns;
  std::string model_label_column;
  std::vector<std::string> model_indicator_columns;
  char model_decimal_mark = 0;
  bool keep_columns = false;
  bool need_labels = false;
  // How many labels a document has. By default it has one, and cells that look
  // like lists are a failure, unless they are among the `known_labels`.
  enum class Labels { kOne, kOneAsWritten, kAny } labels = Labels::kOne;
  std::vector<std::string> known_labels;
  std::string label_separator;  // Empty for a comma.

  std::string label;  // For every document.
  // With `label_from_folder`, gets at least the headers of each message in a
  // Sent folder.
  std::function<void(std::string_view)> on_sent;
  bool label_from_folder = false;
  bool attached = false;  // The messages attached to each one stand for it.

  // Names, or numbers from 1. Empty for the model's, if a file has those, and
  // otherwise for "text", "label" and "id".
  std::vector<std::string> text_columns;
  std::string label_column, id_column;
  std::vector<std::string> feature_columns;  // Cells beside the text.
  // In place of the label's column: one for each label, with 0 or 1.
  std::vector<std::string> indicator_columns;
  std::string weight_column;
  bool weights_are_optional = false;
  // '.' or ','. 0 for the one that a file's numbers show, or else the model's.
  char decimal_mark = 0;
  std::optional<bool> header;  // Whether rows have one; by default, look.
  bool quotes = true;
};

// The options for documents that are meant for a model.
InputOptions InputOptionsFor(const ModelInfo& model);

// One document, or the place of one that could not be read.
struct Item {
  // Empties it, keeping its buffers.
  void Clear();

  Document document() const;
  Example example() const { return {document(), label, labels, weight}; }

  // `label`, or else `labels`.
  std::span<const std::string> AllLabels() const {
    return label.empty() ? std::span(labels) : std::span(&label, 1);
  }

  // What results call it: its own id or place, or else its number.
  std::string Name() const;

  // `status`, with the file and line before its message.
  absl::Status Locate(const absl::Status& status) const;

  absl::Status error;
  Document::Type type = Document::Type::kText;
  std::string content;
  std::vector<Cell> spare_cells;  // Clear() keeps their memory for reuse.
  std::vector<Cell> cells;
  std::string label;
  // In place of `label`, with Labels::kAny. Otherwise, several are an error.
  std::vector<std::string> labels;
  double weight = 1;
  std::string id;  // A row's own, or a message's place in a mailbox.
  std::string path;
  uint64_t line = 0;    // Where it starts in its file; 0 if it is the file.
  uint64_t number = 0;  // Among all items, from 1.

  // With keep_columns: the whole row, and which values are JSON, not strings.
  std::vector<Cell> columns;
  std::vector<bool> is_json;
};

// Receives what is read. A failure stops the reading.
class ItemSink : public PipeWatcher {
 public:
  // An input begins. The name is empty for standard input.
  virtual absl::Status Start(std::string_view /*name*/) {
    return absl::OkStatus();
  }

  // May swap `*item` for an old one, to reuse its buffers.
  virtual absl::Status Add(Item* item) = 0;

  // Something that the user should know.
  virtual void Note(std::string_view /*text*/) {}
};

// Reads each path, or standard input for "-". A bad document becomes an Item
// with an error; only a file that cannot be understood at all is a failure.
absl::Status ReadInputs(std::span<const std::string> paths,
                        const InputOptions& options, ItemSink* sink);

// The same for the bytes of a file that is not here: a workbook, or a file that
// is not compressed. Its `name` may tell its format. It never leads to another
// file.
absl::Status ReadBytes(std::string_view name, std::string_view bytes,
                       const InputOptions& options, ItemSink* sink);

}  // namespace tamis

#endif  // TAMIS_INPUT_INPUT_H_
