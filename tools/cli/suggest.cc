#include "cli/inputs.h"
#include "cli/models.h"
#include "cli/results.h"
#include "eval/suggester.h"

namespace tamis::cli {
namespace {

constexpr size_t kDefaultCount = 50;
constexpr size_t kMaxCount = 100000;

class TalkingSuggester final : public Suggester {
 public:
  using Suggester::Suggester;

  void Note(std::string_view text) override { Say(text); }
  const Problems& problems() const { return problems_; }

 private:
  void Refuse(const absl::Status& problem) override {
    problems_.Report(problem);
  }

  Problems problems_;
};

absl::Status RunSuggest(const Arguments& arguments) {
  TAMIS_ASSIGN_OR_RETURN(const ResultTable::Style style, StyleFrom(arguments));
  TAMIS_ASSIGN_OR_RETURN(
      const size_t count,
      arguments.GetNumber<size_t>("top", kDefaultCount, 1, kMaxCount));
  TAMIS_ASSIGN_OR_RETURN(const auto classifier, OpenModel(arguments));
  TAMIS_ASSIGN_OR_RETURN(InputOptions inputs,
                         InputOptionsFrom(arguments, *classifier));
  inputs.keep_columns = arguments.Has("keep-columns");
  TalkingSuggester suggester(classifier.get(), arguments.Get("user"), count);
  TAMIS_RETURN_IF_ERROR(ReadInputs(arguments.operands, inputs, &suggester));
  TAMIS_ASSIGN_OR_RETURN(const std::vector<Suggester::Pick> picks,
                         suggester.Finish());

  ResultTable table(style, arguments.Has("raw-cells"), inputs);
  std::string text;
  table.AppendHeader(picks.empty() ? Item() : picks[0].item, &text);
  for (const auto& [item, result] : picks) {
    TAMIS_RETURN_IF_ERROR(table.CheckColumns(item));
    table.AppendRow(item, absl::OkStatus(), result, &text);
  }
  TAMIS_RETURN_IF_ERROR(Print(text));
  TellDefused(table);
  if (picks.size() < count) {
    Say(fmt::format("only {} of the documents are left to label",
                    picks.size()));
  }
  return suggester.problems().Conclude();
}

}  // namespace

Command SuggestCommand() {
  return {"suggest",
          "Pick the documents that are most worth labelling next",
          "-m MODEL [OPTION]... INPUT...",
          "  tamis suggest -m reviews --top 20 unlabelled.csv\n"
          "  tamis suggest -m reviews --output csv --keep-columns "
          "unlabelled.csv > next.csv\n",
          {{"Options",
            {kModelOption,
             {"top", "N", "how many to pick (default: 50)"},
             kOutputOption,
             kUserOption,
             kKeepColumnsOption,
             kRawCellsOption}},
           InputOptionGroup()},
          1,
          kAnyNumber,
          RunSuggest};
}

}  // namespace tamis::cli
