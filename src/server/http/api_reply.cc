// The reply to one of the /v1/ paths that take requests. The reply to an array
// can be thousands of times its size, so a long one is made as it is read.

#include <memory>

#include "server/api.h"
#include "server/http/exchange.h"

namespace tamis {
namespace {

// So many changes share a write to disk.
constexpr size_t kChangesAtOnce = 8192;

class ArrayReply {
 public:
  // `size` is that of the array, as JSON.
  ArrayReply(ArrayReader members, size_t size, bool changes, Service* service,
             Peer peer)
      : members_(std::move(members)),
        at_once_(changes ? kChangesAtOnce : Limits::kRequestsAtOnce),
        service_(service),
        peer_(std::move(peer)),
        share_(service->budget()),
        size_(size) {}

  bool done() const { return done_; }

  // Members fail one by one, unless all lack the authority or the store. Once
  // this is 200 with some of them answered, it stays so.
  int status() const {
    return shared_status_ == 401 || shared_status_ == 403 ||
                   shared_status_ == 503
               ? *shared_status_
               : 200;
  }

  // Appends the replies to a few more members.
  void AnswerSome(std::string* out) {
    requests_.clear();
    done_ = !members_(at_once_, &requests_);
    AnswerApiRequests("http", service_, peer_, requests_,
                      [&](std::string_view json, const absl::Status& status) {
                        out->append(shared_status_ ? "," : "").append(json);
                        const int code = HttpStatusFor(status);
                        shared_status_ =
                            shared_status_.value_or(code) == code ? code : 200;
                      });
    if (done_) *out += ']';
  }

  // Charges the budget for the array, which now outlives its request.
  void Keep() { share_.Overdraw(size_); }

 private:
  const ArrayReader members_;
  const size_t at_once_;
  Service* const service_;
  const Peer peer_;
  Budget::Share share_;
  const size_t size_;
  std::vector<ApiRequest> requests_;
  std::optional<int> shared_status_;
  bool done_ = false;
};

HttpResponse AnswerArray(ArrayReader members, size_t size, bool changes,
                         Service* service, const Peer& peer) {
  auto reply = std::make_shared<ArrayReply>(std::move(members), size, changes,
                                            service, peer);
  HttpResponse response = {.body = "["};
  Budget::Share share(service->budget());
  // Changes do not wait for the client to read. Nor can failures that may yet
  // decide the status. The replies to both are short.
  do {
    reply->AnswerSome(&response.body);
  } while (!reply->done() && (changes || reply->status() != 200 ||
                              (response.body.size() < Limits::kLargeBytes &&
                               share.Resize(response.body.size()))));
  response.status = reply->status();
  if (reply->done()) return response;
  reply->Keep();
  response.more = [reply](std::string* piece) {
    while (!reply->done() && piece->size() < Limits::kQuickBytes)
      reply->AnswerSome(piece);
    return !reply->done();
  };
  return response;
}

}  // namespace

HttpResponse AnswerApi(const HttpRequest& request, ApiRequest defaults,
                       Service* service, const Peer& peer) {
  std::vector<ApiRequest> requests;
  if (IsMailType(request.header("Content-Type").value_or(""))) {
    defaults.type = Document::Type::kMail;
    defaults.content = request.body;
    defaults.error.Update(defaults.Check());
    requests.push_back(std::move(defaults));
  } else if (ArrayReader members = ParseApiRequests(
                 request.body, /*allow_array=*/true, defaults, &requests)) {
    return AnswerArray(std::move(members), request.body.size(),
                       defaults.changes(), service, peer);
  }
  HttpResponse response;
  AnswerApiRequests("http", service, peer, requests,
                    [&](std::string_view json, const absl::Status& status) {
                      response.body = json;
                      response.status = HttpStatusFor(status);
                    });
  return response;
}

}  // namespace tamis
