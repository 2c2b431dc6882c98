#include "mail/mime.h"

#include <algorithm>
#include <cstdint>
#include <map>

#include "mail/charsets.h"
#include "mail/headers.h"
#include "mail/transfer_encoding.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxParameterBytes = 200;
constexpr int kMaxParameterSections = 1000;

// Takes the text up to the next ';', without its quotes and comments. White
// space stays only within quotes and between words.
void TakeItem(std::string_view* rest, char also_ends, std::string* item) {
  item->clear();
  size_t kept = 0;
  size_t comments = 0;
  bool quoted = false;
  size_t i = 0;
  for (; i < rest->size(); ++i) {
    char c = (*rest)[i];
    if (c == '\r' || c == '\n') continue;
    if (comments > 0 || (c == '(' && !quoted)) {
      comments += c == '(' ? 1 : 0;
      comments -= c == ')' ? 1 : 0;
    } else if (c == '"') {
      quoted = !quoted;
    } else if (!quoted && (c == ';' || c == also_ends)) {
      break;
    } else if (!quoted && (c == ' ' || c == '\t')) {
      if (!item->empty()) *item += c;
    } else {
      if (quoted && c == '\\' && i + 1 < rest->size()) c = (*rest)[++i];
      kept = (*item += c).size();
    }
  }
  item->resize(kept);
  rest->remove_prefix(i);
}

// Whether mail clients would show something of a part with this Content-Type.
bool IsReadable(std::string_view type_header) {
  const std::string type = MimeValue(type_header);
  return type.starts_with("text/") || type.starts_with("multipart/");
}

void NoteHeader(const Header& header, MimePart* part) {
  const auto keep_first = [&](std::string_view name, std::string_view* value) {
    if (value->empty() && EqualsIgnoreCase(header.name, name)) {
      *value = header.value;
    }
  };
  // Clients differ on which of two types holds, so text is not passed over.
  if (EqualsIgnoreCase(header.name, "content-type") &&
      (part->type.empty() || IsReadable(header.value))) {
    part->type_header = header.value;
    part->type = MimeValue(header.value);
  }
  keep_first("content-disposition", &part->disposition);
  keep_first("content-transfer-encoding", &part->encoding);
  keep_first("content-id", &part->id);
}

// Skips lines of which none but the first starts with '-'. Looking at a block
// at a time, which the compiler does with vectors, beats finding each line's
// end.
void SkipTowardsDashLine(std::string_view* rest) {
  constexpr size_t kBlock = 64;
  const char* const text = rest->data();
  size_t clear = 0;
  for (; clear + kBlock < rest->size(); clear += kBlock) {
    uint8_t found = 0;
    for (size_t i = clear; i < clear + kBlock; ++i) {
      found |= static_cast<uint8_t>(text[i] == '\n') &
               static_cast<uint8_t>(text[i + 1] == '-');
    }
    if (found != 0) break;
  }
  rest->remove_prefix(rest->substr(0, clear).rfind('\n') + 1);
}

}  // namespace

std::string MimeValue(std::string_view header) {
  std::string value;
  TakeItem(&header, ';', &value);
  // Some senders forget the semicolon, and others put spaces round the slash.
  const size_t end = value.find_first_not_of(" \t", value.find('/') + 1);
  value.resize(std::min(value.size(), value.find_first_of(" \t,", end)));
  std::erase_if(value, absl::ascii_isspace);
  return Lower(Printable(value, kMaxParameterBytes));
}

std::string MimeParameter(std::string_view header, std::string_view name) {
  if (header.find('=') == std::string_view::npos) return {};
  std::string key;
  std::string value;
  std::string plain;
  std::string charset;
  std::map<int, std::string> sections;
  while (!header.empty()) {
    TakeItem(&header, '=', &key);
    value.clear();
    if (header.starts_with('=')) {
      header.remove_prefix(1);
      TakeItem(&header, ';', &value);
    }
    if (!header.empty()) header.remove_prefix(1);

    // The key is NAME, NAME*, NAME*NUMBER or NAME*NUMBER*.
    std::string_view suffix = key;
    suffix.remove_prefix(suffix.find_last_of(" \t") + 1);
    if (!EqualsIgnoreCase(TakeUntil(&suffix, '*'), name)) continue;
    if (key.find('*') == std::string::npos) {
      if (plain.empty()) plain = value;
      continue;
    }
    const int number = ParseNumber<int>(TakeUntil(&suffix, '*')).value_or(0);
    if (number < 0 || number >= kMaxParameterSections) continue;
    if (!key.ends_with('*')) {
      sections.emplace(number, value);
      continue;
    }
    std::string_view encoded = value;
    if (number == 0 && std::ranges::count(encoded, '\'') >= 2) {
      charset = TakeUntil(&encoded, '\'');
      TakeUntil(&encoded, '\'');  // The language.
    }
    AppendUnescaped(encoded, '%', &sections[number]);
  }
  if (sections.empty()) return plain;
  value.clear();
  for (const auto& [number, section] : sections) value += section;
  return charset.empty() ? value
                         : std::string(DecodeText(value, charset, &plain));
}

