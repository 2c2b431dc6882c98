#include "mail/message_parser.h"

#include <gmime/gmime.h>

#include <algorithm>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "mail/decoding.h"
#include "mail/header_features.h"
#include "mail/headers.h"
#include "mail/html.h"
#include "mail/links.h"
#include "mail/mime_bounds.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

// How much encoded text is read from one message, over all its parts.
constexpr size_t kTextBudgetBytes = size_t{2} << 20;

constexpr size_t kMaxRemembered = 500;
constexpr size_t kMaxRememberedBytes = 300;

constexpr int kMaxDescribedParts = 50;
constexpr size_t kMaxFileNameBytes = 200;

struct Unref {
  void operator()(void* object) const { g_object_unref(object); }
};
template <typename T>
using Owned = std::unique_ptr<T, Unref>;

std::string_view View(const char* text) { return text == nullptr ? "" : text; }

// Copies `text` to `*out` without its carriage returns. Where there is no line
// feed at all, they are the line ends.
void CopyWithLineFeeds(std::string_view text, std::string* out) {
  out->clear();
  if (text.find('\n') == std::string_view::npos) {
    out->assign(text);
    std::replace(out->begin(), out->end(), '\r', '\n');
    return;
  }
  out->reserve(text.size());
  while (!text.empty()) out->append(TakeUntil(&text, '\r'));
}

// What the headers of a part that holds no others say.
struct Part {
  std::string type, charset, file_name;
  GMimeContentEncoding encoding;
  bool text;
};

Part Describe(GMimeObject* object) {
  GMimeContentType* type = g_mime_object_get_content_type(object);
  const std::string media =
      Lower(View(g_mime_content_type_get_media_type(type)));
  const std::string subtype =
      Lower(View(g_mime_content_type_get_media_subtype(type)));
  // GMime calls a type that it cannot parse application/octet-stream, where
  // RFC 2045 and mail clients take it for plain text.
  const bool untyped =
      subtype == "octet-stream" &&
      View(g_mime_object_get_header(object, "Content-Type")).find('/') ==
          std::string_view::npos;
  return {Printable(media + "/" + subtype),
          std::string(View(g_mime_content_type_get_parameter(type, "charset"))),
          std::string(View(g_mime_part_get_filename(GMIME_PART(object)))),
          g_mime_part_get_content_encoding(GMIME_PART(object)),
          media == "text" || media == "message" || untyped};
}

}  // namespace

class MessageParser::Impl {
 public:
  absl::Status Parse(std::string_view message, Fields* fields) {
    fields_ = fields;
    fields->Clear();
    text_budget_ = kTextBudgetBytes;
    parts_ = 0;
    if (message.find('\r') != std::string_view::npos) {
      CopyWithLineFeeds(message, &unix_message_);
      message = unix_message_;
    }
    HeaderReader reader(message);
    entity_.clear();
    ReadHeaders(&reader, fields, &entity_);
    std::string_view body = reader.rest();
    if (body.starts_with('\n')) body.remove_prefix(1);

    absl::Status status = ReadBody(body);
    for (std::string* buffer : {&unix_message_, &entity_}) {
      if (buffer->capacity() > kTextBudgetBytes) std::string().swap(*buffer);
    }
    return status;
  }

 private:
  // GMime's cost is mostly an object for each header, so it is given only the
  // Content headers, which are in entity_, and the body.
  absl::Status ReadBody(std::string_view body) {
    if (const auto known = single_parts_.find(entity_);
        known != single_parts_.end()) {
      return ReadPart(known->second, body, 0);
    }
    if (const size_t header_bytes = entity_.size(); header_bytes > 0) {
      entity_ += '\n';
      AppendBoundedBody(body, &entity_);
      GByteArray bytes{reinterpret_cast<guint8*>(entity_.data()),
                       static_cast<guint>(entity_.size())};
      if (!parser_) {
        InitGmime();
        parser_.reset(g_mime_parser_new());
      }
      const Owned<GMimeStream> stream(
          g_mime_stream_mem_new_with_byte_array(&bytes));
      g_mime_stream_mem_set_owner(GMIME_STREAM_MEM(stream.get()), FALSE);
      g_mime_parser_init_with_stream(parser_.get(), stream.get());
      const Owned<GMimeObject> root(
          g_mime_parser_construct_part(parser_.get(), nullptr));
      if (root && GMIME_IS_PART(root.get())) {
        const Part part = Describe(root.get());
        if (single_parts_.size() == kMaxRemembered) single_parts_.clear();
        if (header_bytes <= kMaxRememberedBytes) {
          single_parts_.emplace(entity_.substr(0, header_bytes), part);
        }
        return ReadPart(part, body, 0);
      }
      if (root) return Visit(root.get(), 0);
    }
    return ReadText(TakeFromBudget(body), "", /*html=*/false);
  }

