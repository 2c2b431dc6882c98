#include "input/layout.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "input/formulas.h"
#include "input/row_parser.h"
#include "input/survey_headings.h"
#include "text/normalizer.h"
#include "text/numbers.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kSampledRows = 200;
constexpr size_t kSampledBytes = size_t{256} << 10;
constexpr size_t kMaxHeaderBytes = size_t{4} << 20;
constexpr size_t kMaxNameLength = 200;

struct SampleRow {
  size_t filled() const {
    return static_cast<size_t>(std::ranges::count_if(
        fields, [](const std::string& field) { return !field.empty(); }));
  }

  std::vector<std::string> fields;  // Trimmed.
  size_t start = 0, end = 0;        // In bytes.
  uint64_t first_line = 0, last_line = 0;
  std::vector<std::string> names;  // Of the columns, if this is the header.
};

// The first rows that are not blank, as one delimiter would have them.
struct Sample {
  char delimiter;
  std::vector<SampleRow> rows;
};

Sample TakeSample(std::string_view bytes, char delimiter, bool quotes) {
  Stream stream = Stream::Of(bytes);
  Sample sample{delimiter};
  RowParser parser(delimiter, quotes);
  size_t offset = 0;
  uint64_t lines = 0;
  for (Row row;
       sample.rows.size() < kSampledRows && parser.Peek(&stream, offset, &row);
       offset += row.bytes, lines += row.lines) {
    if (row.blank() || !row.error.ok()) continue;
    SampleRow& kept = sample.rows.emplace_back(SampleRow{
        {}, offset, offset + row.bytes, lines + 1, lines + row.lines});
    for (const auto field : row.fields) {
      kept.fields.emplace_back(Trim(Undefused(field)));
    }
  }
  return sample;
}

// A sheet's rows end at their last values. This makes them equally wide, and
// counts them as one line each, as a spreadsheet program does.
Sample TakeSampleOfSheet(std::string_view bytes) {
  Sample sample = TakeSample(bytes, ',', /*quotes=*/true);
  size_t width = 0;
  uint64_t breaks = 0;  // Inside cells.
  for (SampleRow& row : sample.rows) {
    width = std::max(width, row.fields.size());
    const uint64_t number = row.first_line - breaks;
    breaks += row.last_line - row.first_line;
    row.first_line = row.last_line = number;
  }
  for (SampleRow& row : sample.rows) row.fields.resize(width);
  return sample;
}

// Sets the `names` of the rows that could be the header.
void NameColumns(Sample* sample) {
  std::vector<SampleRow>& rows = sample->rows;
  for (size_t i = 0; i < std::min(rows.size(), kMaxTitleRows); ++i) {
    rows[i].names = i + 1 < rows.size()
                        ? NamesWithChoices(rows[i].fields, rows[i + 1].fields)
                        : rows[i].fields;
  }
}

// The most common number of fields, and how many fields such rows have in all
// beyond their first.
std::pair<size_t, size_t> UsualWidth(const Sample& sample) {
  std::map<size_t, size_t> rows;
  for (const SampleRow& row : sample.rows) ++rows[row.fields.size()];
  std::pair<size_t, size_t> best;
  for (const auto& [width, count] : rows) {
    if (count >= best.second) best = {width, count};
  }
  return {best.first, best.first > 1 ? best.second : 0};
}

// Equal for names that differ only in case and surrounding spaces.
std::string NameKey(std::string_view name) {
  name = Trim(name);
  return name.size() > kMaxNameLength || IsAscii(name)
             ? Lower(name)
             : std::string(Trim(FoldCase(name)));
}

class NameSet {
 public:
  explicit NameSet(const std::vector<std::string>& names) {
    for (const std::string& name : names) keys_.insert(NameKey(name));
  }

  bool Has(std::string_view name) const {
    return keys_.contains(NameKey(name));
  }

 private:
  absl::flat_hash_set<std::string> keys_;
};

// Whether a field could be a column's name rather than a text.
bool IsNameLike(std::string_view field) {
  constexpr size_t kMaxBytes = 40;
  static const RE2 kName(
      R"([A-Za-z_\x80-\xff][\w\x80-\xff]*([ .-][\w\x80-\xff]+)?)", RE2::Latin1);
  return field.size() <= kMaxBytes && RE2::FullMatch(ToRe2(field), kName);
}

