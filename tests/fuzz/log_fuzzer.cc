// Reads a malformed log as `tamis import` does, and uses the model.
//
// The input changes a log of any format, so that no corpus is needed: its first
// byte picks the log, the second may pick another kind, and the rest are edits.
// The checksums are put right, or no change would get past them.

#include <algorithm>

#include "fuzz/fuzzing.h"
#include "store/directory.h"
#include "store/replay.h"
#include "store/spool.h"
#include "tamis/classifier.h"
#include "tamis/settings.h"
#include "util/coding.h"

namespace tamis {
namespace {

// A log of this format, with weights, users and lists of labels.
std::string NewLog(const ModelOptions& options) {
  const std::string path = Scratch() + "/model";
  std::filesystem::remove_all(path);
  Require(Classifier::Create(path, options));
  const auto model = Classifier::Open(path, {.background = false}).value();
  const std::vector<std::string> more(options.multi_label ? 1 : 0, "c");
  for (int i = 0; i < 12; ++i) {
    const std::string text = fmt::format("word{} word{}", i, i % 3);
    const Change change = {
        Document::Text(text), i % 2 == 0 ? "a" : "b",
        LessonOptions{.user = i % 4 == 0 ? "user" : "", .automatic = i == 5},
        more, 1 + i % 3 / 2.0};
    Require(model->Apply({&change, 1})[0].status());
    if (i == 8) Require(model->Rebuild());
  }
  Require(model->Forget(Document::Text("word1 word1")).status());
  return ReadFile(LogPath(path)).value();
}

std::vector<std::string> Logs() {
  std::vector<std::string> logs = {NewLog({}), NewLog({.per_user = true}),
                                   NewLog({.multi_label = true})};
  for (const int format : {1, 2}) {
    for (const char* name :
         {"corrected", "mail", "member", "per-user", "table", "multinomial"}) {
      logs.push_back(ReadFile(fmt::format(TAMIS_TEST_DATA "/format{}/{}.log",
                                          format, name))
                         .value());
    }
  }
  return logs;
}

void WriteLog(std::string_view input, const std::string& path) {
  static const std::vector<std::string> kLogs = Logs();
  const std::string& stored =
      kLogs[static_cast<uint8_t>(input[0]) % kLogs.size()];
  const auto kind = static_cast<Kind>(static_cast<uint8_t>(input[1]) % 16);
  const std::string changed =
      Edited(stored.substr(Log::kHeaderBytes), input.substr(2));

  LogWriter log(path, NewFile::Owner::kCaller);
  Spool spool;
  for (std::string_view rest = changed;
       rest.size() >= sizeof(Record::Header);) {
    const auto header = Decoder(rest).Get<Record::Header>();
    std::string payload(rest.substr(sizeof(header), header.size));
    if (header.type == RecordType::kOptions && kind <= Kind::kTable) {
      payload.append("kind=").append(Name(kind));
    }
    log.Write(*spool.Add(header.type, payload));
    rest.remove_prefix(std::min(rest.size(), Record::BytesFor(header.size)));
  }
  Require(log.Publish());
}

void ScoreLessons(const State& state) {
  Result result;
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    state.model().Decide(Lesson::From(entry.record).features, &result);
  }
}

void Use(State* state) {
  ScoreLessons(*state);
  ScoreLessons(*Replayed(*state).value());
  // Whatever was accepted can be taken out again.
  Spool spool;
  std::vector<Removal> all;
  for (const Ledger::Entry& entry : state->ledger().entries()) {
    all.push_back({entry.document, entry.uid});
  }
  Require(state->Apply(
      *spool.Add(RecordType::kForget, BytesOf(std::span<const Removal>(all)))));
  Require(state->ledger().all().lessons == 0, "all is forgotten");
  state->Prepare();
  ScoreLessons(*state);
}

}  // namespace

void Fuzz(std::string_view input) {
  if (input.size() < 2) return;
  const std::string path = Scratch() + "/export";
  WriteLog(input, path);
  const auto replica = Replica::LoadFile(path);
  if (replica.ok()) Use((*replica)->state.get());
}

}  // namespace tamis
