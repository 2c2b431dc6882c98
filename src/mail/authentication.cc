#include "mail/authentication.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "mail/headers.h"
#include "util/regex.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr size_t kMaxValueBytes = size_t{16} << 10;

// What stands between two semicolons, in lower case, without comments and
// quotation marks.
using Clause = std::vector<std::string>;

// The length of the comment or quoted string that starts `text`; 0 if it has
// no end.
size_t EnclosedLength(std::string_view text) {
  if (text[0] == '"') return text.find('"', 1) + 1;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '(') ++depth;
    if (text[i] == ')' && --depth == 0) return i + 1;
  }
  return 0;
}

// Verifiers repeat the sender's own words in comments and quoted strings, and
// not all of them escape those well. So a header yields nothing if it has any
// sign of an attempt to break out: an escape, an unpaired bracket or quotation
// mark, or what looks like a result in an enclosure.
std::vector<Clause> Clauses(std::string_view value) {
  if (value.size() > kMaxValueBytes ||
      value.find('\\') != std::string_view::npos) {
    return {};
  }
  std::vector<Clause> clauses(1);
  bool in_word = false;
  while (!value.empty()) {
    const char first = value[0];
    const bool enclosed = first == '"' || first == '(';
    const size_t length = enclosed ? EnclosedLength(value) : 1;
    std::string_view piece = value.substr(0, length);
    value.remove_prefix(length);
    if (length == 0 || first == ')' || (first == '(' && in_word) ||
        piece.find('=', piece.find(';')) != std::string_view::npos) {
      return {};
    }
    if (first == ';') clauses.emplace_back();
    if (first == ';' || first == '(' || Trim(piece).empty()) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) clauses.back().emplace_back();
    clauses.back().back() +=
        Lower(enclosed ? piece.substr(1, length - 2) : piece);
  }
  return clauses;
}

// The domain that a clause finds authentic, or empty.
std::string_view PassedDomain(const Clause& clause) {
  if (clause.empty()) return {};
  const bool dmarc = clause[0] == "dmarc=pass";
  if (!dmarc && clause[0] != "dkim=pass") return {};
  for (std::string_view word : clause) {
    const std::string_view property = TakeUntil(&word, '=');
    if (property == (dmarc ? "header.from" : "header.d")) return word;
  }
  return {};
}

// Only the start of the header is read, so that a malformed one of the site's
// still hides any below it.
bool IsBy(std::string_view value, std::string_view authserv_id) {
  std::string_view id = value.substr(0, value.find_first_of("; \t\r\n"));
  if (id.size() > 1 && id.front() == '"' && id.back() == '"') {
    id = id.substr(1, id.size() - 2);
  }
  return EqualsIgnoreCase(id, authserv_id);
}

}  // namespace

std::string SoleAuthor(std::string_view message) {
  // An address, alone or in angle brackets after a name; and maybe a comment.
  static const RE2 kMailbox(
      R"((?:(?:"(?:[^"\\]|\\.)*"|\([^()\\]*\)|[^"()<>@,;:\\])*<([^\s"()<>@,;:\\]+@[\w.-]+)>)"
      R"(|([^\s"()<>@,;:\\]+@[\w.-]+))\s*(?:\([^()\\]*\))?)",
      RE2::Latin1);
  std::optional<std::string_view> from;
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    if (!EqualsIgnoreCase(header->name, "from")) continue;
    if (from) return {};
    from = header->value;
  }
  // Another From could follow a malformed line.
  std::string_view rest = reader.rest();
  const std::string_view last = TakeUntil(&rest, '\n');
  std::string bracketed;
  std::string bare;
  if (!from || from->size() > kMaxValueBytes ||
      (!last.empty() && last != "\r") ||
      !RE2::FullMatch(ToRe2(*from), kMailbox, &bracketed, &bare)) {
    return {};
  }
  return Lower(bracketed + bare);
}

bool IsVouchedFor(std::string_view domain, std::string_view message,
                  std::string_view authserv_id) {
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    if (!EqualsIgnoreCase(header->name, "authentication-results") ||
        !IsBy(header->value, authserv_id)) {
      continue;
    }
    return std::ranges::any_of(Clauses(header->value), [&](const Clause& one) {
      const std::string_view passed = PassedDomain(one);
      return !passed.empty() &&
             (domain == passed || domain.ends_with("." + std::string(passed)));
    });
  }
  return false;
}

}  // namespace tamis
