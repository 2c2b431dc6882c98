#include "server/served_model.h"

#include "util/guarded.h"
#include "util/status.h"

namespace tamis {

ServedModel::ServedModel(std::string name, std::string path,
                         OpenOptions options)
    : name_(std::move(name)),
      path_(std::move(path)),
      options_(std::move(options)),
      saved_(RecentVerdicts::Load(path_)),
      traffic_(saved_),
      failure_(Unavailable("the model is not open yet")) {}

absl::Status ServedModel::Open() {
  if (owned_ == nullptr) {
    absl::StatusOr<std::unique_ptr<Classifier>> opened;
    const absl::Status thrown =
        Guarded([&] { opened = Classifier::Open(path_, options_); });
    if (!opened.ok()) {
      const std::scoped_lock lock(mutex_);
      return failure_ = thrown.ok() ? opened.status() : thrown;
    }
    owned_ = *std::move(opened);
    classifier_ = owned_.get();
  }
  // Kept through a failure, or a damaged text model would draw the mail to it.
  if (const auto info = owned_->Describe(/*full=*/false); info.ok()) {
    const ModelOptions& options = info->options;
    may_take_mail_ =
        options.profile != Profile::kText && options.kind != Kind::kTable;
  }
  return absl::OkStatus();
}

void ServedModel::SaveRecentVerdicts() {
  const RecentVerdicts recent = traffic_.recent();
  if (recent != saved_ && recent.Save(path_).ok()) saved_ = recent;
}

absl::StatusOr<Classifier*> ServedModel::classifier() const {
  if (Classifier* open = classifier_) return open;
  const std::scoped_lock lock(mutex_);
  return failure_;
}

absl::Status ServedModel::Health() const {
  TAMIS_ASSIGN_OR_RETURN(const Classifier* open, classifier());
  return open->Health();
}

absl::StatusOr<ModelInfo> ServedModel::Describe(bool full) const {
  TAMIS_ASSIGN_OR_RETURN(const Classifier* open, classifier());
  TAMIS_ASSIGN_OR_RETURN(ModelInfo info, open->Describe(full));
  traffic_.Warn(&info);
  return info;
}

absl::StatusOr<std::string> ServedModel::Token() const {
  TAMIS_ASSIGN_OR_RETURN(const Classifier* open, classifier());
  return open->Token();
}

std::vector<absl::StatusOr<Receipt>> ServedModel::Apply(
    std::span<const Change> changes) const {
  const absl::StatusOr<Classifier*> open = classifier();
  if (!open.ok()) return {changes.size(), open.status()};
  std::vector<absl::StatusOr<Receipt>> receipts;
  const absl::Status thrown =
      Guarded([&] { receipts = (*open)->Apply(changes); });
  if (!thrown.ok()) return {changes.size(), thrown};
  return receipts;
}

}  // namespace tamis
