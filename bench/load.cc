// A load generator for a daemon on loopback: Tamis, or a peer that speaks the
// same protocols. It reads requests in the form of Tamis's JSON lines, sends
// them, and prints the timings and the raw replies for speed.py to check.

#include <fmt/format.h>
#include <sysexits.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>
#include <iostream>
#include <latch>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "server/asio.h"
// clang-format off
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/endian/conversion.hpp>
#include <boost/program_options.hpp>
// clang-format on

namespace tamis {
namespace {

using Clock = std::chrono::steady_clock;
using Json = nlohmann::json;
using Tcp = asio::ip::tcp;

constexpr unsigned kMaxSeconds = 120;
constexpr size_t kMilterChunk = 65535;

struct Options {
  std::string protocol, token;
  uint16_t port = 0, learn_port = 0;
  size_t connections = 1;
};

double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <typename... Strings>
std::string Terminated(const Strings&... strings) {
  return ((std::string(strings) + '\0') + ...);
}

std::string Word(uint32_t number) {
  boost::endian::native_to_big_inplace(number);
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

uint32_t WordAt(const std::string& bytes, size_t offset) {
  return boost::endian::load_big_u32(
      reinterpret_cast<const unsigned char*>(&bytes.at(offset + 3) - 3));
}

std::string Packet(char event, const std::string& payload) {
  return Word(payload.size() + 1) + event + payload;
}

// Milter packets of one kind, and the bits by which a filter declines them or
// says that it will not answer them.
struct Stage {
  uint32_t unwanted, unanswered;
  std::vector<std::string> packets;
};

std::vector<Stage> MilterStages(const std::string& message) {
  const size_t end = std::min(message.find("\n\n"), message.size());
  const std::string unfolded = absl::StrReplaceAll(
      message.substr(0, end), {{"\n ", " "}, {"\n\t", " "}});
  Stage headers = {0x20, 0x80};
  for (const absl::string_view line : absl::StrSplit(unfolded, '\n')) {
    const std::pair<std::string, std::string> field =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    if (field.first.starts_with("From ")) continue;
    headers.packets.push_back(
        Packet('L', Terminated(field.first, field.second)));
  }
  const std::string text = absl::StrReplaceAll(
      message.substr(std::min(end + 2, message.size())), {{"\n", "\r\n"}});
  Stage body = {0x10, 0x80000};
  for (size_t at = 0; at < text.size(); at += kMilterChunk)
    body.packets.push_back(Packet('B', text.substr(at, kMilterChunk)));
  const std::string client = Terminated("client.example.org") + "4" +
                             Word(49999).substr(2) + Terminated("192.0.2.7");
  return {{0x1, 0x1000, {Packet('C', client)}},
          {0x2, 0x2000, {Packet('H', Terminated("client.example.org"))}},
          {0x4, 0x4000, {Packet('M', Terminated("<a@example.org>"))}},
          {0x8, 0x8000, {Packet('R', Terminated("<b@example.test>"))}},
          {0x200, 0x10000, {Packet('T', "")}},
          headers,
          {0x40, 0x40000, {Packet('N', "")}},
          body,
          {0, 0, {Packet('E', "")}}};
}

// What to send on one connection. It is made before the clock starts.
struct Request {
  std::string bytes;
  std::vector<Stage> milter;
  bool pipelined = false;
};

Request MailRequest(const Json& fields, const std::string& protocol,
                    const std::string& token) {
  std::string message;
  if (!absl::Base64Unescape(fields.at("message_base64").get<std::string>(),
                            &message)) {
    throw std::runtime_error("a message is not valid base64");
  }
  if (protocol == "milter") return {.milter = MilterStages(message)};
  std::string head = "CHECK SPAMC/1.5";
  if (fields.at("op") == "learn") {
    head = fmt::format("POST /learn{} HTTP/1.0\r\nPassword: {}",
                       fields.at("label").get<std::string>(), token);
  } else if (protocol == "http") {
    head = "POST /checkv2 HTTP/1.0";
  } else if (protocol != "spamd") {
    throw std::runtime_error("there is no protocol " + protocol);
  }
  return {fmt::format("{}\r\nContent-length: {}\r\n\r\n{}", head,
                      message.size(), message)};
}

class Connection {
 public:
  explicit Connection(uint16_t port) : socket_(Context()) {
    socket_.connect({asio::ip::address_v4::loopback(), port});
    socket_.set_option(Tcp::no_delay(true));
  }

  std::string Exchange(const Request& request) {
    if (!request.milter.empty()) return Converse(request.milter);
    // A pipeline's replies have to be read while it is still being written.
    std::future<void> writer;
    if (request.pipelined) {
      writer = std::async(std::launch::async, [&] {
        Send(request.bytes);
        socket_.shutdown(Tcp::socket::shutdown_send);
      });
    } else {
      Send(request.bytes);
    }
    std::string reply;
    ErrorCode error;
    asio::read(socket_, asio::dynamic_buffer(reply), error);
    if (error != asio::error::eof) throw boost::system::system_error(error);
    if (writer.valid()) writer.get();
    return reply;
  }

 private:
  static asio::io_context& Context() {
    static asio::io_context context;
    return context;
  }

  void Send(const std::string& bytes) {
    asio::write(socket_, asio::buffer(bytes));
  }

  std::string Receive(size_t size) {
    std::string bytes(size, '\0');
    asio::read(socket_, asio::buffer(bytes));
    return bytes;
  }

  std::string ReceivePacket() { return Receive(WordAt(Receive(4), 0)); }

  // One SMTP session, with Postfix's offer. Returns the filter's packets.
  std::string Converse(const std::vector<Stage>& stages) {
    Send(Packet('O', Word(6) + Word(0x1ff) + Word(0x1fffff)));
    const uint32_t flags = WordAt(ReceivePacket(), 9);
    std::string pending;
    std::string replies;
    for (const Stage& stage : stages) {
      if ((flags & stage.unwanted) != 0) continue;
      for (const std::string& packet : stage.packets) {
        pending += packet;
        if ((flags & stage.unanswered) != 0) continue;
        Send(std::exchange(pending, {}));
        std::string reply;
        do {
          replies += reply = ReceivePacket();
        } while (std::string_view("acdrsty").find(reply.at(0)) ==
                 std::string_view::npos);
      }
    }
    Send(Packet('Q', ""));
    return replies;
  }

  Tcp::socket socket_;
};

// Sends each request on a connection of its own, `clients` at a time, and goes
// round again while `*more` holds. No client starts before all are connected.
Json Drive(const std::vector<Request>& requests, uint16_t port, size_t clients,
           const std::atomic<bool>* more = nullptr) {
  std::vector<std::string> replies(requests.size());
  std::atomic<size_t> next = clients;
  std::latch go(1);
  const auto client = [&](size_t first, std::optional<Connection> connection) {
    std::vector<double> latencies;
    go.wait();
    for (size_t i = first; i < requests.size() || (more != nullptr && *more);
         i = next++) {
      const Clock::time_point start = Clock::now();
      if (!connection) connection.emplace(port);
      std::string reply = connection->Exchange(requests[i % requests.size()]);
      latencies.push_back(SecondsSince(start));
      connection.reset();
      if (i < replies.size()) replies[i] = std::move(reply);
    }
    return latencies;
  };
  std::vector<Connection> connections;
  while (connections.size() < clients) connections.emplace_back(port);
  std::vector<std::future<std::vector<double>>> running;
  running.reserve(clients);
  for (size_t i = 0; i < clients; ++i) {
    running.push_back(
        std::async(std::launch::async, client, i, std::move(connections[i])));
  }

  const Clock::time_point start = Clock::now();
  go.count_down();
  std::vector<double> latencies;
  for (auto& each : running)
    std::ranges::copy(each.get(), std::back_inserter(latencies));
  const double seconds = SecondsSince(start);
  std::ranges::sort(latencies);
  return {{"seconds", seconds},
          {"p50", latencies.at(latencies.size() / 2)},
          {"p99", latencies.at(latencies.size() * 99 / 100)},
          {"replies", replies}};
}

Json Run(const Options& options) {
  if (options.protocol == "json") {
    const Request all = {{std::istreambuf_iterator<char>(std::cin), {}},
                         {},
                         /*pipelined=*/true};
    return {{"score", Drive({all}, options.port, 1)}};
  }
  std::vector<Request> scores;
  std::vector<Request> lessons;
  for (std::string line; std::getline(std::cin, line);) {
    const Json fields = Json::parse(line);
    if (fields.at("op") == "learn") {
      lessons.push_back(MailRequest(fields, "http", options.token));
    } else {
      scores.push_back(MailRequest(fields, options.protocol, options.token));
    }
  }
  std::atomic<bool> learning = !lessons.empty();
  std::future<Json> scored = std::async(std::launch::async, [&] {
    return scores.empty()
               ? Json()
               : Drive(scores, options.port, options.connections, &learning);
  });
  Json result;
  if (learning) {
    const absl::Cleanup stop = [&] { learning = false; };
    result["learn"] = Drive(lessons, options.learn_port, options.connections);
  }
  if (!scores.empty()) result["score"] = scored.get();
  return result;
}

}  // namespace
}  // namespace tamis

int main(int argc, char** argv) {
  namespace po = boost::program_options;
  std::ios::sync_with_stdio(false);
  alarm(tamis::kMaxSeconds);  // A daemon that hangs must not hang the run.
  tamis::Options options;
  po::options_description usage("Usage: tamis_load OPTION... < REQUESTS");
  try {
    // clang-format off
    usage.add_options()
      ("protocol", po::value(&options.protocol)->required(),
       "for scoring: spamd, milter, http, or json in one pipeline")
      ("port", po::value(&options.port)->required(), "on 127.0.0.1")
      ("learn-port", po::value(&options.learn_port),
       "for lessons, which go over HTTP while scoring goes on")
      ("token", po::value(&options.token), "for lessons")
      ("connections", po::value(&options.connections), "open at once");
    // clang-format on
    po::variables_map given;
    po::store(po::parse_command_line(argc, argv, usage), given);
    po::notify(given);
    std::cout << tamis::Run(options).dump(
        -1, ' ', false, tamis::Json::error_handler_t::replace);
  } catch (const po::error& error) {
    std::cerr << error.what() << "\n\n" << usage;
    return EX_USAGE;
  } catch (const std::exception& error) {
    std::cerr << "tamis_load: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
