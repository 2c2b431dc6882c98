#ifndef TAMIS_INPUT_SURVEY_HEADINGS_H_
#define TAMIS_INPUT_SURVEY_HEADINGS_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tamis {

// Survey tools write up to this many more rows of headings under the header.
inline constexpr int kMaxSurveyHeadings = 2;

// Whether `row`, which comes right after `header` or another heading, is one.
// `next` is as much of the following row as has been read.
bool IsSurveyHeading(std::span<const std::string> header,
                     std::span<const std::string_view> row,
                     std::string_view next);

// The names of the columns under `header`, where `row` comes right after it. If
// that is a survey's heading, it names the columns that the header does not:
// they are the choices of the question before them.
std::vector<std::string> NamesWithChoices(std::span<const std::string> header,
                                          std::span<const std::string> row);

}  // namespace tamis

#endif  // TAMIS_INPUT_SURVEY_HEADINGS_H_
