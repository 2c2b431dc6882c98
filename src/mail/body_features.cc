#include "mail/body_features.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mail/charsets.h"
#include "mail/excerpt.h"
#include "mail/headers.h"
#include "mail/html/page.h"
#include "mail/links.h"
#include "mail/mime.h"
#include "mail/shown_parts.h"
#include "mail/transfer_encoding.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr int kMaxDescribedParts = 50;
constexpr size_t kMaxFileNameBytes = 200;
// Newsletters hide a line of preview text; padding is longer.
constexpr size_t kLongHiddenBytes = 300;

// The charset that a page declares near its start, or empty.
std::string CharsetInPage(std::string_view html) {
  constexpr size_t kPrescanBytes = 1024;
  constexpr std::string_view kKey = "charset=";
  const std::string start = Lower(html.substr(0, kPrescanBytes));
  size_t at = start.find(kKey, start.find("<meta"));
  if (at == std::string::npos) return {};
  at =
      std::min(start.find_first_not_of("\"' ", at + kKey.size()), start.size());
  return start.substr(at, start.find_first_of("\"'; />", at) - at);
}

class BodyReader {
 public:
  explicit BodyReader(Fields* fields) : fields_(fields) {}

  void Read(std::string_view message) {
    ReadMessage(message, 0);
    std::string& body = fields_->body;
    if (body.size() > kMaxBodyBytes) {
      body = WithoutFiller(body);
      if (body.size() > kMaxBodyBytes) body = BothEnds(body, kMaxBodyBytes);
      fields_->AddTag("limit", "text");
    }
    if (body.capacity() > 2 * kMaxBodyBytes) body.shrink_to_fit();
    if (too_many_parts_) fields_->AddTag("limit", "parts");
    if (too_deep_) fields_->AddTag("limit", "enclosures");
    if (notes_.flattened) fields_->AddTag("limit", "html");
    notes_.links.AddTo(fields_);
    if (notes_.misleading_link) fields_->AddTag("link-text", "other-host");
    if (!notes_.markup.empty()) {
      fields_->Add({Fields::Type::kWords, kBody, "html", notes_.markup});
    }
    if (notes_.hidden_bytes > 0) {
      fields_->AddTag("hidden-text", notes_.hidden_bytes < kLongHiddenBytes
                                         ? "short"
                                         : "long");
    }
  }

 private:
  void ReadMessage(std::string_view message, int enclosures) {
    MimeReader reader(message);
    std::vector<MimePart> parts;
    std::optional<MimePart> part;
    while ((part = reader.Next()) && parts.size() < kMaxMimeParts) {
      parts.push_back(*std::move(part));
    }
    const size_t start = fields_->body.size();
    const std::vector<bool> shown = ShownParts(parts);
    for (size_t i = 0; i < parts.size(); ++i) {
      Describe(parts[i]);
      if (shown[i]) ReadPart(parts[i], enclosures);
    }
    for (; part; part = reader.Next()) {
      too_many_parts_ = true;
      if (!IsAttachment(*part)) ReadPart(*part, enclosures);
    }

    // Where nothing shows, the reader opens whatever else there is.
    const std::string_view body = fields_->body;
    if (notes_.has_picture || !Trim(body.substr(start)).empty()) return;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (!shown[i]) ReadPart(parts[i], enclosures);
    }
  }

  void Describe(const MimePart& part) {
    if (part.IsMultipart() || part.IsMessage()) return;
    notes_.has_picture |= part.type.starts_with("image/");
    if (part.depth > 0 && described_ < kMaxDescribedParts) {
      fields_->AddTag("part-type", part.type);
    }
    DescribeFile(part.FileName());
  }

  void DescribeFile(std::string_view name) {
    if (++described_ > kMaxDescribedParts || name.empty()) return;
    fields_->Add({Fields::Type::kWords, kBody, "attachment",
                  Utf8Prefix(name, kMaxFileNameBytes)});
    const size_t dot = name.rfind('.');
    if (dot == std::string_view::npos) return;
    fields_->AddTag("attachment-type",
                    Lower(Printable(name.substr(dot + 1), 10)));
  }

  void ReadPart(const MimePart& part, int enclosures) {
    if (!HasText(part) || part.content.empty()) return;
    std::string decoded;
    std::string converted;
    const std::string_view bytes =
        TransferDecode(part.content, MimeValue(part.encoding), &decoded);
    if (part.IsMessage()) {
      if (enclosures + 1 < kMaxEnclosures) {
        ShowText(DecodeHeader(FindHeader(bytes, "subject"), &converted));
        return ReadMessage(bytes, enclosures + 1);
      }
      too_deep_ = true;
    }
    std::string charset = MimeParameter(part.type_header, "charset");
    if (part.type != "text/html") return ReadPlain(bytes, charset);
    if (charset.empty() && !IsUtf8(bytes)) charset = CharsetInPage(bytes);
    ReadHtml(DecodeText(bytes, charset, &converted), &fields_->body, &notes_);
  }

  void ReadPlain(std::string_view bytes, std::string_view charset) {
    std::string converted;
    while (const std::optional<UuencodedFile> file =
               TakeUuencodedFile(&bytes)) {
      ShowText(DecodeText(file->before, charset, &converted));
      DescribeFile(DecodeText(file->name, charset, &converted));
      const bool binary = file->bytes.find('\0') != std::string::npos;
      if (!binary) ShowText(DecodeText(file->bytes, charset, &converted));
    }
    ShowText(DecodeText(bytes, charset, &converted));
  }

  void ShowText(std::string_view text) {
    notes_.links.AddFromText(text);
    fields_->body.append(text) += '\n';
  }

  Fields* const fields_;
  PageNotes notes_;
  int described_ = 0;
  bool too_many_parts_ = false;
  bool too_deep_ = false;
};

}  // namespace

void ReadBody(std::string_view message, Fields* fields) {
  BodyReader(fields).Read(message);
}

}  // namespace tamis
