// One JSON request on each line, and one reply for each, in order.

#include "server/api.h"
#include "server/protocol.h"

namespace tamis {
namespace {

// So many requests are parsed before any is answered, and share a write to
// disk.
constexpr size_t kMaxPendingRequests = 1024;

// If `line` breaks off inside the value of message_base64, and that has `bytes`
// of mail by then: the length of the line up to there.
std::optional<size_t> EndOfEnoughMail(std::string_view line, uint64_t bytes) {
  constexpr std::string_view kKey = R"("message_base64")";
  constexpr size_t kNone = std::string_view::npos;
  const size_t key = line.find(kKey);
  size_t at = key == kNone ? kNone : line.find('"', key + kKey.size());
  if (at == kNone || line.find('"', ++at) != kNone) return std::nullopt;
  for (uint64_t digits = (bytes + 2) / 3 * 4; at < line.size();) {
    const size_t escape = std::min(line.find('\\', at), line.size());
    if (escape - at >= digits) return at + digits;
    digits -= escape - at;
    const std::string_view kind = line.substr(escape, 2);
    if (kind != "\\n" && kind != "\\r") --digits;
    at = escape + (kind == "\\u" ? 6 : 2);
  }
  return std::nullopt;
}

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
      const std::optional<Step> rest =
          answered_ > 0 ? Step::kCompute : ReadLines(turn);
      finished = !rest;
      if (const auto needed = ThreadNeeded(Pending());
          needed && !turn->Allows(*needed)) {
        share_.Overdraw(pending_bytes_);
        return *needed;
      }
      const bool stuck = requests_.empty();
      if (!AnswerPending(turn)) {
        share_.Overdraw(pending_bytes_);
        return Step::kCompute;
      }
      if (rest && (stuck || turn->full())) return *rest;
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
  std::span<const ApiRequest> Pending() const {
    return std::span(requests_).subspan(answered_);
  }

  // Returns false if it has to stop because the output is full.
  bool AnswerPending(Turn* turn) {
    while (!Pending().empty()) {
      if (answered_ > 0 && turn->full()) return false;
      const std::span<const ApiRequest> pending = Pending();
      // Changes have short replies, and stay together to share a write.
      size_t size = std::min(pending.size(), Limits::kRequestsAtOnce);
      while (size < pending.size() && pending[size].changes()) ++size;
      AnswerApiRequests("json", service_, peer_, pending.first(size),
                        [turn](std::string_view json, const absl::Status&) {
                          turn->output->append(json) += '\n';
                        });
      answered_ += size;
      count_ += size;
    }
    requests_.clear();
    answered_ = pending_bytes_ = 0;
    share_.Overdraw(0);
    return true;
  }

  // Moves the input into requests_. If it stops because that is full, or at a
  // line that is too long for this thread, it returns the step for the rest.
  std::optional<Step> ReadLines(Turn* turn) {
    while (!turn->input.empty() || (turn->ended && mid_request())) {
      if (requests_.size() >= kMaxPendingRequests) return Step::kCompute;
      const size_t end = turn->input.find('\n');
      const bool complete = end != std::string_view::npos || turn->ended;
      std::string_view line = turn->input.substr(0, end);
      if (const auto step =
              turn->StepFor(partial_.bytes().size() + line.size());
          step && complete) {
        return step;
      }
      turn->input.remove_prefix(std::min(line.size() + 1, turn->input.size()));
      if (!complete || mid_request() || line.size() > Limits::kMaxHeadBytes) {
        const bool refused = !partial_.refusal().ok();
        Collect(line);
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
        if (cut_short_ && requests_.back().changes() && !peer_.readonly)
          requests_.back().error = TooBusy("its buffers are full");
      }
      partial_.Reset(service_->limits().json_bytes());
      long_mail_ = skipping_mail_ = cut_short_ = false;
    }
    return std::nullopt;
  }

  // Adds to partial_, less the end of any mail that would make it too long.
  // Until the line ends, that mail may yet prove to be a lesson.
  void Collect(std::string_view piece) {
    const Limits& limits = service_->limits();
    const auto end_of_mail = [&](bool lesson) {
      return EndOfEnoughMail(partial_.bytes(), limits.mail_bytes(lesson));
    };
    if (!skipping_mail_ && piece.size() > partial_.room()) {
      const size_t room = partial_.room();
      partial_.Append(piece.substr(0, room));
      piece.remove_prefix(room);
      long_mail_ = long_mail_ || end_of_mail(/*lesson=*/false);
      if (!long_mail_ || peer_.readonly ||
          !partial_.Extend(piece.size(), limits.json_bytes(/*lesson=*/true))) {
        std::optional<size_t> end = end_of_mail(/*lesson=*/true);
        cut_short_ = !end;
        if (!end) end = end_of_mail(/*lesson=*/false);
        if (end) partial_.Shorten(*end);
        skipping_mail_ = end.has_value();
      }
    }
    if (skipping_mail_) {
      piece.remove_prefix(std::min(piece.find('"'), piece.size()));
      skipping_mail_ = piece.empty();
    }
    partial_.Append(piece);
  }

  Service* const service_;
  const Peer peer_;
  Body partial_;                // A line whose end has not come.
  bool long_mail_ = false;      // It has more mail than is scored.
  bool skipping_mail_ = false;  // Up to its closing quotation mark.
  bool cut_short_ = false;      // The line has less mail than a lesson needs.
  std::vector<ApiRequest> requests_;  // Parsed, and not all answered yet.
  size_t answered_ = 0;
  uint64_t pending_bytes_ = 0;  // Of their lines.
  Budget::Share share_;         // For them, while they wait for a thread.
  uint64_t count_ = 0;
};

}  // namespace

std::unique_ptr<Protocol> NewJsonLinesProtocol(Service* service,
                                               const Peer& peer) {
  return std::make_unique<JsonLinesProtocol>(service, peer);
}

}  // namespace tamis
