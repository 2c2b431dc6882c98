#include "mail/html5.h"

#include <fmt/format.h>
#include <libxml/HTMLparser.h>

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxEntityBytes = 32;

constexpr std::string_view kEntities =
#include "mail/html5_entities.inc"
    ;

// What to write in place of the next `size` bytes; nothing to do if that is 0.
struct Respelling {
  size_t size = 0;
  std::string text;
};

// The code points of a name that HTML 4 lacks, or empty.
std::string_view CodePoints(std::string_view name) {
  static const auto* const kByName = [] {
    auto* map = new absl::flat_hash_map<std::string_view, std::string_view>();
    for (std::string_view rest = kEntities; !rest.empty();) {
      std::string_view entry = TakeUntil(&rest, ' ');
      const std::string_view key = TakeUntil(&entry, '=');
      map->emplace(key, entry);
    }
    return map;
  }();
  const auto found = kByName->find(name);
  return found == kByName->end() ? "" : found->second;
}

// `text` follows an ampersand.
Respelling RespellEntity(std::string_view text) {
  text = text.substr(0, kMaxEntityBytes + 1);
  const std::string name(text.begin(),
                         std::ranges::find_if_not(text, absl::ascii_isalnum));
  const std::string_view after = text.substr(name.size());
  Respelling respelling;
  if (name.empty() || after.starts_with('=')) return respelling;  // A query.
  if (after.starts_with(';')) {
    if (name == "nbsp" || name == "amp") return respelling;  // For speed.
    for (std::string_view rest = CodePoints(name); !rest.empty();) {
      respelling.text += fmt::format("{}#x{};", respelling.size > 0 ? "&" : "",
                                     TakeUntil(&rest, '+'));
      respelling.size = name.size() + 1;
    }
    return respelling;
  }
  // The names of Latin-1 need no semicolon.
  const htmlEntityDesc* entity =
      htmlEntityLookup(reinterpret_cast<const xmlChar*>(name.c_str()));
  if (entity == nullptr || entity->value > 0xff) return respelling;
  return {name.size(), name + ';'};
}

// `text` follows a '<'.
Respelling RespellComment(std::string_view text) {
  if (!text.starts_with('!')) return {};
  for (const std::string_view empty : {"!-->", "!--->"}) {
    if (text.starts_with(empty)) return {empty.size(), "!---->"};
  }
  if (text.starts_with("!--") || StartsWithIgnoreCase(text, "!doctype")) {
    return {};
  }
  // The likes of <![endif]> are unseen up to the next '>', as <?this> is.
  return {1, "?x "};
}

}  // namespace

std::string_view AsHtml4(std::string_view html, std::string* buffer) {
  buffer->clear();
  size_t copied = 0;
  for (size_t end = 1; end < html.size(); ++end) {
    const char last = html[end - 1];
    if (last != '&' && (last != '<' || html[end] != '!')) continue;
    const auto [size, text] =
        (last == '&' ? RespellEntity : RespellComment)(html.substr(end));
    if (size == 0) continue;
    buffer->append(html.substr(copied, end - copied)).append(text);
    copied = end + size;
  }
  return copied == 0 ? html : buffer->append(html.substr(copied));
}

}  // namespace tamis