bool IsUsualName(std::string_view field) {
  static const RE2 kName(
      "(?i)(text|label|id|class|category|sentiment|review|message|sentence|"
      "content|body|comment|tweet|target|subject)s?");
  return RE2::FullMatch(ToRe2(field), kName);
}

class LayoutFinder {
 public:
  LayoutFinder(Format format, Emitter* out)
      : format_(format), out_(out), options_(out->options()) {
    chosen_ = options_.NamesColumns() || options_.header.value_or(false);
  }

  // Gives nothing if a header may yet come, unless `whole` says that it won't.
  absl::StatusOr<std::optional<Layout>> Find(std::string_view bytes,
                                             bool whole) {
    std::vector<Sample> samples;
    if (out_->is_sheet()) {
      samples.push_back(TakeSampleOfSheet(bytes));
    } else {
      for (const char delimiter :
           std::string_view(format_ == Format::kTsv ? "\t,;|" : ",;\t|")) {
        samples.push_back(TakeSample(bytes, delimiter, options_.quotes));
      }
    }
    for (Sample& sample : samples) NameColumns(&sample);
    ColumnNames columns = ChooseColumns(
        options_, [&](std::string_view name) { return Names(samples, name); });
    text_ = std::move(columns.text);
    label_ = std::move(columns.label);
    id_ = std::move(columns.id);
    features_ = std::move(columns.features);
    indicators_ = std::move(columns.indicators);
    if (options_.header.value_or(true)) {
      if (const auto [sample, row] = NamedHeader(samples); sample != nullptr) {
        // The next row may name the columns that this one does not.
        if (!whole && row + 1 == sample->rows.size() &&
            sample->rows[row].filled() < sample->rows[row].fields.size()) {
          return std::nullopt;
        }
        return Resolve(*sample, row, /*header=*/true);
      }
    }
    if (format_ == Format::kTsv && !chosen_) {
      if (!options_.header.value_or(true)) return Layout{.bare = true};
      return ResolveBare(TakeSample(bytes, '\t', /*quotes=*/false));
    }
    const bool numbered =
        ParseNumber<size_t>(options_.table ? label_ : text_[0]).has_value();
    const Sample& sample = *std::ranges::max_element(
        samples, {}, [](const Sample& one) { return UsualWidth(one).second; });
    if (sample.rows.empty() ||
        (!whole && !numbered && sample.rows.size() < kMaxTitleRows)) {
      return std::nullopt;
    }
    // A title is narrower than the rows, or has a single cell filled.
    const size_t width = UsualWidth(sample).first;
    size_t row = 0;
    while (row + 1 < sample.rows.size() && width > 1 &&
           options_.header.value_or(true) &&
           (sample.rows[row].fields.size() < width ||
            sample.rows[row].filled() < 2)) {
      ++row;
    }
    if (row >= kMaxTitleRows || row + 1 == sample.rows.size()) row = 0;
    const bool header =
        options_.header.value_or(!numbered || StartsWithHeader(sample, row));
    if (numbered && !options_.header && header) {
      out_->Note(
          fmt::format("{}: line {} is taken as the header; if it is a row, "
                      "give --no-header",
                      out_->path(), sample.rows[row].first_line));
    }
    return Resolve(sample, header ? row : 0, header);
  }

 private:
  // Whether a row that could be the header has the field `name`.
  static bool Names(const std::vector<Sample>& samples, std::string_view name) {
    for (const Sample& sample : samples) {
      for (size_t i = 0; i < std::min(sample.rows.size(), kMaxTitleRows); ++i) {
        if (NameSet(sample.rows[i].names).Has(name)) return true;
      }
    }
    return false;
  }

  // The first of the rows that name most of the wanted columns, with the
  // delimiter that makes it widest.
  std::pair<const Sample*, size_t> NamedHeader(
      const std::vector<Sample>& samples) const {
    std::pair<const Sample*, size_t> best = {nullptr, 0};
    std::tuple<size_t, int64_t, size_t> best_score;
    const std::vector<std::string>& wanted =
        options_.table ? options_.table_columns : text_;
    for (const Sample& sample : samples) {
      for (size_t i = 0; i < std::min(sample.rows.size(), kMaxTitleRows); ++i) {
        const std::vector<std::string>& fields = sample.rows[i].names;
        const NameSet present(fields);
        const auto named = [&](const std::string& name) {
          return !ParseNumber<size_t>(name) && present.Has(name);
        };
        const size_t found =
            static_cast<size_t>(std::ranges::count_if(wanted, named)) +
            (named(label_) ? 1 : 0);
        // In `label<TAB>text` rows, one such word may be a row's own.
        const bool doubtful = format_ == Format::kTsv && !chosen_ &&
                              found + (named(id_) ? 1 : 0) < 2 &&
                              (i > 0 || !named(text_[0]));
        const std::tuple score(
            found, -static_cast<int64_t>(sample.rows[i].start), fields.size());
        if (found > 0 && !doubtful && score > best_score) {
          best = {&sample, i};
          best_score = score;
        }
      }
    }
    return best;
  }

