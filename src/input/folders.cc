// The formats that lead to other files: folders, Maildirs and indexes.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>

#include "input/readers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFolderDepth = 32;
// Enough of a sent message for its headers. Its attachments are not read.
constexpr size_t kSentHeaderBytes = size_t{64} << 10;

struct Listing {
  std::vector<fs::path> files, folders;
};

absl::StatusOr<Listing> List(const fs::path& folder) {
  Listing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    std::error_code unknown;
    if (entry->is_directory(unknown)) {
      listing.folders.push_back(entry->path());
    } else if (entry->is_regular_file(unknown) || entry->is_symlink(unknown)) {
      listing.files.push_back(entry->path());
    }
  }
  if (error)
    return Denied("cannot list {}: {}", folder.string(), error.message());
  const auto by_name = [](const fs::path& path) -> const std::string& {
    return path.native();
  };
  std::ranges::sort(listing.files, {}, by_name);
  std::ranges::sort(listing.folders, {}, by_name);
  return listing;
}

bool IsMaildir(const fs::path& folder) {
  std::error_code error;
  const auto has = [&](const char* name) {
    return fs::is_directory(folder / name, error);
  };
  return has("cur") || (has("new") && has("tmp"));
}

// Thunderbird keeps each folder as a mailbox, and those under it in NAME.sbd.
bool IsThunderbirdAccount(const Listing& listing) {
  return std::ranges::any_of(listing.files, [](const fs::path& file) {
    return EqualsIgnoreCase(file.filename().native(), "inbox");
  });
}

// A Maildir is an inbox, unless it is a folder of another or has a telling
// name.
Place PlaceOfMaildir(const fs::path& folder) {
  std::error_code error;
  const fs::path real = fs::canonical(folder, error);
  const Place place = PlaceOfFolder(real.filename().native());
  return place != Place::kOther || IsMaildir(real.parent_path())
             ? place
             : Place::kInbox;
}

class FolderReader {
 public:
  explicit FolderReader(Emitter* out)
      : out_(out), mail_(out->options().profile == Profile::kMail) {}

  absl::Status Read(const fs::path& folder, int depth) {
    if (depth > kMaxFolderDepth) {
      return OverLimit("folders are nested more than {} deep", kMaxFolderDepth);
    }
    TAMIS_ASSIGN_OR_RETURN(const Listing listing, List(folder));
    if (IsMaildir(folder)) {
      TAMIS_RETURN_IF_ERROR(RefuseAccount(folder, listing));
      return ReadMaildir(folder);
    }
    // A Maildir's own cur/ or new/ holds messages, never mailboxes.
    const fs::path named = (folder / "").parent_path();
    const bool messages =
        (named.filename() == "cur" || named.filename() == "new") &&
        IsMaildir(named.parent_path());
    mail_ = mail_ || messages;
    for (const fs::path& file : listing.files) {
      if (IsClutter(file.native()) || (messages && LeftOutAsDeleted(file))) {
        continue;
      }
      TAMIS_RETURN_IF_ERROR(ReadFile(file, !messages));
    }
    for (const fs::path& inner : listing.folders) {
      if (IsClutter(inner.native())) continue;
      TAMIS_RETURN_IF_ERROR(Read(inner, depth + 1));
    }
    return absl::OkStatus();
  }

  absl::Status ReadLabelled(const fs::path& folder) {
    TAMIS_ASSIGN_OR_RETURN(const Listing listing, List(folder));
    if (IsMaildir(folder)) {
      TAMIS_RETURN_IF_ERROR(ReadMaildirFolders(folder, listing));
    } else if (IsThunderbirdAccount(listing)) {
      TAMIS_RETURN_IF_ERROR(ReadThunderbirdFolders(folder, "", 0));
    } else {
      TAMIS_RETURN_IF_ERROR(ReadFolderPerLabel(listing));
    }
    if (!skipped_.empty()) {
      out_->Note(fmt::format(
          "{}: skipped {}", folder.string(),
          OneLine(fmt::to_string(fmt::join(skipped_, ", ")), 1000)));
    }
    return absl::OkStatus();
  }

  // One document, unless the file is a mailbox or a table and `may_split`.
  absl::Status ReadFile(const std::string& path, bool may_split) {
    absl::StatusOr<Stream> stream = out_->Open(path);
    return stream.ok() ? ReadOpened(*std::move(stream), may_split)
                       : out_->EmitError(0, stream.status());
  }

