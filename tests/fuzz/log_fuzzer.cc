// Reads a log of arbitrary records as `tamis import` does, and uses the model.
//
// The input is a run of records, or a whole log such as tests/data/format1.log.
// Their checksums are put right, or no change would get past them.

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

#include "store/directory.h"
#include "store/spool.h"
#include "util/coding.h"

namespace tamis {
namespace {

void WriteLog(std::string_view bytes, const std::string& path) {
  if (bytes.starts_with("TAMISLOG")) {
    bytes.remove_prefix(std::min(bytes.size(), Log::kHeaderBytes));
  }
  LogWriter log(path, NewFile::Owner::kCaller);
  Spool spool;
  while (bytes.size() >= sizeof(Record::Header)) {
    const auto header = Decoder(bytes).Get<Record::Header>();
    log.Write(
        *spool.Add(header.type, bytes.substr(sizeof(header), header.size)));
    bytes.remove_prefix(std::min(bytes.size(), Record::BytesFor(header.size)));
  }
  if (!log.Publish().ok()) std::abort();
}

void ScoreLessons(const State& state) {
  Result result;
  for (const Ledger::Entry& entry : state.ledger().entries()) {
    state.judge().Decide(state.model(), Lesson::From(entry.record).features,
                         &result);
  }
}

void Use(State* state) {
  ScoreLessons(*state);
  for (const bool afresh : {false, true}) {
    ScoreLessons(*state->Replay({}, afresh, {}).value());
  }
  // Whatever was accepted can be taken out again.
  Spool spool;
  const std::vector<Removal> all = state->ledger().NextToRetire(UINT32_MAX);
  if (!state->Apply(*spool.Add(RecordType::kForget, BytesOf(std::span(all))))
           .ok() ||
      state->ledger().kept() != 0) {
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
