#include "mail/user.h"

#include "text/normalizer.h"
#include "util/strings.h"

namespace tamis {

MailUser MailUser::Of(std::string_view name) {
  name = Trim(name);
  if (name.size() > 2 && name.starts_with('<') && name.ends_with('>')) {
    name = name.substr(1, name.size() - 2);
  }
  const std::string folded = IsAscii(name) ? Lower(name) : FoldCase(name);
  const size_t at = folded.rfind('@');
  if (at == 0) return {folded};
  const std::string local = folded.substr(0, at);
  return {local.substr(0, local.find('+', 1)),
          at == std::string::npos ? "" : folded.substr(at + 1)};
}

}  // namespace tamis