  static size_t Repeats(const Sample& sample, size_t row, size_t column) {
    const std::string& value = sample.rows[row].fields[column];
    return static_cast<size_t>(
        std::ranges::count_if(sample.rows, [&](const SampleRow& other) {
          return column < other.fields.size() &&
                 SameName(other.fields[column], value);
        }));
  }

  // Whether a column has numbers or dates under words, or a few repeated
  // answers under a question. A survey may have two more rows of headings.
  static bool HeadsColumn(const Sample& sample, size_t row, size_t column) {
    constexpr size_t kMoreHeadings = 2;
    static const RE2 kFigure(R"([^\pL]*\d[^\pL]*(T[\d:.+-]+Z?|[AaPp][Mm].*)?)");
    static const RE2 kWord(R"(\pL{4}|\p{Lo}|\?$)");
    const std::string& head = sample.rows[row].fields[column];
    size_t figures = 0;
    size_t values = 0;
    absl::flat_hash_set<std::string> distinct;
    for (size_t i = row + 1; i < sample.rows.size(); ++i) {
      const std::vector<std::string>& fields = sample.rows[i].fields;
      if (column >= fields.size() || fields[column].empty()) continue;
      const bool figure = RE2::FullMatch(fields[column], kFigure);
      figures += figure ? 1 : 0;
      values += figure || figures > 0 || i > row + kMoreHeadings ? 1 : 0;
      distinct.insert(fields[column]);
    }
    if (figures > 0 && figures == values) {
      return RE2::PartialMatch(head, kWord) && !EqualsIgnoreCase(head, "null");
    }
    return head.ends_with('?') && 3 * distinct.size() <= values;
  }

  // Names do not come again in their columns, and are short or unlike the
  // values under them.
  static bool StartsWithHeader(const Sample& sample, size_t row) {
    const std::vector<std::string>& fields = sample.rows[row].fields;
    size_t names = 0;
    bool unlike = false;
    for (size_t column = 0; column < fields.size(); ++column) {
      if (fields[column].empty()) continue;
      if (Repeats(sample, row, column) > 1 && sample.rows.size() > 1)
        return false;
      names += IsNameLike(fields[column]) ? 1 : 0;
      unlike = unlike || HeadsColumn(sample, row, column);
    }
    return unlike || 2 * names > sample.rows[row].filled();
  }

  // Whether the rows are `text<TAB>label`.
  static bool IsReversed(std::span<const SampleRow> rows) {
    absl::flat_hash_set<std::string> firsts;
    absl::flat_hash_set<std::string> seconds;
    size_t phrases = 0;
    for (const SampleRow& row : rows) {
      if (row.fields.size() != 2 || row.fields[1].empty()) continue;
      firsts.insert(row.fields[0]);
      seconds.insert(row.fields[1]);
      phrases += row.fields[0].size() > 2 * row.fields[1].size() ? 1 : 0;
    }
    return firsts.size() >= 2 * seconds.size() + 1 && 2 * phrases > rows.size();
  }

