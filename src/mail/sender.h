#ifndef TAMIS_MAIL_SENDER_H_
#define TAMIS_MAIL_SENDER_H_

#include <array>
#include <cstdint>
#include <string_view>

namespace tamis {

// Who a message says that it is from, and how it came. These are all hashes,
// and 0 for what the message lacks. Part of the stored format.
struct Sender {
  static Sender Of(std::string_view message);

  // Whether both claim the same sender. Newsletters often have another address
  // for each issue, so the same name at the same domain will do.
  bool HasSameName(const Sender& other) const;

  // Whether both came the same way, as a forgery and the real thing seldom do.
  bool HasSameRoute(const Sender& other) const;

  uint32_t address = 0;
  uint32_t name_and_domain = 0;
  // The domains of its Message-ID, of its signer and of the two ends of its
  // first hop; and the program that wrote it.
  std::array<uint16_t, 4> route{};
};

}  // namespace tamis

#endif  // TAMIS_MAIL_SENDER_H_
