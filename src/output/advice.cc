#include "output/advice.h"

#include <array>
#include <utility>

#include "tamis/remedy.h"
#include "util/status.h"

namespace tamis {

std::string MessageWithAdvice(const absl::Status& failure) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5>
      kAdvice = {{{"create", "'tamis learn' or 'tamis init' makes one"},
                  {"salvage", "'tamis rebuild --salvage' does that"},
                  {"overlap", "--only-new or --again"},
                  {"shared-log", "--log"},
                  {"shared-merge", "'tamis merge --log' does that"}}};
  const std::string remedy = RemedyOf(failure);
  if (remedy.empty()) return std::string(Message(failure));
  for (const auto& [name, advice] : kAdvice) {
    if (name == remedy) return fmt::format("{} ({})", Message(failure), advice);
  }
  return fmt::format("{} (--{})", Message(failure), remedy);
}

}  // namespace tamis
