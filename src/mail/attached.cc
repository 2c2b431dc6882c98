#include "mail/attached.h"

#include "mail/mime.h"
#include "mail/transfer_encoding.h"
#include "util/strings.h"

namespace tamis {

std::vector<std::string> AttachedMessages(std::string_view message) {
  std::vector<std::string> attached;
  std::string buffer;
  MimeReader reader(message);
  while (const std::optional<MimePart> part = reader.Next()) {
    if (part->content.empty()) continue;
    if (part->IsMessage() || Lower(part->FileName()).ends_with(".eml")) {
      attached.emplace_back(
          TransferDecode(part->content, MimeValue(part->encoding), &buffer));
    }
  }
  return attached;
}

}  // namespace tamis
