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

constexpr size_t kMaxResultsBytes = size_t{16} << 10;
constexpr size_t kNone = std::string_view::npos;

// One "name=value", in lower case and without spaces, comments and quotes.
struct Property {
  std::string name, value;
};

// What stands between two semicolons: a method with its result, and then the
// properties of that.
using Clause = std::vector<Property>;

// The length of the comment or quoted string that starts `text`; 0 if it has
// no end.
size_t EnclosedLength(std::string_view text) {
  const char close = text[0] == '"' ? '"' : ')';
  int depth = 1;
  for (size_t i = 1; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == close) {
      if (--depth == 0) return i + 1;
    } else if (text[i] == text[0]) {
      ++depth;
    }
  }
  return 0;
}

// Verifiers repeat the sender's own words in comments, quoted strings and the
// values of properties, and not all of them escape those well. So a header is
// malformed if it has any sign of an attempt to break out: an escape, an
// unpaired bracket or quotation mark, a comment that cuts a property's value
// short, or what looks like a result of DKIM or DMARC in an enclosure.
//
// A list in an enclosure, such as SPF's "(client-ip=...; envelope-from=...)",
// hides no such result. But the sender may have closed it early to write one,
// so the passes of that header are left out.
std::optional<std::vector<Clause>> ParseClauses(std::string_view text) {
  static const RE2 kResult("(?i);[^=]*(?:dkim|dmarc)[^=]*=", RE2::Latin1);
  if (text.size() > kMaxResultsBytes || text.find('\\') != kNone) {
    return std::nullopt;
  }
  std::vector<Clause> clauses(1, Clause(1));
  bool in_value = false;
  bool has_list = false;
  while (!text.empty()) {
    const char first = text[0];
    const bool enclosed = first == '"' || first == '(';
    const size_t length = enclosed ? EnclosedLength(text) : 1;
    const std::string_view piece = text.substr(0, length);
    text.remove_prefix(length);
    Clause& clause = clauses.back();
    Property& property = clause.back();
    const bool is_list = piece.find('=', piece.find(';')) != kNone;
    has_list |= is_list;
    if (length == 0 || first == ')' ||
        (first == '(' && clause.size() > 1 && !property.value.empty()) ||
        (is_list && RE2::PartialMatch(ToRe2(piece), kResult))) {
      return std::nullopt;
    }
    if (first == ';') {
      clauses.emplace_back(1);
      in_value = false;
    } else if (first == '(' || Trim(piece).empty()) {
      if (property.value.empty()) continue;
      clause.emplace_back();
      in_value = false;
    } else if (first == '=' && !in_value) {
      in_value = true;
    } else {
      (in_value ? property.value : property.name) +=
          Lower(enclosed ? piece.substr(1, length - 2) : piece);
    }
  }
  std::erase_if(clauses, [has_list](const Clause& clause) {
    return has_list && clause[0].value == "pass";
  });
  return clauses;
}

std::string_view ValueOf(const Clause& clause, std::string_view name) {
  const auto found = std::ranges::find(clause, name, &Property::name);
  return found == clause.end() ? std::string_view() : found->value;
}

// The domain that a result of DKIM is about, or empty.
std::string_view SigningDomain(const Clause& clause) {
  const std::string_view domain = ValueOf(clause, "header.d");
  if (!domain.empty()) return domain;
  const std::string_view identity = ValueOf(clause, "header.i");
  return identity.substr(identity.rfind('@') + 1);
}

bool IsWithin(std::string_view domain, std::string_view parent) {
  return !parent.empty() &&
         (domain == parent || domain.ends_with("." + std::string(parent)));
}

// What the site's headers say of one method.
struct Method {
  bool holds() const { return passed && !denied; }

  bool passed = false;
  // A result that no pass can stand beside, so that any pass is a forgery.
  bool denied = false;
};

