#ifndef TAMIS_MAIL_HTML_COLOR_H_
#define TAMIS_MAIL_HTML_COLOR_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace tamis {

struct Color {
  uint8_t red, green, blue;

  bool operator==(const Color&) const = default;
};

inline constexpr Color kBlack = {0, 0, 0};
inline constexpr Color kWhite = {255, 255, 255};

// A colour in CSS, in the forms that all mail clients know: a name, #rgb,
// #rrggbb or rgb(r, g, b).
std::optional<Color> ParseCssColor(std::string_view text);

// A colour in an attribute such as bgcolor, where nearly any text makes one.
std::optional<Color> ParseLegacyColor(std::string_view text);

// How far apart two colours look, from 0 to 1. It takes the channel that
// differs most, since red on a green of the same brightness is easy to read.
float Contrast(Color a, Color b);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_COLOR_H_
