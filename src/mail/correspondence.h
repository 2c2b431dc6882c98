// The headers that tie a message to its recipients and to earlier mail.

#ifndef TAMIS_MAIL_CORRESPONDENCE_H_
#define TAMIS_MAIL_CORRESPONDENCE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/civil_time.h"

namespace tamis {

// The id in Message-ID, without its angle brackets, or empty.
std::string_view MessageId(std::string_view message);

// The ids in In-Reply-To and References. Of a long thread, only the latest.
std::vector<std::string_view> AnsweredIds(std::string_view message);

// The addresses in To, Cc and Bcc.
std::vector<std::string> Recipients(std::string_view message);

// The day in Date, if it has one.
std::optional<absl::CivilDay> DayWritten(std::string_view message);

// Whether a program wrote the message in answer to another, as with a notice of
// absence or a read receipt. Spam gets those too.
bool IsAutomaticAnswer(std::string_view message);

}  // namespace tamis

#endif  // TAMIS_MAIL_CORRESPONDENCE_H_
