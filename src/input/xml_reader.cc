#include "input/xml_reader.h"

#include <expat.h>

#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kPieceBytes = size_t{64} << 10;
// Expat holds all of a tag or comment, and parses it again with each piece.
constexpr size_t kMaxTagBytes = size_t{1} << 20;
constexpr int kMaxDepth = 100;

std::string_view WithoutPrefix(std::string_view name) {
  return name.substr(name.find(':') + 1);
}

}  // namespace

XmlReader::XmlReader(Stream stream, uint64_t max_bytes)
    : stream_(std::move(stream)),
      max_bytes_(max_bytes),
      parser_(XML_ParserCreate(nullptr)) {
  XML_SetUserData(parser_, this);
  XML_SetElementHandler(
      parser_,
      [](void* data, const char* name, const char** attributes) {
        auto* self = static_cast<XmlReader*>(data);
        std::string& bytes = self->bytes_;
        const size_t start = bytes.size();
        bytes.append(WithoutPrefix(name)) += '\0';
        for (; *attributes != nullptr; attributes += 2) {
          if (std::string_view(*attributes).starts_with("xmlns")) continue;
          bytes.append(WithoutPrefix(attributes[0])) += '\0';
          bytes.append(attributes[1]) += '\0';
        }
        self->events_.push_back({Kind::kStart, start, bytes.size()});
      },
      [](void* data, const char* /*name*/) {
        static_cast<XmlReader*>(data)->events_.push_back({Kind::kEnd, 0, 0});
      });
  XML_SetCharacterDataHandler(
      parser_, [](void* data, const char* text, int size) {
        auto* self = static_cast<XmlReader*>(data);
        const size_t start = self->bytes_.size();
        self->bytes_.append(text, static_cast<size_t>(size));
        self->events_.push_back({Kind::kText, start, self->bytes_.size()});
      });
  XML_SetStartDoctypeDeclHandler(
      parser_, [](void* data, const char*, const char*, const char*, int) {
        auto* self = static_cast<XmlReader*>(data);
        self->status_ = BadData("its XML declares a document type");
        XML_StopParser(self->parser_, XML_FALSE);
      });
}

XmlReader::~XmlReader() { XML_ParserFree(parser_); }

bool XmlReader::ParseMore() {
  if (ended_ || !status_.ok()) return false;
  events_.clear();
  bytes_.clear();
  next_ = 0;
  const std::string_view piece =
      stream_.Peek(kPieceBytes).substr(0, kPieceBytes);
  status_ = stream_.status();
  ended_ = piece.empty();
  if (status_.ok() &&
      XML_Parse(parser_, piece.data(), static_cast<int>(piece.size()),
                ended_ ? 1 : 0) != XML_STATUS_OK) {
    status_.Update(BadData("its XML is damaged: {}",
                           XML_ErrorString(XML_GetErrorCode(parser_))));
  }
  stream_.Skip(piece.size());
  fed_ += piece.size();
  silent_ = events_.empty() ? silent_ + piece.size() : 0;
  if (fed_ > max_bytes_) {
    status_ = OverLimit("it unpacks to more than {} MiB", max_bytes_ >> 20);
  } else if (silent_ > kMaxTagBytes) {
    status_ = OverLimit("its XML has a tag of over {} MiB", kMaxTagBytes >> 20);
  }
  return status_.ok();
}

const XmlReader::Event* XmlReader::Next() {
  while (next_ == events_.size()) {
    if (!ParseMore()) return nullptr;
  }
  const Event& event = events_[next_++];
  if (event.kind == Kind::kEnd) --depth_;
  if (event.kind == Kind::kStart && ++depth_ > kMaxDepth) {
    status_ = OverLimit("its XML is nested more than {} deep", kMaxDepth);
  }
  return status_.ok() ? &event : nullptr;
}

std::string_view XmlReader::BytesOf(const Event& event) const {
  return {bytes_.data() + event.start, event.end - event.start};
}

bool XmlReader::NextInside(int depth) {
  while (const Event* event = Next()) {
    if (event->kind == Kind::kStart) return true;
    if (depth_ < depth) break;
  }
  return false;
}

std::string_view XmlReader::name() const {
  return bytes_.data() + events_[next_ - 1].start;
}

std::string_view XmlReader::Attribute(std::string_view name) const {
  std::string_view rest = BytesOf(events_[next_ - 1]);
  for (TakeUntil(&rest, '\0'); !rest.empty();) {
    const bool wanted = TakeUntil(&rest, '\0') == name;
    const std::string_view value = TakeUntil(&rest, '\0');
    if (wanted) return value;
  }
  return {};
}

void XmlReader::AppendText(size_t limit, std::string* out) {
  const int depth = depth_;
  for (const Event* event = Next(); event != nullptr && depth_ >= depth;
       event = Next()) {
    if (event->kind == Kind::kText && out->size() <= limit) {
      *out += BytesOf(*event);
    }
  }
}

void XmlReader::Skip() {
  for (const int depth = depth_; NextInside(depth);) {
  }
}

}  // namespace tamis
