#include "classifier/featurizer.h"
#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/pipeline.h"
#include "output/json_line.h"
#include "text/row.h"
#include "util/parallel.h"

namespace tamis::cli {
namespace {

void AddFeatures(const Featurizer::Named& named, JsonWriter* json) {
  json->Key("features").Open('{');
  for (size_t i = 0; i < named.names.size(); ++i) {
    json->Member(named.names[i], named.features.vector.counts[i]);
  }
  ForEachCell(named.features.row, [json](auto column, auto value) {
    json->Member(fmt::format("{}={}", column, value), 1);
  });
  json->Close('}');
}

absl::Status RunTokens(const Arguments& arguments) {
  ModelOptions base;
  if (arguments.Has("model")) {
    TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenToScore(arguments));
    base = classifier->options();
  }
  TAMIS_ASSIGN_OR_RETURN(const ModelOptions options,
                         ModelOptionsFrom(arguments, base));
  TAMIS_ASSIGN_OR_RETURN(const InputOptions inputs,
                         InputOptionsFrom(arguments, {.options = options}));
  TAMIS_ASSIGN_OR_RETURN(const auto featurizer, Featurizer::Make(options));
  const auto format = [&](const Item& item, std::string* out) {
    Featurizer::Reader reader(*featurizer);
    const absl::StatusOr<Featurizer::Named> named =
        item.error.ok()
            ? reader.ExtractNamed(item.document(), Vectorizer::Names::kFeatures)
            : item.error;
    AppendJsonLine(
        item, named.status(),
        [&](JsonWriter* json) { AddFeatures(*named, json); }, out);
    return named.status();
  };
  Problems problems;
  TAMIS_RETURN_IF_ERROR(RunPipeline(arguments.operands, inputs,
                                    {.threads = CoreCount(), .format = format},
                                    &problems));
  return problems.Conclude();
}

}  // namespace

Command TokensCommand() {
  return {"tokens",
          "Print each document's features, before hashing",
          "[OPTION]... INPUT...",
          "  tamis tokens message.eml\n"
          "  echo 'Ça va?' | tamis tokens --ngrams 1 -\n",
          {{"Options",
            {{"model,m", "MODEL", "take the model options from this model"}}},
           InputOptionGroup(),
           ModelOptionGroup()},
          1,
          kAnyNumber,
          RunTokens};
}

}  // namespace tamis::cli
