#include "mail/body_features.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "mail/charsets.h"
#include "mail/excerpt.h"
#include "mail/flowed.h"
#include "mail/headers.h"
#include "mail/html/page.h"
#include "mail/links.h"
#include "mail/mime.h"
#include "mail/readings.h"
#include "mail/shown_parts.h"
#include "mail/transfer_encoding.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr int kMaxDescribedParts = 50;
constexpr size_t kMaxFileNameBytes = 200;
// Newsletters hide a line of preview text; padding is longer.
constexpr size_t kPreviewBytes = 100;
constexpr size_t kLongHiddenBytes = 300;

// Cuts `*text` down to the limit. Returns whether it was over it.
bool Shorten(std::string* text) {
  if (text->size() <= kMaxBodyBytes) return false;
  *text = WithoutFiller(*text);
  if (text->size() > kMaxBodyBytes) *text = BothEnds(*text, kMaxBodyBytes);
  return true;
}

class BodyReader {
 public:
  explicit BodyReader(Fields* fields) : fields_(fields) {}

  BodyFacts Read(std::string_view message) {
    ReadMessage(message, 0);
    std::string& body = fields_->body;
    std::vector<std::string> readings = ReadingsOf(body, doubts_);
    std::optional<std::string> unpadded = WithoutHidden(body, doubts_);
    for (std::string& reading : readings) Shorten(&reading);
    if (!readings.empty()) body = MergeReadings(readings);
    if (Shorten(&body)) fields_->AddTag("limit", "text");
    if (unpadded) {
      if (readings.empty()) readings.push_back(body);
      Shorten(&readings.emplace_back(*std::move(unpadded)));
    }
    // Styles have many ways to show text that seems hidden. So where most of
    // the text seems so, it is read too, apart from the rest.
    if (notes_.hidden.size() > std::max(body.size(), kPreviewBytes)) {
      if (readings.empty()) readings.push_back(body);
      Shorten(&readings.emplace_back(std::move(notes_.hidden)));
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
    if (notes_.doubtful_styling) fields_->AddTag("styling", "doubtful");
    return {std::move(charset_), std::move(readings)};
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
    DescribeFile(part.FileName(charset_));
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
        ShowText(
            DecodeHeader(FindHeader(bytes, "subject"), &converted, charset_));
        return ReadMessage(bytes, enclosures + 1);
      }
      too_deep_ = true;
    }
    const std::string declared = MimeParameter(part.type_header, "charset");
    const bool html = part.type == "text/html";
    const std::string charset =
        html ? charsets_.ForPage(bytes, declared)
             : std::string(charsets_.ForText(bytes, declared));
    if (charset_.empty() || EqualsIgnoreCase(charset_, "us-ascii"))
      charset_ = charset;
    if (html) {
      return ReadHtml(DecodeText(bytes, charset, &converted), &fields_->body,
                      &doubts_, &notes_);
    }
    const auto says = [&](std::string_view name, std::string_view value) {
      return EqualsIgnoreCase(MimeParameter(part.type_header, name), value);
    };
    ReadPlain(bytes, charset, says("delsp", "yes") && says("format", "flowed"));
  }

  void ReadPlain(std::string_view bytes, std::string_view charset,
                 bool split_words) {
    std::string converted;
    while (const std::optional<UuencodedFile> file =
               TakeUuencodedFile(&bytes)) {
      ShowText(DecodeText(file->before, charset, &converted));
      DescribeFile(DecodeText(file->name, charset, &converted));
      const bool binary = file->bytes.find('\0') != std::string::npos;
      if (!binary) ShowText(DecodeText(file->bytes, charset, &converted));
    }
    const std::string_view text = DecodeText(bytes, charset, &converted);
    if (split_words) return ShowText(JoinFlowedWords(text));
    ShowText(text);
  }

  void ShowText(std::string_view text) {
    notes_.links.AddFromText(text);
    fields_->body.append(text) += '\n';
  }

  Fields* const fields_;
  Doubts doubts_;
  PageNotes notes_;
  CharsetChooser charsets_;
  std::string charset_;
  int described_ = 0;
  bool too_many_parts_ = false;
  bool too_deep_ = false;
};

}  // namespace

BodyFacts ReadBody(std::string_view message, Fields* fields) {
  return BodyReader(fields).Read(message);
}

}  // namespace tamis
