// The formats that lead to other files: folders, Maildirs and indexes.

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "input/readers.h"
#include "util/status.h"
#include "util/strings.h"

namespace tamis {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxFolderDepth = 32;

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

// Files that mail programs and desktops leave beside the documents.
bool IsClutter(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name.starts_with("dovecot") ||
         name.ends_with(".msf") || name == "Thumbs.db" ||
         name == "desktop.ini" || name == "__MACOSX";
}

bool IsJunkFolder(const fs::path& folder) {
  const std::string name = Lower(folder.filename().string());
  const std::string last = name.substr(name.rfind('.') + 1);
  return last == "spam" || last == "junk" || last.starts_with("junk ");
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
    if (IsMaildir(folder)) return ReadMaildir(folder);
    // A Maildir's own cur/ or new/ holds messages, never mailboxes.
    const fs::path named = (folder / "").parent_path();
    const bool messages =
        (named.filename() == "cur" || named.filename() == "new") &&
        IsMaildir(named.parent_path());
    mail_ = mail_ || messages;
    for (const fs::path& file : listing.files) {
      if (!IsClutter(file)) TAMIS_RETURN_IF_ERROR(ReadFile(file, !messages));
    }
    for (const fs::path& inner : listing.folders) {
      if (!IsClutter(inner)) TAMIS_RETURN_IF_ERROR(Read(inner, depth + 1));
    }
    return absl::OkStatus();
  }

  absl::Status ReadLabelled(const fs::path& folder) {
    TAMIS_ASSIGN_OR_RETURN(const Listing listing, List(folder));
    const bool maildir = IsMaildir(folder);
    std::vector<std::string> skipped;
    if (maildir) {
      out_->SetLabel("ham");
      TAMIS_RETURN_IF_ERROR(ReadMaildir(folder));
    } else if (listing.folders.empty()) {
      return BadUsage("--label-from-folder needs a subfolder for each label");
    }
    for (const fs::path& inner : listing.folders) {
      const std::string name = inner.filename();
      if (maildir ? IsJunkFolder(inner) : !IsClutter(inner)) {
        out_->SetLabel(maildir ? "spam" : name);
        TAMIS_RETURN_IF_ERROR(Read(inner, 1));
      } else if (name != "cur" && name != "new" && name != "tmp") {
        skipped.push_back(name);
      }
    }
    for (const fs::path& file : listing.files) {
      if (!maildir && !IsClutter(file)) skipped.push_back(file.filename());
    }
    if (!skipped.empty()) {
      out_->Note(
          fmt::format("{}: skipped {}", folder.string(),
                      OneLine(fmt::to_string(fmt::join(skipped, ", ")), 1000)));
    }
    return absl::OkStatus();
  }

  // One document, unless the file is a mailbox or a table and `may_split`.
  absl::Status ReadFile(const std::string& path, bool may_split) {
    out_->SetPath(path);
    absl::StatusOr<Stream> stream = OpenStream(path);
    return stream.ok() ? ReadOpened(*std::move(stream), may_split)
                       : out_->EmitError(0, stream.status());
  }

 private:
  absl::Status ReadOpened(Stream stream, bool may_split) {
    const std::string_view start = stream.Peek(1);
    const Format chosen = out_->options().format;
    if (may_split) {
      Format format =
          chosen == Format::kAuto ? FormatOfName(out_->path()) : chosen;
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
            FormatOfName(out_->path()) == Format::kMail;
    Item* item = out_->Begin(0);
    item->error = RefuseBinary(start);
    if (mail_) {
      item->type = Document::Type::kMail;
    } else {
      TAMIS_ASSIGN_OR_RETURN(
          stream, DecodeStream(std::move(stream), out_->options().encoding));
    }
    if (item->error.ok()) item->error = stream.ReadDocument(&item->content);
    return out_->Emit();
  }

  absl::Status ReadMaildir(const fs::path& folder) {
    mail_ = true;
    // new/ comes first, so that a message which moves on is met in cur/.
    for (const char* part : {"new", "cur"}) {
      std::error_code error;
      if (!fs::exists(folder / part, error)) continue;
      TAMIS_ASSIGN_OR_RETURN(const Listing listing, List(folder / part));
      for (const fs::path& file : listing.files) {
        if (IsClutter(file)) continue;
        out_->SetPath(file.native());
        absl::StatusOr<Stream> stream = OpenStream(file);
        // A mail client has renamed or deleted it since the listing.
        if (absl::IsNotFound(stream.status())) continue;
        TAMIS_RETURN_IF_ERROR(stream.ok()
                                  ? ReadOpened(*std::move(stream), false)
                                  : out_->EmitError(0, stream.status()));
      }
    }
    return absl::OkStatus();
  }

  Emitter* const out_;
  bool mail_;  // Once one file is mail, a malformed one beside it is mail too.
};

}  // namespace

absl::Status ReadFolder(const std::string& path, Emitter* out) {
  FolderReader reader(out);
  return out->options().label_from_folder ? reader.ReadLabelled(path)
                                          : reader.Read(path, 0);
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
