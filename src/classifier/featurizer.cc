#include "classifier/featurizer.h"

#include <sched.h>

#include <array>
#include <atomic>
#include <cmath>

#include "mail/message_parser.h"
#include "model/reports.h"
#include "text/numbers.h"
#include "text/row.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// Buffers that have served a larger document are not kept.
constexpr size_t kKeptDocumentBytes = size_t{512} << 10;
constexpr size_t kShelves = 256;

// Buffers are kept by the core that used them last, in whose cache they are.
template <typename Buffers>
std::atomic<Buffers*>& Shelf() {
  struct alignas(64) Place {
    std::atomic<Buffers*> buffers;
  };
  static std::array<Place, kShelves> shelves;
  return shelves[static_cast<size_t>(sched_getcpu()) % kShelves].buffers;
}

// Numbers that are close share ranges: from a power of 16 to the next, from a
// power of 2 to the next, and a quarter and a sixteenth of that.
void AddRanges(std::string_view column, double number, Fields* fields) {
  if (number == 0) return;
  const double size = std::abs(number);
  const double octave = std::ldexp(1, std::ilogb(size));
  const double wide = std::ldexp(1, std::ilogb(size) & ~3);
  const auto add = [&](double low, double high) {
    if (number < 0) low = -std::exchange(high, -low);
    fields->Add({Fields::Type::kCell, kBody, column,
                 fmt::format("{} to {}", low, high)});
  };
  add(wide, 16 * wide);
  for (const double width : {octave, octave / 4, octave / 16}) {
    const double low = std::floor(size / width) * width;
    add(low, low + width);
  }
}

Profile ProfileFor(const ModelOptions& options, const Document& document) {
  if (options.profile != Profile::kUndecided) return options.profile;
  return document.type == Document::Type::kMail ? Profile::kMail
                                                : Profile::kText;
}

bool CountsRepeats(Kind kind) {
  return kind == Kind::kMultinomial || kind == Kind::kComplement;
}

}  // namespace

Featurizer::Featurizer(ModelOptions options)
    : options_(std::move(options)), recipe_(RecipeOf(options_)) {}
Featurizer::~Featurizer() = default;

absl::StatusOr<std::shared_ptr<const Featurizer>> Featurizer::Make(
    const ModelOptions& options) {
  std::shared_ptr<Featurizer> featurizer(new Featurizer(options));
  for (const auto& [name, pattern] : options.patterns) {
    auto expression = std::make_unique<RE2>(pattern, RE2::Quiet);
    if (!expression->ok()) {
      return WithRemedy(
          "pattern", BadUsage("the pattern {}: {}", name, expression->error()));
    }
    featurizer->patterns_.emplace_back(name, std::move(expression));
  }
  return featurizer;
}

ModelOptions Featurizer::OptionsFor(const Document& first) const {
  ModelOptions options = options_;
  options.profile = ProfileFor(options_, first);
  return options;
}

struct Featurizer::Reader::Buffers {
  size_t largest_document = 0;
  MessageParser parser;
  Fields fields;
  Vectorizer vectorizer;
  RowEncoder rows;
  std::string text, row;
  Signature signature;
};

Featurizer::Reader::Reader(const Featurizer& featurizer)
    : featurizer_(featurizer), buffers_(Shelf<Buffers>().exchange(nullptr)) {
  if (buffers_ == nullptr) buffers_ = std::make_unique<Buffers>();
}

Featurizer::Reader::~Reader() {
  if (std::exchange(buffers_->largest_document, 0) > kKeptDocumentBytes) return;
  buffers_.reset(Shelf<Buffers>().exchange(buffers_.release()));
}

absl::StatusOr<Features> Featurizer::Reader::Extract(const Document& document,
                                                     std::string_view user) {
  TAMIS_ASSIGN_OR_RETURN(
      const Named named,
      ExtractNamed(document, Vectorizer::Names::kNone, user));
  return named.features;
}

std::string_view Featurizer::Reader::cells() const { return buffers_->row; }