  // A file in the cur/ or new/ of a Maildir. With a `place`, that gives its
  // label.
  absl::Status ReadMaildirFile(const fs::path& file, const MaildirFlags& flags,
                               std::optional<Place> place) {
    mail_ = true;
    if (IsClutter(file.native()) || LeftOutAsDeleted(file))
      return absl::OkStatus();
    if (place && place != Place::kJunk && flags.IsJunk(file.native())) {
      out_->LeaveOut(Emitter::Omission::kMarkedAsSpam);
      return absl::OkStatus();
    }
    if (place) out_->SetPlace(*place);
    absl::StatusOr<Stream> stream = out_->Open(file);
    // A mail client has renamed or deleted it since it was listed.
    if (absl::IsNotFound(stream.status())) return absl::OkStatus();
    if (!stream.ok()) return out_->EmitError(0, stream.status());
    if (place != Place::kSent) return ReadOpened(*std::move(stream), false);
    out_->Begin(0)->content = stream->Peek(kSentHeaderBytes);
    return out_->Emit();
  }

 private:
  // A Maildir with a Junk folder is somebody's, so the folder above it names a
  // person or a domain. But a folder of ham may be a link to an inbox.
  absl::Status RefuseAccount(const fs::path& maildir, const Listing& listing) {
    const auto is_junk = [](const fs::path& inner) {
      return PlaceOfFolder(inner.filename().native()) == Place::kJunk;
    };
    if (label_.empty() || EqualsIgnoreCase(label_, "ham") ||
        std::ranges::none_of(listing.folders, is_junk)) {
      return absl::OkStatus();
    }
    out_->SetPath(maildir.native());
    return BadUsage(
        "this is somebody's mail, so '{}' is no label; name the Maildirs "
        "themselves, as in /home/*/Maildir",
        OneLine(label_));
  }

  absl::Status ReadFolderPerLabel(const Listing& listing) {
    if (listing.folders.empty()) {
      return BadUsage("--label-from-folder needs a subfolder for each label");
    }
    for (const fs::path& inner : listing.folders) {
      if (IsClutter(inner.native())) {
        skipped_.push_back(inner.filename());
        continue;
      }
      label_ = inner.filename();
      out_->SetLabel(label_);
      TAMIS_RETURN_IF_ERROR(Read(inner, 1));
    }
    for (const fs::path& file : listing.files) {
      if (!IsClutter(file.native())) skipped_.push_back(file.filename());
    }
    return absl::OkStatus();
  }

  absl::Status ReadMaildirFolders(const fs::path& top, const Listing& listing) {
    const Place own = PlaceOfMaildir(top);
    if (!out_->Reads(own)) {
      return BadUsage("it is not an inbox, an archive or Junk; give --label");
    }
    TAMIS_RETURN_IF_ERROR(ReadMaildir(top, own));
    for (const fs::path& inner : listing.folders) {
      const std::string name = inner.filename();
      const Place place = PlaceOfFolder(name);
      const bool read = out_->Reads(place) && IsMaildir(inner);
      if (read) TAMIS_RETURN_IF_ERROR(ReadMaildir(inner, place));
      if ((!read || place == Place::kSent) && name != "cur" && name != "new" &&
          name != "tmp") {
        skipped_.push_back(name);
      }
    }
    return absl::OkStatus();
  }

  // `prefix` names the folders above, as in "Archives.".
  absl::Status ReadThunderbirdFolders(const fs::path& folder,
                                      const std::string& prefix, int depth) {
    TAMIS_ASSIGN_OR_RETURN(const Listing listing, List(folder));
    for (const fs::path& file : listing.files) {
      if (IsClutter(file.native())) continue;
      const std::string name = prefix + file.filename().native();
      const Place place = PlaceOfFolder(name);
      if (place == Place::kOther || place == Place::kSent)
        skipped_.push_back(name);
      if (!out_->Reads(place)) continue;
      out_->SetPlace(place);
      TAMIS_ASSIGN_OR_RETURN(Stream stream, out_->Open(file));
      TAMIS_RETURN_IF_ERROR(ReadMbox(&stream, out_));
    }
    for (const fs::path& inner : listing.folders) {
      if (inner.extension() == ".sbd" && depth < kMaxFolderDepth) {
        TAMIS_RETURN_IF_ERROR(ReadThunderbirdFolders(
            inner, prefix + inner.stem().native() + ".", depth + 1));
      } else {
        skipped_.push_back(prefix + inner.filename().native());
      }
    }
    return absl::OkStatus();
  }

  // A message that was moved stays in its old folder for a while, as deleted.
  bool LeftOutAsDeleted(const fs::path& file) {
    const bool deleted =
        out_->options().need_labels && MaildirFlags::IsDeleted(file.native());
    if (deleted) out_->LeaveOut(Emitter::Omission::kDeleted);
    return deleted;
  }

