#include <algorithm>

#include "server/protocol.h"
#include "util/strings.h"

namespace tamis {
namespace {

class AnyProtocol final : public Protocol {
 public:
  AnyProtocol(Service* service, Peer peer)
      : service_(service), peer_(std::move(peer)) {}

  Step Advance(Turn* turn) override {
    if (chosen_ == nullptr && !Choose(*turn))
      return turn->ended ? Step::kClose : Step::kRead;
    return chosen_->Advance(turn);
  }

  void Abort(const absl::Status& why, std::string* output) override {
    if (chosen_ == nullptr) chosen_ = NewSpamdProtocol(service_, peer_);
    chosen_->Abort(why, output);
  }

  bool mid_request() const override {
    return chosen_ != nullptr && chosen_->mid_request();
  }
  bool mid_reply() const override {
    return chosen_ != nullptr && chosen_->mid_reply();
  }
  uint64_t requests() const override {
    return chosen_ == nullptr ? 0 : chosen_->requests();
  }

 private:
  bool Choose(const Turn& turn) {
    if (turn.input.empty()) return false;
    // The other dialects start with a verb.
    if (!absl::ascii_isalpha(static_cast<unsigned char>(turn.input[0]))) {
      chosen_ = NewJsonLinesProtocol(service_, peer_);
      return true;
    }
    const std::string_view head = turn.input.substr(0, Limits::kMaxHeadBytes);
    const size_t end = head.find('\n');
    if (end == std::string_view::npos && !turn.ended &&
        head.size() < Limits::kMaxHeadBytes) {
      return false;
    }
    const std::string_view line = head.substr(0, end);
    const bool http = line.find(" HTTP/") != std::string_view::npos ||
                      line.find(" /") != std::string_view::npos;
    chosen_ = (http ? NewHttpProtocol : NewSpamdProtocol)(service_, peer_);
    return true;
  }

  Service* const service_;
  const Peer peer_;
  std::unique_ptr<Protocol> chosen_;
};

}  // namespace

std::unique_ptr<Protocol> NewAnyProtocol(Service* service, const Peer& peer) {
  return std::make_unique<AnyProtocol>(service, peer);
}

}  // namespace tamis