// Notes one header's results. Returns false if they amount to a failure.
bool Weigh(const std::vector<Clause>& clauses, std::string_view domain,
           Method* dkim, Method* dmarc) {
  bool passed = false;
  bool bad_signature = false;
  for (const Clause& clause : clauses) {
    std::string_view versioned = clause[0].name;  // Such as "dkim/1".
    const std::string_view method = TakeUntil(&versioned, '/');
    const std::string_view result = clause[0].value;
    if (method == "dmarc") {
      if (result == "fail") return false;
      dmarc->denied |= result != "pass";
      if (result == "pass" && IsWithin(domain, ValueOf(clause, "header.from")))
        passed = dmarc->passed = true;
    } else if (method == "dkim") {
      const std::string_view signer = SigningDomain(clause);
      dkim->denied |= result == "none" && signer.empty();
      bad_signature |=
          result == "fail" && (signer.empty() || IsWithin(domain, signer));
      if (result == "pass" && IsWithin(domain, signer))
        passed = dkim->passed = true;
    }
  }
  // Mail may have two signatures, of which a verifier can check only one.
  return passed || !bad_signature;
}

// Only the start of the header is read, so that a malformed one of the site's
// still counts as the site's.
bool IsBy(std::string_view value, std::string_view authserv_id) {
  while (value.starts_with('(') && EnclosedLength(value) > 0) {
    value = Trim(value.substr(EnclosedLength(value)));
  }
  std::string_view id = value.substr(0, value.find_first_of(";( \t\r\n"));
  if (id.size() > 1 && id.front() == '"' && id.back() == '"') {
    id = id.substr(1, id.size() - 2);
  }
  // OpenDKIM and OpenDMARC can add "/" and the message's id in the queue.
  return EqualsIgnoreCase(id, authserv_id) ||
         EqualsIgnoreCase(id.substr(0, id.rfind('/')), authserv_id);
}

// `text` with a space for each comment, and one quotation mark for each quoted
// string. Empty if one of them has no end.
std::string WithoutEnclosures(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const char first = text[0];
    const bool enclosed = first == '"' || first == '(';
    const size_t length = enclosed ? EnclosedLength(text) : 1;
    if (length == 0) return {};
    plain += first == '(' ? ' ' : first;
    text.remove_prefix(length);
  }
  return plain;
}

// Whether an unquoted name has what a reader could take for another address.
bool NamesAnother(std::string_view name, std::string_view address) {
  // An "@" as in "Sales @ Shop", which is passed over, or else any other.
  static const RE2 kAt(R"(\s@\s+[^\s.@]+(?:\s|$)|([^\s,;:]*@[^\s,;:]*))",
                       RE2::Latin1);
  re2::StringPiece rest = ToRe2(name);
  for (std::string found; RE2::FindAndConsume(&rest, kAt, &found);) {
    // Outlook puts single quotation marks round it.
    if (found.starts_with('\'') && found.ends_with('\'')) {
      found = found.substr(1, found.size() - 2);
    }
    if (!found.empty() && found != address) return true;
  }
  return false;
}

}  // namespace

std::string SoleAuthor(std::string_view message) {
  // An address, alone or in angle brackets after a name.
  static const RE2 kMailbox(
      R"(([^()<>\\]*)<\s*([^\s"()<>@,;:\\]+@[\w.\x80-\xff-]+)\s*>[\s;]*)"
      R"(|\s*([^\s"()<>@,;:\\]+@[\w.\x80-\xff-]+)[\s;]*)",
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
  std::string name;
  std::string bracketed;
  std::string bare;
  if (!from || from->size() > kMaxResultsBytes ||
      (!last.empty() && last != "\r") ||
      !RE2::FullMatch(Lower(WithoutEnclosures(*from)), kMailbox, &name,
                      &bracketed, &bare) ||
      NamesAnother(name, bracketed)) {
    return {};
  }
  return bracketed + bare;
}

Authentication AuthenticationOf(std::string_view domain,
                                std::string_view message,
                                std::string_view authserv_id) {
  if (authserv_id.empty()) return Authentication::kUnknown;
  Method dkim;
  Method dmarc;
  HeaderReader reader(message);
  while (const auto header = reader.Next()) {
    if (!EqualsIgnoreCase(header->name, "authentication-results") ||
        !IsBy(header->value, authserv_id)) {
      continue;
    }
    const auto clauses = ParseClauses(header->value);
    if (!clauses || !Weigh(*clauses, domain, &dkim, &dmarc)) {
      return Authentication::kFailed;
    }
  }
  return dkim.holds() || dmarc.holds() ? Authentication::kPassed
                                       : Authentication::kUnknown;
}

}  // namespace tamis
