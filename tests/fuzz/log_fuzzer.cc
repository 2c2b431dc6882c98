// Reads a malformed log as `tamis import` does, and uses the model.
//
// The input changes a stored log, so that no corpus is needed: its first byte
// picks the model's kind, and each further three are a place and a new byte.
// The checksums are put right, or no change would get past them.

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "store/directory.h"
#include "store/replay.h"
#include "store/spool.h"
#include "tamis/settings.h"
#include "util/coding.h"

namespace tamis {
namespace {

void WriteLog(std::string_view input, const std::string& path) {
  static const std::string kStored =
      ReadFile(TAMIS_TEST_DATA "/format2/corrected.log")
          .value()
          .substr(Log::kHeaderBytes);
  Decoder in(input);
  const auto kind = static_cast<Kind>(in.Get<uint8_t>() % 5);
  std::string changed = kStored;
  while (true) {
    const auto place = in.Get<uint16_t>();
    const auto byte = in.Get<char>();
    if (!in.ok()) break;
    changed[place % changed.size()] = byte;
  }

  LogWriter log(path, NewFile::Owner::kCaller);
  Spool spool;
  for (std::string_view rest = changed;
       rest.size() >= sizeof(Record::Header);) {
    const auto header = Decoder(rest).Get<Record::Header>();
    std::string payload(rest.substr(sizeof(header), header.size));
    if (header.type == RecordType::kOptions) {
      payload.append("kind=").append(Name(kind));
    }
    log.Write(*spool.Add(header.type, payload));
    rest.remove_prefix(std::min(rest.size(), Record::BytesFor(header.size)));
  }
  if (!log.Publish().ok()) std::abort();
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
  if (!state->Apply(*spool.Add(RecordType::kForget, BytesOf(std::span(all))))
           .ok() ||
      state->ledger().all().lessons != 0) {
    std::abort();
  }
  state->Prepare();
  ScoreLessons(*state);
}

}  // namespace
}  // namespace tamis

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string path = std::filesystem::temp_directory_path() /
                           ("tamis-log-fuzzer-" + std::to_string(getpid()));
  tamis::WriteLog({reinterpret_cast<const char*>(data), size}, path);
  const auto replica = tamis::Replica::LoadFile(path);
  unlink(path.c_str());
  if (replica.ok()) tamis::Use((*replica)->state.get());
  return 0;
}
