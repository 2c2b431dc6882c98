#ifndef TAMIS_MAIL_HTML_COLOR_H_
#define TAMIS_MAIL_HTML_COLOR_H_

#include <cstdint>
#include <optional>
#include <string_view>

namespace tamis {

struct Color {
  uint8_t red, green, blue, alpha;

  bool operator==(const Color&) const = default;
};

inline constexpr Color kBlack = {0, 0, 0, 255};
inline constexpr Color kWhite = {255, 255, 255, 255};
inline constexpr Color kTransparent = {0, 0, 0, 0};

// A colour in CSS: a name, #hex, rgb() or hsl().
std::optional<Color> ParseCssColor(std::string_view text);

// A colour in an attribute such as bgcolor, where nearly any text makes one.
std::optional<Color> ParseLegacyColor(std::string_view text);

// What shows where `top` is painted over the opaque `bottom`.
Color Blend(Color top, Color bottom);

// How far apart two opaque colours look, from 0 to 1. It takes the channel that
// differs most, since red on a green of the same brightness is easy to read.
float Contrast(Color a, Color b);

}  // namespace tamis

#endif  // TAMIS_MAIL_HTML_COLOR_H_
