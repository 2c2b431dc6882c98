#include "classifier/featurizer.h"

#include "mail/message_parser.h"
#include "model/recipe.h"
#include "text/row.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

struct Workspace {
  size_t largest_document = 0;
  MessageParser parser;
  Fields fields;
  Vectorizer vectorizer;
  RowEncoder rows;
  std::string text;
};

thread_local std::unique_ptr<Workspace> thread_workspace;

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
    : options_(std::move(options)), lengths_(RecipeOf(options_).lengths) {}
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

void Featurizer::FreeBuffers(size_t kept_bytes) {
  if (thread_workspace != nullptr &&
      thread_workspace->largest_document > kept_bytes) {
    thread_workspace = nullptr;
  }
}

ModelOptions Featurizer::OptionsFor(const Document& first) const {
  ModelOptions options = options_;
  options.profile = ProfileFor(options_, first);
  return options;
}

absl::StatusOr<Features> Featurizer::Extract(const Document& document) const {
  TAMIS_ASSIGN_OR_RETURN(const Named named,
                         ExtractNamed(document, Vectorizer::Names::kNone));
  return named.features;
}

absl::StatusOr<Featurizer::Named> Featurizer::ExtractNamed(
    const Document& document, Vectorizer::Names names) const {
  if (thread_workspace == nullptr)
    thread_workspace = std::make_unique<Workspace>();
  Workspace& workspace = *thread_workspace;
  workspace.largest_document =
      std::max(workspace.largest_document, document.content.size());
  Fields& fields = workspace.fields;
  if (document.type != Document::Type::kMail &&
      document.content.size() > kMaxDocumentBytes) {
    return OverLimit("the document is larger than the limit of {} MiB",
                     kMaxDocumentBytes >> 20);
  }
  const bool row = document.type == Document::Type::kRow;
  if (row != (options_.kind == Kind::kTable)) {
    return row ? BadData("a row needs a model of the table kind")
               : BadData("a table model takes rows, not text or mail");
  }
  if (row) {
    TAMIS_RETURN_IF_ERROR(
        workspace.rows.Encode(document.cells, options_, &workspace.text));
    return Named{{.row = workspace.text}};
  }

  const bool mail_model = ProfileFor(options_, document) == Profile::kMail;
  std::string_view text = document.content.substr(0, kMaxDocumentBytes);
  if (document.type == Document::Type::kMail) {
    workspace.parser.Parse(text, &fields);
    text = fields.body;
    if (!mail_model) {
      text = workspace.text.assign(fields.subject).append("\n").append(text);
      fields.Clear();
    }
  } else {
    if (!IsUtf8(text)) return BadData("the text is not valid UTF-8");
    fields.Clear();
    if (mail_model) fields.body = Utf8Prefix(text, kMaxTextBytes);
  }
  for (const auto& [tag, pattern] : patterns_) {
    if (RE2::PartialMatch(ToRe2(Utf8Prefix(text, kMaxTextBytes)), *pattern) ||
        RE2::PartialMatch(ToRe2(fields.subject), *pattern)) {
      fields.AddTag("pattern", tag);
    }
  }

  Vectorizer& vectorizer = workspace.vectorizer;
  const Vectorizer::Options how = {
      lengths_, options_.ngrams, options_.bits,
      names == Vectorizer::Names::kFeatures || CountsRepeats(options_.kind),
      names};
  const SparseVector vector = mail_model
                                  ? vectorizer.FromMail(fields, how)
                                  : vectorizer.FromText(text, fields, how);
  return Named{{vector}, vectorizer.names()};
}

}  // namespace tamis
