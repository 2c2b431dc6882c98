#include "mail/shown_parts.h"

#include <algorithm>
#include <string>

namespace tamis {
namespace {

// What a part has to show, from the least liked by mail clients to the most.
enum class Richness { kNothing, kOtherText, kPlain, kHtml };

Richness OwnRichness(const MimePart& part) {
  if (!HasText(part)) return Richness::kNothing;
  if (part.type == "text/html") return Richness::kHtml;
  return part.type == "text/plain" ? Richness::kPlain : Richness::kOtherText;
}

// As in RFC 8621, section 4.1.4, a file name makes an attachment of any part
// but a text that comes first.
bool IsFile(const MimePart& part, bool first) {
  if (IsAttachment(part)) return true;
  if (part.IsMultipart() || (first && OwnRichness(part) >= Richness::kPlain)) {
    return false;
  }
  return MimeValue(part.disposition) != "inline" && !part.FileName().empty();
}

struct Node {
  size_t parent = 0;
  bool attachment = false;
  Richness richness = Richness::kNothing;  // Its own, or its richest child's.
  // The first and the last child that are as rich as it is.
  size_t first_richest = 0, last_richest = 0;
  std::string start;  // The Content-ID of the root of a multipart/related.
};

std::vector<Node> MakeTree(std::span<const MimePart> parts) {
  std::vector<Node> nodes(parts.size());
  std::vector<size_t> path;
  for (size_t i = 0; i < parts.size(); ++i) {
    path.resize(parts[i].depth);
    if (!path.empty()) nodes[i].parent = path.back();
    path.push_back(i);
    nodes[i].attachment = i > 0 && IsFile(parts[i], i == nodes[i].parent + 1);
    nodes[i].richness = OwnRichness(parts[i]);
    if (parts[i].type == "multipart/related") {
      nodes[i].start = MimeParameter(parts[i].type_header, "start");
    }
  }
  for (size_t i = parts.size(); i-- > 1;) {
    Node& parent = nodes[nodes[i].parent];
    if (nodes[i].attachment || nodes[i].richness < parent.richness) continue;
    if (nodes[i].richness > parent.richness) parent.last_richest = i;
    parent.richness = nodes[i].richness;
    parent.first_richest = i;
  }
  return nodes;
}

}  // namespace

bool HasText(const MimePart& part) {
  return part.type.starts_with("text/") || part.type.starts_with("message/");
}

bool IsAttachment(const MimePart& part) {
  // Clients show the body of a message, whatever it calls itself.
  if (part.depth == 0 || part.IsMultipart()) return false;
  return MimeValue(part.disposition) == "attachment";
}

std::vector<bool> ShownParts(std::span<const MimePart> parts) {
  std::vector<bool> shown(parts.size(), true);
  if (parts.size() == 1) return shown;
  const std::vector<Node> nodes = MakeTree(parts);
  for (size_t i = 1; i < parts.size(); ++i) {
    const Node& node = nodes[i];
    const Node& parent = nodes[node.parent];
    const std::string& kind = parts[node.parent].type;
    bool chosen = !node.attachment;
    if (kind == "multipart/alternative") {
      // Some clients take the richest and some the last, so plain text that
      // follows the HTML counts too. Thunderbird takes even an attachment.
      const bool text = node.richness >= Richness::kPlain;
      chosen = i == parent.last_richest ||
               (text &&
                (i > parent.last_richest || node.richness > parent.richness));
    } else if (kind == "multipart/related") {
      chosen =
          (chosen && (i == node.parent + 1 || i == parent.first_richest)) ||
          (!parent.start.empty() && parts[i].id == parent.start);
    }
    shown[i] = chosen && shown[node.parent];
  }
  return shown;
}

}  // namespace tamis