  absl::Status Visit(GMimeObject* object, int depth) {
    if (object == nullptr) return absl::OkStatus();
    if (depth > kMaxMimeDepth) {
      return OverLimit("MIME parts are nested more than {} deep",
                       kMaxMimeDepth);
    }
    if (++parts_ > kMaxMimeParts) {
      return OverLimit("the message has more than {} MIME parts",
                       kMaxMimeParts);
    }
    if (GMIME_IS_PART(object))
      return ReadPart(Describe(object), ContentOf(object), depth);
    if (GMIME_IS_MULTIPART(object)) {
      GMimeMultipart* multipart = GMIME_MULTIPART(object);
      const int count = g_mime_multipart_get_count(multipart);
      for (int i = 0; i < count; ++i) {
        TAMIS_RETURN_IF_ERROR(
            Visit(g_mime_multipart_get_part(multipart, i), depth + 1));
      }
      if (count > 0) return absl::OkStatus();
      // The boundary never came, so mail clients show the text as it is.
      return ReadText(
          TakeFromBudget(View(g_mime_multipart_get_prologue(multipart))), "",
          /*html=*/false);
    }
    if (!GMIME_IS_MESSAGE_PART(object)) return absl::OkStatus();
    GMimeMessage* inner =
        g_mime_message_part_get_message(GMIME_MESSAGE_PART(object));
    if (inner == nullptr) return absl::OkStatus();
    fields_->body +=
        DecodeText(TakeFromBudget(View(g_mime_message_get_subject(inner))),
                   "utf-8", &converted_);
    fields_->body += '\n';
    return Visit(g_mime_message_get_mime_part(inner), depth + 1);
  }

  // The parser leaves content in place, as a range of entity_.
  std::string_view ContentOf(GMimeObject* part) const {
    GMimeDataWrapper* content = g_mime_part_get_content(GMIME_PART(part));
    if (content == nullptr) return {};
    const GMimeStream* range = g_mime_data_wrapper_get_stream(content);
    const std::string_view entity = entity_;
    return entity.substr(
        static_cast<size_t>(range->bound_start),
        static_cast<size_t>(range->bound_end - range->bound_start));
  }

  absl::Status ReadPart(const Part& part, std::string_view content, int depth) {
    if (parts_ <= kMaxDescribedParts) {
      if (depth > 0) fields_->AddTag("part-type", part.type);
      DescribeAttachment(DecodeText(part.file_name, "utf-8", &converted_));
    }
    if (!part.text) return absl::OkStatus();
    return ReadText(TransferDecode(TakeFromBudget(content), part.encoding),
                    part.charset, part.type.ends_with("/html"));
  }

  void DescribeAttachment(std::string_view file_name) {
    if (file_name.empty()) return;
    fields_->Add({Fields::Type::kWords, kBody, "attachment",
                  Utf8Prefix(file_name, kMaxFileNameBytes)});
    const size_t dot = file_name.rfind('.');
    if (dot == std::string_view::npos) return;
    fields_->AddTag("attachment-type",
                    Lower(Printable(file_name.substr(dot + 1), 10)));
  }

  std::string_view TransferDecode(std::string_view encoded,
                                  GMimeContentEncoding encoding) {
    if (encoding != GMIME_CONTENT_ENCODING_BASE64 &&
        encoding != GMIME_CONTENT_ENCODING_QUOTEDPRINTABLE) {
      return encoded;
    }
    GMimeEncoding decoder;
    g_mime_encoding_init_decode(&decoder, encoding);
    decoded_.resize(g_mime_encoding_outlen(&decoder, encoded.size()));
    decoded_.resize(g_mime_encoding_flush(&decoder, encoded.data(),
                                          encoded.size(), decoded_.data()));
    return decoded_;
  }

  // One part gets at most half of what is left, so that a huge first part does
  // not hide the others.
  std::string_view TakeFromBudget(std::string_view text) {
    text = Utf8Prefix(text, text_budget_ / 2);
    text_budget_ -= text.size();
    return text;
  }

  absl::Status ReadText(std::string_view bytes, std::string_view charset,
                        bool html) {
    const std::string_view text = DecodeText(bytes, charset, &converted_);
    if (html) return ReadHtml(text, fields_);
    if (parts_ <= kMaxDescribedParts) AddLinksInText(text, fields_);
    fields_->body.append(text) += '\n';
    return absl::OkStatus();
  }

  Owned<GMimeParser> parser_;
  // Most mail has one part, and one of a few sets of Content headers. This is
  // what GMime has made of those.
  absl::flat_hash_map<std::string, Part> single_parts_;
  std::string unix_message_, entity_, decoded_, converted_;

  // Of the message in hand.
  Fields* fields_ = nullptr;
  size_t text_budget_ = 0;
  int parts_ = 0;
};

MessageParser::MessageParser() : impl_(std::make_unique<Impl>()) {}
MessageParser::~MessageParser() = default;

absl::Status MessageParser::Parse(std::string_view message, Fields* fields) {
  return impl_->Parse(message, fields);
}

}  // namespace tamis
