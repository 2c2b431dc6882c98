// What mail programs record about their folders and messages: which are junk,
// which were kept, and which are deleted but not yet gone.

#ifndef TAMIS_INPUT_MAILBOXES_H_
#define TAMIS_INPUT_MAILBOXES_H_

#include <string>
#include <string_view>

namespace tamis {

// Where a message is filed. Places are known by what they are, never by what
// they are not: a name in an unknown language is kOther, and teaches nothing.
enum class Place { kInbox, kArchive, kJunk, kTrash, kSent, kOther };

// The place for a folder's name, such as "Junk" or ".INBOX.Archive.2026".
Place PlaceOfFolder(std::string_view name);

// A message's labels in a Google Takeout mailbox, or empty.
std::string GmailLabels(std::string_view message);
Place PlaceOfGmailLabels(std::string_view labels);

// Whether Thunderbird has deleted a message that is still in its mailbox.
bool IsExpunged(std::string_view message);

// Whether a spam filter has written a verdict of spam into the message.
bool HasSpamVerdict(std::string_view message);

// The flags in the names of a Maildir's files.
class MaildirFlags {
 public:
  // Reads the letters that Dovecot has given to keywords in `maildir`.
  explicit MaildirFlags(const std::string& maildir);

  static bool IsDeleted(std::string_view file) { return HasAny(file, "T"); }
  bool IsJunk(std::string_view file) const { return HasAny(file, junk_); }

 private:
  static bool HasAny(std::string_view file, std::string_view letters);

  std::string junk_;
};

}  // namespace tamis

#endif  // TAMIS_INPUT_MAILBOXES_H_