  // Fails if what should be `label<TAB>text` has a header or other columns.
  absl::StatusOr<std::optional<Layout>> ResolveBare(
      const Sample& sample) const {
    Layout layout{.bare = true, .delimiter = '\t'};
    const auto first = std::ranges::find_if(
        sample.rows, [](const SampleRow& row) { return row.filled() > 1; });
    if (first == sample.rows.end()) return layout;
    const std::span rows(first, sample.rows.end());
    const size_t row = sample.rows.size() - rows.size();
    const bool others_repeat = rows.size() > 1 &&
                               Repeats(sample, row + 1, 0) > 2 &&
                               !std::ranges::all_of(rows[1].fields, IsNameLike);
    const bool header =
        StartsWithHeader(sample, row) &&
        (std::ranges::any_of(first->fields, IsUsualName) || others_repeat);
    const bool wide = sample.rows.size() > 1 &&
                      std::ranges::all_of(rows, [](const auto& each) {
                        return each.filled() > 2;
                      });
    if (header || wide || IsReversed(rows)) {
      return BadData(
          "it is not plain label<TAB>text, and has no column 'text'. Line {} "
          "has: {}. Choose columns by name or number with --text-column and "
          "--label-column, or give --no-header",
          first->first_line,
          OneLine(fmt::to_string(fmt::join(first->fields, " | "))));
    }
    // A spreadsheet writes a title as a row with one cell filled.
    for (size_t i = 0;
         i < row && sample.rows[i].fields.size() > 1 &&
         Repeats(sample, i, 0) == 1 && !sample.rows[i].fields[0].empty();
         ++i) {
      layout.skipped_bytes = sample.rows[i].end;
      layout.skipped_lines = sample.rows[i].last_line;
      out_->Note(fmt::format(
          "{}: line {} is taken as a title; if it is a row, give --no-header",
          out_->path(), layout.skipped_lines));
    }
    // Quotes round every label show a program that quotes all text, as R does.
    const auto quoted = [](const SampleRow& each) {
      return each.fields[0].starts_with('"') && each.fields[0].ends_with('"');
    };
    if (options_.quotes && std::ranges::all_of(rows, quoted)) {
      layout.bare = false;
      layout.names = {"label", "text"};
      layout.label = 0;
      layout.text = {1};
      layout.is_cell = {false, false};
    }
    return layout;
  }

  static absl::StatusOr<std::optional<size_t>> Column(
      const std::vector<std::string>& names, std::string_view wanted,
      std::string_view option, bool required) {
    std::optional<size_t> found;
    for (size_t i = 0; i < names.size(); ++i) {
      if (!SameName(names[i], wanted)) continue;
      if (found) {
        return BadData(
            "columns {} and {} are both named '{}'; give {} a number",
            *found + 1, i + 1, wanted, option);
      }
      found = i;
    }
    const size_t number = ParseNumber<size_t>(wanted).value_or(0);
    if (!found && number >= 1 && number <= names.size()) found = number - 1;
    if (!found && required) return NoSuchColumn(wanted, option, names);
    return found;
  }

  absl::StatusOr<std::optional<Layout>> Resolve(const Sample& sample,
                                                size_t row, bool header) const {
    Layout layout{.delimiter = sample.delimiter,
                  .quotes = options_.quotes || out_->is_sheet()};
    const SampleRow& first = sample.rows[row];
    if (header) {
      layout.header = first.fields;
      layout.names = first.names;
      layout.skipped_bytes = first.end;
      layout.skipped_lines = first.last_line;
    } else {
      for (size_t i = 1;
           i <= std::max(first.fields.size(), UsualWidth(sample).first); ++i) {
        layout.names.push_back(fmt::format("column{}", i));
      }
    }
    if (!std::ranges::all_of(layout.header, IsUtf8)) {
      return BadData("line {} is not valid UTF-8; give the file's --encoding",
                     first.first_line);
    }
    for (const std::string& name : layout.names) {
      // A column without a name holds row numbers, or nothing.
      layout.is_cell.push_back(options_.table && !name.empty());
    }
    SetResultsAside(&layout);
    const std::vector<std::string>& names = layout.names;
    for (const std::string& name : text_) {
      TAMIS_ASSIGN_OR_RETURN(const auto column,
                             Column(names, name, "--text-column", true));
      layout.text.push_back(*column);
    }
    TAMIS_RETURN_IF_ERROR(FindLabels(&layout));
    if (out_->needs_labels() && layout.label) {
      if (std::ranges::count(layout.text, *layout.label) > 0) {
        return BadUsage("--text-column {} is the label's column", label_);
      }
      NoteOtherLabels(names);
    }
    TAMIS_ASSIGN_OR_RETURN(layout.id, Column(names, id_, "--id-column",
                                             !options_.id_column.empty()));
    if (!options_.weight_column.empty()) {
      TAMIS_ASSIGN_OR_RETURN(
          layout.weight,
          Column(names, options_.weight_column, "--weight-column",
                 !options_.weights_are_optional));
    }
    for (const auto column : {layout.label, layout.id, layout.weight}) {
      if (column) layout.is_cell[*column] = false;
    }
    TAMIS_RETURN_IF_ERROR(options_.table ? CheckTableColumns(names)
                                         : FindFeatures(&layout));
    if (options_.table || !features_.empty() || layout.weight) {
      FindDecimalMark(sample, &layout);
    }
    return layout;
  }

