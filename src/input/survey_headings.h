#ifndef TAMIS_INPUT_SURVEY_HEADINGS_H_
#define TAMIS_INPUT_SURVEY_HEADINGS_H_

#include <span>
#include <string>
#include <string_view>

namespace tamis {

// Survey tools write up to this many more rows of headings under the header.
inline constexpr int kMaxSurveyHeadings = 2;

// Whether `row`, which comes right after `header` or another heading, is one.
// `next` is as much of the following row as has been read.
bool IsSurveyHeading(std::span<const std::string> header,
                     std::span<const std::string_view> row,
                     std::string_view next);

}  // namespace tamis

#endif  // TAMIS_INPUT_SURVEY_HEADINGS_H_
