// One JSON request on each line, and one reply for each, in order.

#include "server/api.h"
#include "server/protocol.h"

namespace tamis {
namespace {

class JsonLinesProtocol final : public Protocol {
 public:
  JsonLinesProtocol(Service* service, Peer peer)
      : service_(service),
        peer_(std::move(peer)),
        partial_(service->budget(), service->limits().json_bytes()) {}

  Step Advance(Turn* turn) override {
    if (!peer_.refusal.ok()) {
      service_->NoteRefusal("json", peer_.refusal);
      Abort(peer_.refusal, turn->output);
      return Step::kClose;
    }
    const bool finished = ReadLines(turn);
    if (const auto needed = ThreadNeeded(requests_); needed && !turn->may_block)
      return *needed;
    AnswerApiRequests("json", service_, peer_, requests_,
                      [turn](std::string_view json, const absl::Status&) {
                        turn->output->append(json) += '\n';
                      });
    count_ += requests_.size();
    requests_.clear();
    if (!finished) return Step::kCompute;
    return turn->ended ? Step::kClose : Step::kRead;
  }

  void Abort(const absl::Status& why, std::string* output) override {
    JsonWriter json(output);
    AddApiError(why, &json.Open('{'));
    json.Close('}');
    *output += '\n';
  }

  bool mid_request() const override { return partial_.received() > 0; }
  uint64_t requests() const override { return count_; }

 private:
  // Moves the input into requests_. Returns false if it has stopped at a line
  // that is too long to parse on this thread.
  bool ReadLines(Turn* turn) {
    while (!turn->input.empty() || (turn->ended && mid_request())) {
      const size_t end = turn->input.find('\n');
      const bool complete = end != std::string_view::npos || turn->ended;
      std::string_view line = turn->input.substr(0, end);
      if (complete && !turn->may_block &&
          partial_.bytes().size() + line.size() > Limits::kQuickBytes) {
        return false;
      }
      turn->input.remove_prefix(std::min(line.size() + 1, turn->input.size()));
      if (!complete || mid_request() || line.size() > Limits::kMaxHeadBytes) {
        const bool refused = !partial_.refusal().ok();
        partial_.Append(line);
        line = partial_.bytes();
        // The refusal is this line's one reply, and does not wait for its end.
        if (!refused && !partial_.refusal().ok()) {
          service_->NoteRefusal("json", partial_.refusal());
          requests_.emplace_back().error = partial_.refusal();
        }
      }
      if (!complete) break;
      if (partial_.refusal().ok())
        ParseApiRequests(line, /*allow_array=*/false, {}, &requests_);
      partial_.Reset(service_->limits().json_bytes());
    }
    return true;
  }

  Service* const service_;
  const Peer peer_;
  Body partial_;                      // A line whose end has not come.
  std::vector<ApiRequest> requests_;  // Parsed, and not yet answered.
  uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Protocol> NewJsonLinesProtocol(Service* service,
                                               const Peer& peer) {
  return std::make_unique<JsonLinesProtocol>(service, peer);
}

}  // namespace tamis