std::string MimePart::FileName(std::string_view charset) const {
  std::string name = MimeParameter(disposition, "filename");
  if (name.empty()) name = MimeParameter(type_header, "name");
  std::string buffer;
  return std::string(DecodeHeader(name, &buffer, charset));
}

MimeReader::MimeReader(std::string_view message)
    : rest_(HeaderReader(message).rest()) {}

std::optional<MimePart> MimeReader::Next() {
  if (started_) {
    while (next_ && next_->closes) {
      CloseDownTo(next_->depth);
      TakeContent();  // The epilogue, which nobody is shown.
    }
    if (!next_) return std::nullopt;
    CloseDownTo(next_->depth + 1);
  }
  started_ = true;

  MimePart part;
  part.depth = open_.size();
  ReadHeaders(&part);
  if (part.type.find('/') == std::string::npos) {
    const bool digest = !open_.empty() && open_.back().digest;
    part.type = digest && part.type.empty() ? "message/rfc822" : "text/plain";
  }
  std::string boundary;
  if (part.IsMultipart()) {
    boundary = Trim(MimeParameter(part.type_header, "boundary"));
    if (boundary.empty()) part.type = "text/plain";
  }
  if (boundary.empty()) {
    part.content = TakeContent();
    return part;
  }
  depths_[boundary].push_back(part.depth);
  open_.push_back({std::move(boundary), part.type == "multipart/digest"});
  const std::string_view preamble = TakeContent();
  if (!next_ || next_->depth != part.depth || next_->closes) {
    part.type = "text/plain";
    part.content = preamble;
  }
  return part;
}

// The headers end at a blank line or a delimiter. A line that is no header
// starts the content, unless Content headers follow it, or in the message's own
// headers, any standard one.
void MimeReader::ReadHeaders(MimePart* part) {
  bool stray = false;
  for (std::string_view ahead = rest_; !ahead.empty();) {
    std::string_view after = ahead;
    const std::string_view line = TakeUntil(&after, '\n');
    if (line.empty() || line == "\r") {
      if (!stray) rest_ = after;
      return;
    }
    if (AsDelimiter(line)) return;
    HeaderReader reader(ahead);
    const std::optional<Header> header =
        reader.preamble().empty() ? reader.Next() : std::nullopt;
    if (!header) {
      stray = true;
      ahead = after;
      continue;
    }
    ahead = reader.rest();
    if (StartsWithIgnoreCase(header->name, "content-")) {
      NoteHeader(*header, part);
      stray = false;
    }
    if (stray && part->depth == 0) {
      stray = !IsStandardHeader(header->name);
    }
    if (!stray) rest_ = ahead;
  }
}

std::optional<MimeReader::Delimiter> MimeReader::AsDelimiter(
    std::string_view line) const {
  if (!line.starts_with("--")) return std::nullopt;
  line = Trim(line.substr(2));
  for (const bool closes : {false, true}) {
    const auto found = depths_.find(ToAbsl(line));
    if (found != depths_.end()) return Delimiter{found->second.back(), closes};
    if (!line.ends_with("--")) break;
    line.remove_suffix(2);
  }
  return std::nullopt;
}

std::string_view MimeReader::TakeContent() {
  const std::string_view text = rest_;
  next_.reset();
  while (!open_.empty() && !rest_.empty()) {
    if (!rest_.starts_with('-')) SkipTowardsDashLine(&rest_);
    std::string_view content = text.substr(0, text.size() - rest_.size());
    next_ = AsDelimiter(TakeUntil(&rest_, '\n'));
    if (!next_) continue;
    // The line end before a delimiter belongs to it.
    if (content.ends_with('\n')) content.remove_suffix(1);
    if (content.ends_with('\r')) content.remove_suffix(1);
    return content;
  }
  rest_ = {};
  return text;
}

void MimeReader::CloseDownTo(size_t depth) {
  for (; open_.size() > depth; open_.pop_back()) {
    const auto found = depths_.find(open_.back().boundary);
    found->second.pop_back();
    if (found->second.empty()) depths_.erase(found);
  }
}

}  // namespace tamis
