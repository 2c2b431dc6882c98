// Talks to the daemon's protocols without a socket, for tests and fuzzers.

#ifndef TAMIS_TESTS_UNIT_CONVERSATION_H_
#define TAMIS_TESTS_UNIT_CONVERSATION_H_

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/protocol.h"

namespace tamis::conversation {

using NewProtocol = std::unique_ptr<Protocol> (*)(Service*, const Peer&);

inline constexpr std::string_view kSpam =
    "Subject: prize\nX-Spam-Flag: NO\n\nclaim your prize\n";
inline constexpr std::string_view kHam = "Subject: agenda\n\nthe agenda\n";

// A service with small limits, whose model knows kHam and kSpam.
class Daemon {
 public:
  Daemon() {
    if (mkdtemp(folder_.data()) == nullptr) std::abort();
    const std::string path = model_path();
    std::vector<std::unique_ptr<ServedModel>> models;
    ServedModel& model = *models.emplace_back(std::make_unique<ServedModel>(
        "model", path, OpenOptions{.background = false}));
    if (!Classifier::Create(path).ok() || !model.Open().ok() ||
        !(*model.classifier())->Learn(Document::Mail(kHam), "ham").ok() ||
        !(*model.classifier())->Learn(Document::Mail(kSpam), "spam").ok()) {
      std::abort();
    }
    service_ = std::make_unique<Service>(
        std::move(models), ServiceOptions{.limits = {.message_bytes = 400}});
  }

  ~Daemon() {
    service_ = nullptr;
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string model_path() const { return folder_ + "/model"; }

  // All that is said to a client that sends `first` bytes of `input`, then the
  // others `step` at a time, and then half-closes.
  std::string Reply(NewProtocol make, const Peer& peer, std::string_view input,
                    size_t first, size_t step) {
    using Step = Protocol::Step;
    const std::unique_ptr<Protocol> protocol = make(service_.get(), peer);
    std::string reply;
    std::vector<char> unused;
    for (size_t size = first;; size = step) {
      const std::string_view piece = input.substr(0, size);
      input.remove_prefix(piece.size());
      unused.insert(unused.end(), piece.begin(), piece.end());
      Protocol::Turn turn = {{unused.data(), unused.size()}, piece.empty()};
      do {
        std::string output;
        turn.output = &output;
        turn.thread = protocol->Advance(&turn);
        reply += output;
        if (turn.thread == Step::kClose) return reply;
      } while (turn.thread != Step::kRead);
      if (turn.ended) std::abort();  // It would wait for ever.
      // A fresh buffer, so that a sanitizer sees any view of the old one.
      unused = std::vector<char>(turn.input.begin(), turn.input.end());
    }
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "tamis-XXXXXX";
  std::unique_ptr<Service> service_;
};

// A conversation that leaves the model as it was, and a part of its reply.
struct Sample {
  std::string request, reply;
};

inline std::string Sized(std::string_view head, std::string_view body) {
  return fmt::format("{}\r\nContent-length: {}\r\n\r\n{}", head, body.size(),
                     body);
}

inline std::vector<Sample> SpamdSamples() {
  std::string packed(200, '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size,
           reinterpret_cast<const Bytef*>(kSpam.data()), kSpam.size());
  packed.resize(size);
  const std::string large(500, 'x');
  return {
      {"PING SPAMC/1.5\r\n\r\n", "PONG"},
      {Sized("CHECK SPAMC/1.5\r\nUser: bob", kSpam), "Spam: False ; 0.0"},
      {Sized("REPORT SPAMC/1.2", kSpam), "spam probability"},
      {Sized("PROCESS SPAMC/1.5", kSpam), "prize\n\nclaim your prize\n"},
      {Sized("HEADERS SPAMC/1.5\r\nCompress: zlib", packed), "Subject: prize"},
      {Sized("CHECK RSPAMC/1.3", kSpam), "Action: no action"},
      {"SYMBOLS SPAMC/1.5\n\n" + large, "TAMIS_NOT_READY"},
      {Sized("REPORT SPAMC/1.5", large), "TAMIS_NOT_READY"},
      {Sized("TELL SPAMC/1.5\r\nMessage-class: spam\r\nSet: local", kSpam),
       "EX_OK\r\n\r\n"},
      {"CHECK SPAMC/1.5\r\nContent-length: 9\r\n\r\nshort", "mismatch"}};
}

inline std::vector<Sample> JsonLinesSamples() {
  return {
      {R"({"id":1,"text":"prize"})"
       "\r\n\n"
       R"({"op":"explain","top":2,"message_base64":"QTogYgoKcHJpemU="})"
       "\n"
       R"({"op":"forget","text":"x","user":"u","batch":"b","automatic":true})"
       "\n"
       R"({"model":"model","row":{"a":1.5,"b":null},"token":"t","label":"l"})"
       "\n"
       R"({"id":"last","text":"no line end"})",
       R"({"id":"last","label")"}};
}

inline std::vector<Sample> HttpSamples() {
  std::string packed(200, '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), kSpam.data(),
                              kSpam.size(), 1));
  return {{Sized("POST /v1/score?user=a%20b HTTP/1.1\r\nHost: localhost\r\n"
                 "Origin: http://localhost\r\nExpect: 100-continue",
                 R"([{"text":"prize"},{}])") +
               "HEAD /page.css HTTP/1.1\r\n\r\nGET /healthz HTTP/1.0\r\n\r\n",
           R"("status":"ok")"},
          {"POST /v1/explain HTTP/1.1\r\nContent-Type: message/rfc822\r\n"
           "Transfer-Encoding: chunked\r\n\r\n"
           "6;a=b\r\nA: b\n\n\r\n5\r\nprize\r\n0\r\nLast: one\r\n\r\n"
           "GET /v1/models HTTP/1.1\r\n\r\n",
           R"("digest")"},
          {Sized("POST /checkv2 HTTP/1.0\r\nCompression: zstd", packed),
           "TAMIS_NOT_READY"},
          {Sized("POST /checkv2 HTTP/1.1", std::string(500, 'x')),
           "TAMIS_NOT_READY"},
          {Sized("POST /learnspam HTTP/1.0\r\nPassword: p", kSpam), " 208 "},
          {"POST /v1/score HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", " 400 "},
          {"GET /ping HTTP/one\r\n", " 400 "},
          {"GET / HTTP/1.1\r\nno colon\r\n", " 400 "}};
}

inline std::vector<Sample> MilterSamples() {
  // '|' stands for NUL.
  const auto packets = [](std::initializer_list<std::string> events) {
    std::string bytes;
    for (std::string event : events) {
      std::ranges::replace(event, '|', '\0');
      bytes += {0, 0, static_cast<char>(event.size() >> 8),
                static_cast<char>(event.size())};
      bytes += event;
    }
    return bytes;
  };
  return {{packets({"O|||\6||\1\xff|\x1f\xff\xff", "DMi|AB12|", "M<a@b>|",
                    "LSubject| prize|", "LX-Spam-Flag| NO|", "N", "Bprize\r\n",
                    "E", "A", "DM{auth_authen}|bob|", "M<a@b>|", "E", "Q"}),
           "TAMIS_NOT_READY"},
          {packets({"O|||\2||\1\xff|||\x7f", "Chost|4..127.0.0.1|", "Hhost|",
                    "M<>|", "R<c@d>|", "N", "B" + std::string(500, 'x'), "E"}),
           "TAMIS_NOT_READY"}};
}

}  // namespace tamis::conversation

#endif  // TAMIS_TESTS_UNIT_CONVERSATION_H_
