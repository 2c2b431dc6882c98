#include "server/api.h"

#include <algorithm>

#include "classifier/flag_grounds.h"
#include "input/input.h"
#include "input/label_cells.h"
#include "mail/message_parser.h"
#include "server/labelled_rows.h"
#include "server/suggestions.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

using Op = ApiRequest::Op;

// A misspelt column would otherwise count for nothing, in silence.
void WarnOfColumns(const Classifier& classifier, const ApiRequest& request,
                   Result* result) {
  if (request.type != Document::Type::kText || request.cells.empty()) return;
  const std::vector<std::string> columns = classifier.options().feature_columns;
  if (columns.empty()) return;  // Lessons from requests name none.
  for (const Cell& cell : request.cells) {
    if (std::ranges::none_of(columns, [&cell](const std::string& column) {
          return EqualsIgnoreCase(Trim(column), Trim(cell.column));
        })) {
      result->warnings.push_back(
          fmt::format("'{}' is not one of the model's feature columns",
                      OneLine(cell.column, 40)));
    }
  }
}

class Answerer {
 public:
  using Reply = std::function<void(std::string_view, const absl::Status&)>;

  Answerer(std::string_view via, Service* service, const Peer& peer,
           const Reply& reply)
      : via_(via), service_(service), peer_(peer), reply_(reply) {}

  void Answer(const ApiRequest& request) {
    const absl::StatusOr<ServedModel*> model = Admit(request);
    const bool queued = model.ok() && request.changes() && request.type;
    if (!queued || *model != queue_model_) Flush();
    if (!queued) {
      return Send(request, [&](JsonWriter* json) {
        return model.ok() ? Perform(request, *model, json) : model.status();
      });
    }
    absl::StatusOr<std::vector<std::string>> labels =
        LabelsOf(request, **model);
    if (!labels.ok()) {
      Flush();
      service_->NoteRefusal(via_, labels.status());
      return Send(request, [&](JsonWriter*) { return labels.status(); });
    }
    queue_model_ = *model;
    queue_.emplace_back(&request, *std::move(labels));
  }

  void Flush() {
    reading_.reset();
    if (queue_.empty()) return;
    std::vector<Change> changes;
    for (const auto& [request, labels] : queue_) {
      Change& change = changes.emplace_back(
          Change{DocumentOf(*request), {}, request->options});
      if (request->op == Op::kLearn) {
        change.label = "";
        change.labels = labels;
        change.weight = request->weight;
      }
      // Over a socket, an id is often just the request's number.
      change.options.or_without_id = true;
    }
    const auto receipts = service_->Apply(via_, queue_model_, changes);
    for (size_t i = 0; i < receipts.size(); ++i) {
      Send(*queue_[i].first, [&](JsonWriter* json) {
        if (receipts[i].ok()) AddMembers(*receipts[i], json);
        return receipts[i].status();
      });
    }
    queue_.clear();
  }

