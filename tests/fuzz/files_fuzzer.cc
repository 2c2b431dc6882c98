// What is read only from a file: packed input, mail in folders, indexes, and
// the small files of a daemon. The input is each of them in turn.

#include <zlib.h>

#include <algorithm>

#include "classifier/sent_mail.h"
#include "classifier/trusted_senders.h"
#include "fuzz/fuzzing.h"
#include "fuzz/read_bytes.h"
#include "server/recent.h"

namespace tamis {
namespace {

std::vector<Item> Read(const std::string& path, const InputOptions& options) {
  Collector sink;
  ReadInputs({&path, 1}, options, &sink).IgnoreError();
  return std::move(sink.items);
}

void CheckUnpacking(std::string_view bytes) {
  Read(Put("packed", bytes), {.format = Format::kMail});

  const std::string path = Put("members.gz", "");
  for (const auto half :
       {bytes.substr(0, bytes.size() / 2), bytes.substr(bytes.size() / 2)}) {
    gzFile file = gzopen(path.c_str(), "ab1");
    gzwrite(file, half.data(), static_cast<unsigned>(half.size()));
    gzclose(file);
  }
  const std::string packed = ReadFile(path).value();
  std::string plain;
  Require(UnpackGzip(Stream::Of(packed)).ReadDocument(&plain));
  Require(plain == bytes, "the members of a gzip file are joined");
}

void ReadFolders(std::string bytes) {
  std::filesystem::remove_all(Scratch() + "/mail");
  const InputOptions options = {.need_labels = true, .label_from_folder = true};
  Read(Put("mail/takeout", bytes), options);
  Put("mail/account/Inbox", bytes);
  Read(Scratch() + "/mail/account", options);
  Read(Scratch() + "/mail", {});

  Put("mail/dir/dovecot-keywords", bytes);
  // So that no name leads out of the folder.
  std::ranges::replace(bytes, '/', '_');
  Put("mail/dir/cur/1" +
          bytes.substr(0, std::min(bytes.find('\n'), size_t{20})),
      "A: b\n");
  Read(Scratch() + "/mail/dir", options);
  const std::string index = Put("mail/dir/cur/index", bytes);
  Read(index, {});
  Read(index, {.format = Format::kIndex, .label_from_folder = true});
}

void CheckTraffic(std::string_view text) {
  Put("traffic", text);
  RecentVerdicts recent = RecentVerdicts::Load(Scratch());
  recent.AddMiss();
  for (const double share :
       {recent.flagged_share(), recent.missed_share().value_or(0)}) {
    Require(share >= 0 && share <= 1, "a share is from 0 to 1");
  }
  recent.Add(/*flagged=*/true);
  Require(recent.Save(Scratch()));
  Require(RecentVerdicts::Load(Scratch()).verdicts() == recent.verdicts(),
          "the traffic reads back");
}

void CheckSenders(std::string_view text) {
  TrustedSenders senders(Put("senders", text));
  senders.Reload().IgnoreError();
  Require(!senders.Lists("a@localhost"), "no line trusts everyone");

  // The text is the first buckets, and so that of this key.
  Put("sent", text);
  std::vector<SentEntry> entries;
  SentMail::NoteSending("", std::vector<std::string>{"a@b"}, &entries);
  entries.push_back({uint64_t{1} << 16, entries[0].day});
  Require(SentMail::Store(Scratch(), entries));
  Require(SentMail::Open(Scratch()).WentTo("A+tag@b"), "sent mail is kept");
}

}  // namespace

void Fuzz(std::string_view input) {
  CheckUnpacking(input);
  ReadFolders(std::string(input));
  CheckTraffic(input);
  CheckSenders(input);
}

}  // namespace tamis
