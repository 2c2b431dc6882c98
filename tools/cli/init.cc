#include <fmt/ranges.h>

#include "cli/console.h"
#include "cli/models.h"
#include "tamis/settings.h"
#include "util/strings.h"

namespace tamis::cli {
namespace {

absl::Status CreateFrom(const std::string& source, const std::string& path,
                        const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions inherited,
                         Classifier::OptionsOf({&source, 1}));
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions wanted,
                         ModelOptionsFrom(arguments, inherited));
  TAMIS_RETURN_IF_ERROR(At(source, CheckSameModel(inherited, wanted)));
  // A merge reads the source's labels through the map.
  const bool maps = wanted.label_map != inherited.label_map;
  const absl::Status created =
      maps ? Classifier::Create(path, wanted)
           : Classifier::Import(source, path, /*replace=*/false);
  if (absl::IsAlreadyExists(created)) {
    return Exists("{}; 'tamis merge' adds the lessons of {} to it",
                  Message(created), source);
  }
  TAMIS_RETURN_IF_ERROR(created);
  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         OpenModel(arguments, /*changes=*/true));
  if (maps) {
    TAMIS_ASSIGN_OR_RETURN(const Report report,
                           classifier->Merge({&source, 1}));
    TellRetired(report.retired);
  } else {
    TAMIS_RETURN_IF_ERROR(ChangeOptions(wanted, classifier.get()));
  }
  MaintainAfterChange(arguments, classifier.get(), /*one_document=*/false);
  // New lessons must spell the labels alike, or they make labels of their own.
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier->Describe(/*full=*/false));
  std::vector<std::string_view> labels;
  for (const auto& [label, lessons] : info.lessons) labels.push_back(label);
  Say(fmt::format("created the model {} from {}{}{}", path, source,
                  labels.empty() ? "" : ", with the labels ",
                  Printable(fmt::to_string(fmt::join(labels, ", ")), 200)));
  return absl::OkStatus();
}

absl::Status RunInit(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const std::string path, ModelPath(arguments));
  if (arguments.Has("from")) {
    return CreateFrom(arguments.Get("from"), path, arguments);
  }
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions fresh, ModelOptionsFrom(arguments));
  TAMIS_ASSIGN_OR_RETURN(const bool created, CreateIfMissing(path, fresh));
  if (created) return absl::OkStatus();

  TAMIS_ASSIGN_OR_RETURN(const auto classifier,
                         OpenModel(arguments, /*changes=*/true));
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions wanted,
                         ModelOptionsFrom(arguments, classifier->options()));
  TAMIS_RETURN_IF_ERROR(ChangeOptions(wanted, classifier.get()));
  Say(fmt::format("the model {} exists already, and has these options now",
                  path));
  MaintainAfterChange(arguments, classifier.get(), /*one_document=*/false);
  TAMIS_ASSIGN_OR_RETURN(const ModelInfo info,
                         classifier->Describe(/*full=*/false));
  TellOfSlips(info);
  return absl::OkStatus();
}

}  // namespace

Command InitCommand() {
  return {"init",
          "Make a model, or change a model's limits and thresholds",
          "-m MODEL [--from SOURCE] [MODEL OPTIONS]",
          "  tamis init -m spam --profile mail --labels ham,spam\n"
          "  tamis init -m reviews --from builtin:sentiment\n"
          "  tamis init -m spam --max-memory 256M --protect ham=0.0001\n",
          {{"Options",
            {kDirectoryOption,
             {"from", "SOURCE",
              "start with the options and lessons of builtin:sentiment, an "
              "export or a model"},
             kSharedLogOption}},
           ModelOptionGroup()},
          0,
          0,
          RunInit};
}

}  // namespace tamis::cli