 private:
  // The field `label` is read as a cell of a file is, and `labels` as written.
  absl::StatusOr<std::vector<std::string>> LabelsOf(const ApiRequest& request,
                                                    const ServedModel& model) {
    if (request.op != Op::kLearn || !request.label) {
      return request.labels.value_or(std::vector<std::string>());
    }
    const std::string label(Trim(*request.label));
    if (std::ranges::all_of(label, absl::ascii_isalnum)) {
      return std::vector{label};
    }
    if (!reading_) {
      TAMIS_ASSIGN_OR_RETURN(const Classifier* classifier, model.classifier());
      TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                             classifier->Describe(/*full=*/false));
      reading_ = InputOptionsFor(info);
    }
    const std::vector<std::string>& known = reading_->known_labels;
    if (std::ranges::count(known, label) > 0) return std::vector{label};
    const bool several = reading_->labels == InputOptions::Labels::kAny;
    if (reading_->label_separator.empty() &&
        !ListDetector(known, several).Add(label).ok()) {
      return BadData(
          "the label '{}' seems to be several{}; if it is one, give it alone "
          "in the list 'labels'",
          OneLine(label),
          several ? ", which go in 'labels'" : ", and the model takes one");
    }
    if (!several) return std::vector{label};
    std::vector<std::string> labels;
    SplitLabels(label, reading_->label_separator, &labels);
    return labels;
  }

  // Large mail is read from its beginning. Admit() refuses any other document.
  Document DocumentOf(const ApiRequest& request) const {
    Document document = request.document();
    document.content = document.content.substr(
        0, service_->limits().mail_bytes(request.changes()));
    return document;
  }

  absl::StatusOr<ServedModel*> Admit(const ApiRequest& request) {
    TAMIS_RETURN_IF_ERROR(request.error);
    const uint64_t limit = service_->limits().message_bytes;
    if (request.content.size() > limit && request.type != Document::Type::kMail)
      return TooLarge(limit);
    TAMIS_ASSIGN_OR_RETURN(
        ServedModel * model,
        request.model.empty() && request.type == Document::Type::kMail
            ? service_->MailModel()
            : service_->Find(request.model));
    if (!request.changes() ||
        (model == authorized_model_ && request.token == authorized_token_)) {
      return model;
    }
    if (absl::Status denied = Service::Authorize(peer_, *model, request.token);
        !denied.ok()) {
      service_->NoteRefusal(via_, denied);
      return denied;
    }
    authorized_model_ = model;
    authorized_token_ = request.token;
    return model;
  }

  absl::Status Perform(const ApiRequest& request, ServedModel* model,
                       JsonWriter* json) {
    const std::string& user = request.options.user;
    if (request.op.value_or(Op::kScore) == Op::kScore) {
      thread_local Result result;
      TAMIS_RETURN_IF_ERROR(
          service_->Score(via_, model, DocumentOf(request), user, &result));
      WarnOfColumns(**model->classifier(), request, &result);
      AddMembers(result, json);
      return absl::OkStatus();
    }
    TAMIS_ASSIGN_OR_RETURN(Classifier * classifier, model->classifier());
    if (request.op == Op::kSuggest)
      return AddSuggestions(*classifier, request, &model->claims(), json);
    if (request.op == Op::kLabelled)
      return AddLabelledRows(*classifier, request, json);
    // Somebody is trying a document out, so this is not counted as traffic.
    if (request.op == Op::kExplain) {
      TAMIS_ASSIGN_OR_RETURN(Explanation explanation,
                             classifier->Explain(DocumentOf(request), user));
      WarnOfColumns(*classifier, request, &explanation.result);
      AddMembers(explanation,
                 FlagGrounds::Of(*classifier, DocumentOf(request), user,
                                 explanation.result, service_->options().trust,
                                 model->path()),
                 request.top, json);
      if (request.type == Document::Type::kMail)
        json->Member("text", ReadableText(DocumentOf(request).content));
      return absl::OkStatus();
    }
    const std::string& batch = request.options.batch;
    Selector selector = {.automatic = request.options.automatic,
                         .disputed = request.disputed};
    if (!batch.empty()) selector.batch = batch;
    if (!user.empty()) selector.user = user;
    TAMIS_ASSIGN_OR_RETURN(const Report report,
                           classifier->Undo(selector, /*dry_run=*/false));
    const Outcome outcome =
        report.outcomes.empty() ? Outcome::kUnknown : Outcome::kForgotten;
    service_->journal().Write(
        fmt::format("undo via={} model={} outcome={} batch={} user={}", via_,
                    LogValue(model->name()), Name(outcome), LogValue(batch),
                    LogValue(user)));
    AddMembers(report, &json->Member("outcome", Name(outcome)));
    return absl::OkStatus();
  }

  // What a reader of the message sees, for showing the words in place.
  static std::string ReadableText(std::string_view message) {
    constexpr size_t kMaxBytes = size_t{64} << 10;
    Fields fields;
    MessageParser().Parse(message, &fields);
    return fmt::format("{}\n\n{}", fields.subject,
                       Utf8Prefix(Trim(fields.body), kMaxBytes));
  }

  // `write` adds members only if it succeeds.
  template <typename Write>
  void Send(const ApiRequest& request, Write write) {
    text_.clear();
    JsonWriter json(&text_);
    json.Open('{');
    if (request.id && request.numeric_id) {
      json.Key("id").Raw(*request.id);
    } else if (request.id) {
      json.Member("id", *request.id);
    }
    const absl::Status status = write(&json);
    if (!status.ok()) AddApiError(status, &json);
    json.Close('}');
    reply_(text_, status);
  }

  const std::string_view via_;
  Service* const service_;
  const Peer& peer_;
  const Reply& reply_;
  std::string text_;
  // Changes that have yet to be made, with their labels.
  std::vector<std::pair<const ApiRequest*, std::vector<std::string>>> queue_;
  std::optional<InputOptions> reading_;  // Of the queue's model, once needed.
  ServedModel* queue_model_ = nullptr;
  ServedModel* authorized_model_ = nullptr;
  std::string_view authorized_token_;
};

}  // namespace

std::optional<Protocol::Step> ThreadNeeded(
    std::span<const ApiRequest> requests) {
  std::optional<Protocol::Step> needed;
  for (const ApiRequest& request : requests) {
    if (request.changes()) return Protocol::Step::kWait;
    if (request.op == Op::kExplain || request.reads_file()) {
      needed = Protocol::Step::kCompute;
    }
  }
  return needed;
}

void AnswerApiRequests(std::string_view via, Service* service, const Peer& peer,
                       std::span<const ApiRequest> requests,
                       const Answerer::Reply& reply) {
  Answerer answerer(via, service, peer, reply);
  for (const ApiRequest& request : requests) answerer.Answer(request);
  answerer.Flush();
}

bool IsTemporary(const absl::Status& error) {
  return absl::IsUnavailable(error) || absl::IsResourceExhausted(error) ||
         absl::IsDeadlineExceeded(error);
}

void AddApiError(const absl::Status& error, JsonWriter* json) {
  AddError(error, json);
  json->Member("retry", IsTemporary(error));
}

}  // namespace tamis
