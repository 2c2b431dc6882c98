// One JSON request on each line, and one reply for each, in order.

#include "server/api.h"
#include "server/protocol.h"

namespace tamis {
namespace {

// So many requests are parsed before any is answered, and share a write to
// disk.
constexpr size_t kMaxPendingRequests = 1024;

class JsonLinesProtocol final : public Protocol {
 public:
  JsonLinesProtocol(Service* service, Peer peer)
      : service_(service),
        peer_(std::move(peer)),
        partial_(service->budget(), service->limits().json_bytes()),
        share_(service->budget()) {}

  Step Advance(Turn* turn) override {
    if (!peer_.refusal.ok()) {
      Abort(peer_.refusal, turn->output);
      return Step::kClose;
    }
    for (bool finished = false; !finished;) {
      finished = ReadLines(turn);
      if (const auto needed = ThreadNeeded(requests_);
          needed && !turn->Allows(*needed)) {
        share_.Overdraw(pending_bytes_);
        return *needed;
      }
      const bool stuck = requests_.empty();
      AnswerPending(turn->output);
      if (!finished && (stuck || turn->full())) return Step::kCompute;
    }
    return turn->ended ? Step::kClose : Step::kRead;
  }

  void Abort(const absl::Status& why, std::string* output) override {
    service_->NoteRefusal("json", why);
    partial_.Reset(0);
    JsonWriter json(output);
    AddApiError(why, &json.Open('{'));
    json.Close('}');
    *output += '\n';
  }

  bool mid_request() const override { return partial_.received() > 0; }
  uint64_t requests() const override { return count_; }

 private:
  void AnswerPending(std::string* output) {
    AnswerApiRequests("json", service_, peer_, requests_,
                      [output](std::string_view json, const absl::Status&) {
                        output->append(json) += '\n';
                      });
    count_ += requests_.size();
    requests_.clear();
    pending_bytes_ = 0;
    share_.Overdraw(0);
  }

  // Moves the input into requests_. Returns false if it has stopped because
  // that is full, or at a line that is too long to parse on this thread.
  bool ReadLines(Turn* turn) {
    while (!turn->input.empty() || (turn->ended && mid_request())) {
      if (requests_.size() >= kMaxPendingRequests) return false;
      const size_t end = turn->input.find('\n');
      const bool complete = end != std::string_view::npos || turn->ended;
      std::string_view line = turn->input.substr(0, end);
      if (complete && !turn->Allows(Step::kCompute) &&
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
      if (partial_.refusal().ok()) {
        ParseApiRequests(line, /*allow_array=*/false, {}, &requests_);
        pending_bytes_ += line.size();
      }
      partial_.Reset(service_->limits().json_bytes());
    }
    return true;
  }

  Service* const service_;
  const Peer peer_;
  Body partial_;                      // A line whose end has not come.
  std::vector<ApiRequest> requests_;  // Parsed, and not yet answered.
  uint64_t pending_bytes_ = 0;        // Of their lines.
  Budget::Share share_;               // For them, while they wait for a thread.
  uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Protocol> NewJsonLinesProtocol(Service* service,
                                               const Peer& peer) {
  return std::make_unique<JsonLinesProtocol>(service, peer);
}

}  // namespace tamis