  absl::Status ReadOpened(Stream stream, bool may_split) {
    const std::string_view start = stream.Peek(1);
    const Format chosen = out_->options().format;
    if (may_split) {
      Format format =
          chosen == Format::kAuto ? FormatOfName(out_->name()) : chosen;
      if (format == Format::kAuto && LooksLikeMbox(start))
        format = Format::kMbox;
      if (format == Format::kIndex) return absl::OkStatus();  // Of these files.
      if (format != Format::kAuto && format != Format::kFolder &&
          format != Format::kMaildir) {
        mail_ = mail_ || format == Format::kMail || format == Format::kMbox;
        return ReadStream(std::move(stream), format, out_);
      }
    }
    if (out_->needs_labels()) {
      return BadUsage("it has no label; give --label or --label-from-folder");
    }
    mail_ = mail_ || LooksLikeMail(start) ||
            FormatOfName(out_->name()) == Format::kMail;
    Item* item = out_->Begin(0);
    if (mail_) {
      item->type = Document::Type::kMail;
      item->error = RefuseUnlessMail(start);
    } else {
      item->error = RefuseKnownBinary(start);
      TAMIS_ASSIGN_OR_RETURN(
          stream, DecodeStream(std::move(stream), out_->options().encoding));
      item->error.Update(RefuseUnlessText(stream.Peek(1)));
    }
    if (item->error.ok()) item->error = stream.ReadDocument(&item->content);
    return out_->Emit();
  }

  // With a `place`, that gives the labels.
  absl::Status ReadMaildir(const fs::path& folder,
                           std::optional<Place> place = {}) {
    mail_ = true;
    const MaildirFlags flags(folder);
    // new/ comes first, so that a message which moves on is met in cur/.
    for (const char* part : {"new", "cur"}) {
      std::error_code error;
      if (!fs::exists(folder / part, error)) continue;
      TAMIS_ASSIGN_OR_RETURN(const Listing listing, List(folder / part));
      for (const fs::path& file : listing.files) {
        TAMIS_RETURN_IF_ERROR(ReadMaildirFile(file, flags, place));
      }
    }
    return absl::OkStatus();
  }

  Emitter* const out_;
  bool mail_;  // Once one file is mail, a malformed one beside it is mail too.
  std::string label_;  // The one that a folder's name gives, if any.
  std::vector<std::string> skipped_;  // Files and folders without a label.
};

}  // namespace

bool IsClutter(std::string_view path) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  return name.starts_with('.') || name.starts_with("dovecot") ||
         name.starts_with("~$") || name.ends_with(".msf") ||
         name == "msgFilterRules.dat" || name == "popstate.dat" ||
         name == "Thumbs.db" || name == "desktop.ini" || name == "__MACOSX";
}

absl::Status ReadFolder(const std::string& path, Emitter* out) {
  FolderReader reader(out);
  return out->options().label_from_folder ? reader.ReadLabelled(path)
                                          : reader.Read(path, 0);
}

absl::Status ReadMaildirIndex(Stream* stream, Emitter* out) {
  const std::string index = out->path();
  FolderReader reader(out);
  fs::path maildir;  // That of the last line.
  std::optional<MaildirFlags> flags;
  Place place = Place::kOther;
  return ForEachLine(stream, out, [&](std::string_view line, uint64_t number) {
    if (Trim(line).empty()) return absl::OkStatus();
    const fs::path file = fs::path(index).parent_path() / line;
    const fs::path folder = (file.parent_path() / "..").lexically_normal();
    if (folder != maildir) {
      if (!IsMaildir(folder)) {
        out->SetPath(index);
        return BadData("line {} names no file in a Maildir", number);
      }
      maildir = folder;
      flags.emplace(maildir);
      place = PlaceOfMaildir(maildir);
    }
    if (out->Reads(place)) return reader.ReadMaildirFile(file, *flags, place);
    out->LeaveOut(Emitter::Omission::kElsewhere);
    return absl::OkStatus();
  });
}

absl::Status ReadIndex(Stream* stream, Emitter* out) {
  const std::string index = out->path();
  const fs::path folder = fs::path(index).parent_path();
  FolderReader reader(out);
  return ForEachLine(stream, out, [&](std::string_view line, uint64_t number) {
    line = Trim(line);
    if (line.empty()) return absl::OkStatus();
    const size_t gap = line.find_first_of(" \t");
    out->SetPath(index);
    if (gap == std::string_view::npos) {
      return out->EmitError(number, BadData("it is not 'LABEL PATH'"));
    }
    out->SetLabel(line.substr(0, gap));
    return reader.ReadFile(folder / Trim(line.substr(gap)),
                           /*may_split=*/false);
  });
}

}  // namespace tamis
