// Small charts as SVG, for the HTML report.

#ifndef TAMIS_EVAL_CHART_H_
#define TAMIS_EVAL_CHART_H_

#include <string>
#include <string_view>
#include <vector>

#include "eval/metrics.h"

namespace tamis {

// So many colours are easy to tell apart.
inline constexpr size_t kChartColours = 8;

// The CSS declaration that gives an element the colour of a series, as the
// variable --c of the report's style sheet. No two series have the same.
std::string Colour(size_t series);

// `text` as HTML text or a quoted attribute's value.
std::string Escape(std::string_view text);

struct Axis {
  std::string title;
  double low = 0, high = 1;
};

class Chart {
 public:
  Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

  // The dashed line of chance, or of perfect calibration.
  void AddDiagonal();
  // What lies outside the axes is cut off.
  void AddLine(const Points& points, size_t colour);
  // `note` shows when the pointer rests on it.
  void AddDot(double x, double y, double radius, std::string_view note);
  // Bars of the given width that start at each x.
  void AddBars(const Points& points, double width, size_t colour);

  std::string Svg(std::string_view description) const;

 private:
  double X(double value) const;
  double Y(double value) const;

  Axis x_, y_;
  std::string marks_, dots_;
};

// A round number at or above `value`, for the end of an axis.
double RoundUp(double value);

}  // namespace tamis

#endif  // TAMIS_EVAL_CHART_H_