absl::Status Featurizer::Reader::AddCells(const Document& document) {
  const ModelOptions& options = featurizer_.options_;
  TAMIS_RETURN_IF_ERROR(
      buffers_->rows.Encode(document.cells, options, &buffers_->row));
  ForEachCell(buffers_->row, [&](auto column, auto value) {
    const std::optional<double> number = PlainValue(value);
    if (number && IsNumericColumn(column, 1, 1, options)) {
      AddRanges(column, *number, &buffers_->fields);
      if (*number != 0) return;
    }
    buffers_->fields.Add(
        {Fields::Type::kCell, kBody, column, CategoryKey(value)});
  });
  return absl::OkStatus();
}

absl::StatusOr<Featurizer::Named> Featurizer::Reader::ExtractNamed(
    const Document& document, Vectorizer::Names names, std::string_view user) {
  const ModelOptions& options = featurizer_.options_;
  Buffers& buffers = *buffers_;
  buffers.largest_document =
      std::max(buffers.largest_document, document.content.size());
  buffers.row.clear();
  readings_ = 0;
  Fields& fields = buffers.fields;
  const bool mail = document.type == Document::Type::kMail;
  if (!mail && document.content.size() > kMaxDocumentBytes) {
    return OverLimit("the document is larger than the limit of {} MiB",
                     kMaxDocumentBytes >> 20);
  }
  const bool row = document.type == Document::Type::kRow;
  if (row != (options.kind == Kind::kTable)) {
    return row ? BadData(
                     "a row needs a model of the table kind, or else a text "
                     "beside it")
               : BadData("a table model takes rows, not text or mail");
  }
  if (row) {
    TAMIS_RETURN_IF_ERROR(
        buffers.rows.Encode(document.cells, options, &buffers.row));
    return Named{{.row = buffers.row}};
  }

  const bool mail_model = ProfileFor(options, document) == Profile::kMail;
  std::string_view text = document.content.substr(0, kMaxDocumentBytes);
  if (mail) {
    buffers.parser.Parse(text, &fields);
    text = fields.body;
    if (!mail_model) {
      text = buffers.text.assign(fields.subject).append("\n").append(text);
      fields.Clear();
    }
  } else {
    if (!IsUtf8(text)) return BadData("the text is not valid UTF-8");
    fields.Clear();
    if (mail_model) fields.body = Utf8Prefix(text, kMaxTextBytes);
    if (!document.cells.empty()) TAMIS_RETURN_IF_ERROR(AddCells(document));
  }
  for (const auto& [tag, pattern] : featurizer_.patterns_) {
    if (RE2::PartialMatch(ToRe2(Utf8Prefix(text, kMaxTextBytes)), *pattern) ||
        RE2::PartialMatch(ToRe2(fields.subject), *pattern)) {
      fields.AddTag("pattern", tag);
    }
  }

  Vectorizer& vectorizer = buffers.vectorizer;
  last_ = {mail_model ? vectorizer.FromMail(fields, How(names))
                      : vectorizer.FromText(text, fields, How(names))};
  if (options.per_user) last_.user = user;
  if (mail_model && !user.empty() && !options.multi_label) {
    buffers.signature =
        Signature::Of(mail ? document.content : "", last_.vector);
    last_.row = BytesOf(buffers.signature);
    last_.user = user;
  }
  if (mail && mail_model) readings_ = buffers.parser.readings().size();
  return Named{last_, vectorizer.names()};
}

Featurizer::Named Featurizer::Reader::ExtractReading(size_t reading,
                                                     Vectorizer::Names names) {
  buffers_->fields.body = buffers_->parser.readings()[reading];
  last_.vector = buffers_->vectorizer.FromMail(buffers_->fields, How(names));
  return {last_, buffers_->vectorizer.names()};
}

Vectorizer::Options Featurizer::Reader::How(Vectorizer::Names names) const {
  const ModelOptions& options = featurizer_.options_;
  const bool listing = names == Vectorizer::Names::kFeatures;
  return {featurizer_.recipe_.lengths,
          options.ngrams,
          options.bits,
          listing || CountsRepeats(options.kind),
          names,
          options.kind == Kind::kCorrected && !listing
              ? featurizer_.recipe_.cell_copies
              : 1,
          !featurizer_.recipe_.earlier && !options.korean_by_words};
}

}  // namespace tamis