  absl::Status FindLabels(Layout* layout) const {
    if (indicators_.empty()) {
      TAMIS_ASSIGN_OR_RETURN(layout->label,
                             Column(layout->names, label_, "--label-column",
                                    out_->needs_labels()));
    }
    for (const std::string& name : indicators_) {
      if (!out_->needs_labels()) break;
      TAMIS_ASSIGN_OR_RETURN(const auto column, Column(layout->names, name,
                                                       "--label-column", true));
      layout->indicators.push_back(*column);
    }
    return absl::OkStatus();
  }

  // A table that `score` or `suggest` wrote has both its verdicts and the
  // input's labels. Either may be meant, as the verdicts may be corrected.
  void NoteOtherLabels(const std::vector<std::string>& names) const {
    const std::string other =
        SameName(label_, "label") ? "input_label" : "label";
    if (!options_.label_column.empty() || !NameSet(names).Has(other)) return;
    out_->Note(fmt::format(
        "{}: the labels are those of the column '{}'; for the others, give "
        "--label-column {}",
        out_->path(), OneLine(label_), other));
  }

  absl::Status FindFeatures(Layout* layout) const {
    std::vector<std::string> absent;
    for (const std::string& name : features_) {
      TAMIS_ASSIGN_OR_RETURN(const auto column,
                             Column(layout->names, name, "--feature-column",
                                    !options_.feature_columns.empty()));
      if (!column) {
        absent.push_back(name);
      } else if (column == layout->label ||
                 std::ranges::count(layout->indicators, *column) > 0) {
        return BadUsage("--feature-column {} is the label's column", name);
      } else {
        layout->is_cell[*column] = true;
      }
    }
    if (!absent.empty()) NoteAbsent(absent);
    return absl::OkStatus();
  }

  void NoteAbsent(const std::vector<std::string>& columns) const {
    out_->Note(
        fmt::format("{} lacks the model's columns {}; they count as missing",
                    out_->path(), fmt::join(columns, ", ")));
  }

  // In the table that `score` or `suggest` writes, the verdicts are no part of
  // the documents, and a column that made way for one is known by its old name.
  void SetResultsAside(Layout* layout) const {
    static const RE2 kResult(
        R"((input_)*(id|labels?)|probability|status|(label|probability)_\d+)");
    std::vector<std::string>& names = layout->names;
    if (names.size() < 4 || names[0] != "id" || names[2] != "probability" ||
        names[3] != "status") {
      return;
    }
    for (size_t i = 0; i < names.size(); ++i) {
      if (RE2::FullMatch(names[i], kResult)) layout->is_cell[i] = false;
      if (!names[i].starts_with("input_") || NameSet(text_).Has(names[i]) ||
          SameName(names[i], label_)) {
        continue;
      }
      for (const size_t result : {2, 3}) {
        if (!SameName(names[i], "input_" + names[result])) continue;
        names[i] = std::exchange(names[result], "");
        break;
      }
    }
  }

  absl::Status CheckTableColumns(const std::vector<std::string>& names) const {
    const NameSet present(names);
    for (const auto& [name, option] : options_.named_columns) {
      if (!present.Has(name)) return NoSuchColumn(name, option, names);
    }
    std::vector<std::string> absent = options_.table_columns;
    std::erase_if(absent, [&](const auto& name) { return present.Has(name); });
    if (absent.empty()) return absl::OkStatus();
    if (absent.size() == options_.table_columns.size()) {
      return BadData("it has none of the model's columns ({}), only: {}",
                     fmt::join(absent, ", "),
                     Printable(fmt::to_string(fmt::join(names, ", "))));
    }
    NoteAbsent(absent);
    return absl::OkStatus();
  }

  void FindDecimalMark(const Sample& sample, Layout* layout) const {
    int lead = 0;  // Of commas over points.
    for (const SampleRow& row : sample.rows) {
      for (const std::string& field : row.fields) {
        if (const auto mark = EvidentDecimalMark(field))
          lead += mark == ',' ? 1 : -1;
      }
    }
    char mark = options_.model_decimal_mark;
    if (lead != 0) mark = lead > 0 ? ',' : '.';
    if (options_.decimal_mark != 0) mark = options_.decimal_mark;
    layout->mark_is_settled = mark != 0;
    // Only its texts can have another mark than the one that is written here.
    if (out_->is_sheet() && options_.decimal_mark == 0 && mark == ',') {
      layout->mark_is_settled = false;
      mark = '.';
    }
    if (mark == 0) mark = sample.delimiter == ';' ? ',' : '.';
    layout->decimal_mark = mark;
  }

