#include "classifier/trusted_senders.h"

#include "util/file.h"
#include "util/regex.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {

absl::Status TrustedSenders::Reload() {
  // Other filters write a domain as "@domain" or "*@domain".
  static const RE2 kEntry(
      R"((?:\*?@([\w-]+(?:\.[\w-]+)+)|((?:[^\s"()<>@,;:*\\]+@)?[\w-]+(?:\.[\w-]+)+)))",
      RE2::Latin1);
  TAMIS_ASSIGN_OR_RETURN(std::string text, ReadFile(path_));
  if (text == text_) return faults_;

  Entries entries;
  absl::Status faults;
  std::string_view rest = text;
  rest = WithoutByteOrderMark(rest);
  for (size_t number = 1; !rest.empty(); ++number) {
    std::string_view line = TakeUntil(&rest, '\n');
    line = Trim(TakeUntil(&line, '#'));
    std::string domain;
    std::string plain;
    if (RE2::FullMatch(ToRe2(line), kEntry, &domain, &plain)) {
      entries.insert(Lower(domain + plain));
    } else if (!line.empty()) {
      faults.Update(
          BadData("{}:{}: '{}' is not an address or a domain, and is left out",
                  path_, number, OneLine(line)));
    }
  }
  text_ = std::move(text);
  faults_ = faults;
  const std::scoped_lock lock(mutex_);
  entries_.swap(entries);
  return faults;
}

bool TrustedSenders::Lists(std::string_view address) const {
  std::string_view domain = address.substr(address.find('@') + 1);
  const std::scoped_lock lock(mutex_);
  for (; !domain.empty(); TakeUntil(&domain, '.')) {
    if (entries_.contains(domain)) return true;
  }
  return entries_.contains(address);
}

}  // namespace tamis
