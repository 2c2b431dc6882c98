#include "eval/chart.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "absl/strings/str_replace.h"
#include "util/strings.h"

namespace tamis {
namespace {

constexpr double kWidth = 400, kHeight = 300;
constexpr double kLeft = 56, kRight = 384, kTop = 10, kBottom = 256;
constexpr int kTicks = 4;

}  // namespace

std::string Colour(size_t series) {
  constexpr std::array<std::string_view, kChartColours> kFirst = {
      "2f76e0", "e8772e", "1fa27a", "c455b4",
      "c9a21b", "36b3d1", "dc4b5a", "8791a3"};
  if (series < kFirst.size()) return fmt::format("--c:#{}", kFirst[series]);
  // The rest are darker or paler than those, and the golden angle keeps each
  // hue far from the ones before.
  return fmt::format("--c:hsl({:.1f},60%,{}%)",
                     std::fmod(137.508 * static_cast<double>(series), 360),
                     series % 2 == 0 ? 32 : 76);
}

std::string Escape(std::string_view text) {
  return absl::StrReplaceAll(OneLine(text, text.size()), {{"&", "&amp;"},
                                                          {"<", "&lt;"},
                                                          {">", "&gt;"},
                                                          {"\"", "&quot;"},
                                                          {"'", "&#39;"}});
}

double RoundUp(double value) {
  const double unit =
      std::pow(10, std::floor(std::log10(std::max(value, 1e-3) / kTicks)));
  return std::ceil(std::max(value, 1e-3) / (kTicks * unit)) * kTicks * unit;
}

double Chart::X(double value) const {
  return kLeft + (kRight - kLeft) * (value - x_.low) / (x_.high - x_.low);
}

double Chart::Y(double value) const {
  return kBottom + (kTop - kBottom) * (value - y_.low) / (y_.high - y_.low);
}

void Chart::AddDiagonal() {
  marks_ +=
      fmt::format(R"(<path class="guide" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)",
                  X(0), Y(0), X(1), Y(1));
}

void Chart::AddLine(const Points& points, size_t colour) {
  std::string path;
  for (const auto& [x, y] : points) {
    path += fmt::format("{:.1f},{:.1f} ", X(x), Y(y));
  }
  marks_ += fmt::format(R"(<polyline style="{}" points="{}"/>)", Colour(colour),
                        path);
}

void Chart::AddDot(double x, double y, double radius, std::string_view note) {
  dots_ +=
      fmt::format(R"(<circle style="{}" cx="{:.1f}" cy="{:.1f}" r="{:.1f}">)"
                  "<title>{}</title></circle>",
                  Colour(0), X(x), Y(y), radius, Escape(note));
}

void Chart::AddBars(const Points& points, double width, size_t colour) {
  for (const auto& [x, y] : points) {
    marks_ += fmt::format(
        R"(<rect style="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
        Colour(colour), X(x), Y(y), X(x + width) - X(x) - 1, kBottom - Y(y));
  }
}

std::string Chart::Svg(std::string_view description) const {
  std::string svg =
      fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)",
                  kWidth, kHeight, Escape(description));
  for (int tick = 0; tick <= kTicks; ++tick) {
    const double x = x_.low + (x_.high - x_.low) * tick / kTicks;
    const double y = y_.low + (y_.high - y_.low) * tick / kTicks;
    svg += fmt::format(R"(<path class="grid" d="M{} {:.1f}H{}M{:.1f} {}V{}"/>)",
                       kLeft, Y(y), kRight, X(x), kTop, kBottom);
    svg += fmt::format(
        R"(<text x="{:.1f}" y="{}" text-anchor="middle">{:g}</text>)", X(x),
        kBottom + 16, x);
    svg +=
        fmt::format(R"(<text x="{}" y="{:.1f}" text-anchor="end">{:g}</text>)",
                    kLeft - 6, Y(y) + 4, y);
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)",
                     (kLeft + kRight) / 2, kHeight - 6, Escape(x_.title));
  svg += fmt::format(
      R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
      (kTop + kBottom) / 2, Escape(y_.title));
  // An inner <svg> clips, a line's width outside the axes.
  return svg + fmt::format(R"(<svg x="{0}" y="{1}" width="{2}" height="{3}" )"
                           R"(viewBox="{0} {1} {2} {3}">{4}</svg>{5}</svg>)",
                           kLeft - 1, kTop - 1, kRight - kLeft + 2,
                           kBottom - kTop + 2, marks_, dots_);
}

}  // namespace tamis