  const Format format_;
  Emitter* const out_;
  const InputOptions& options_;
  std::vector<std::string> text_, features_, indicators_;
  std::string label_, id_;
  bool chosen_ = false;  // Whether the options speak of columns.
};

}  // namespace

ColumnNames ChooseColumns(const InputOptions& options,
                          const std::function<bool(std::string_view)>& has) {
  ColumnNames columns = {options.text_columns, options.label_column,
                         options.id_column, options.feature_columns,
                         options.indicator_columns};
  if (columns.text.empty() &&
      std::ranges::any_of(options.model_text_columns, has)) {
    columns.text = options.model_text_columns;
  }
  if (columns.label.empty() && !options.model_label_column.empty() &&
      has(options.model_label_column)) {
    columns.label = options.model_label_column;
  }
  if (columns.features.empty())
    columns.features = options.model_feature_columns;
  if (columns.indicators.empty() && options.label_column.empty() &&
      std::ranges::any_of(options.model_indicator_columns, has)) {
    columns.indicators = options.model_indicator_columns;
  }
  if (columns.text.empty() && !options.table) columns.text = {"text"};
  if (columns.label.empty()) columns.label = "label";
  if (columns.id.empty()) columns.id = "id";
  return columns;
}

absl::StatusOr<double> ReadWeight(std::string_view cell, char decimal_mark) {
  const std::optional<double> weight = ReadNumber(Trim(cell), decimal_mark);
  if (weight && *weight >= 0 && *weight <= kMaxWeight) return *weight;
  return BadData("its weight '{}' is not a number from 0 to {:.0f}",
                 OneLine(cell, 40), kMaxWeight);
}

bool SameName(std::string_view a, std::string_view b) {
  a = Trim(a);
  b = Trim(b);
  return EqualsIgnoreCase(a, b) ||
         (std::max(a.size(), b.size()) <= kMaxNameLength &&
          !(IsAscii(a) && IsAscii(b)) && NameKey(a) == NameKey(b));
}

absl::Status NoSuchColumn(std::string_view wanted, std::string_view option,
                          const std::vector<std::string>& found) {
  std::string list;
  for (const std::string& name : found) {
    if (name.empty() || list.size() > 1000) continue;
    list += fmt::format("{}'{}'", list.empty() ? "" : ", ",
                        OneLine(name, kMaxNameLength / 4));
  }
  return BadData("it has no column '{}', only {}; choose one with {}{}", wanted,
                 list.empty() ? "unnamed ones" : list, option,
                 option == "--label-column" ? ", or give --label" : "");
}

absl::StatusOr<std::optional<Layout>> FindLayout(Stream* stream, Format format,
                                                 Emitter* out) {
  LayoutFinder finder(format, out);
  // On a pipe, this works from the lines that have come, and waits for another
  // only while it has found no header.
  for (size_t size = 0;;) {
    const std::optional<Stream::Line> line = stream->PeekLine(size);
    TAMIS_RETURN_IF_ERROR(stream->status());
    if (line) size += line->size;
    const std::string_view bytes = stream->buffered();
    size =
        std::max(size, bytes.substr(0, kSampledBytes).find_last_of("\r\n") + 1);
    const bool whole = !line || size >= kSampledBytes;
    TAMIS_ASSIGN_OR_RETURN(
        std::optional<Layout> layout,
        finder.Find(bytes.substr(0, std::min(size, kMaxHeaderBytes)), whole));
    if (layout && layout->skipped_bytes >= kMaxHeaderBytes) {
      return OverLimit("its header is larger than {} MiB",
                       kMaxHeaderBytes >> 20);
    }
    if (layout) return layout;
    if (!whole) continue;
    if (bytes.find_first_not_of(" \t\r\n,;") == std::string_view::npos &&
        !line) {
      return std::nullopt;
    }
    return BadData(
        "it has no header that can be read: a quote is not closed, or it has "
        "more than {} columns",
        kMaxColumns);
  }
}

}  // namespace tamis
