#include "apps/report/charts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "apps/report/html.h"

namespace poise {
namespace {

constexpr const char* kColours[] = {"#0072b2", "#d55e00", "#009e73",
                                    "#cc79a7", "#e69f00", "#56b4e9"};  // Okabe and Ito's
constexpr double kWidth = 320;
constexpr double kHeight = 190;
constexpr double kLeft = 42;
constexpr double kTop = 8;
constexpr double kBottom = kHeight - 32;

std::string svg(double height, const std::string& content) {
  return fmt::format(R"(<svg role=img viewBox="0 0 {} {}">{}</svg>)", kWidth, height, content);
}

std::string label(double x, double y, const char* anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor, escaped(text));
}

std::string box(double x, double y, double width, double height, const char* colour, double opacity,
                std::string_view tip) {
  return fmt::format(
      R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}" fill="{}" opacity="{:.2f}"><title>{}</title></rect>)",
      x, y, width, height, colour, opacity, escaped(tip));
}

// A vertical axis between round numbers.
class Axis {
 public:
  Axis(const std::vector<Series>& series, bool with_zero) : low_(with_zero ? 0 : HUGE_VAL), high_(-low_) {
    for (const Series& one : series) {
      for (const double value : one.values) {
        low_ = std::fmin(low_, value);
        high_ = std::fmax(high_, value);
      }
    }
    if (!std::isfinite(high_ - low_)) low_ = high_ = 0;
    const double span = std::max(high_ - low_, std::max(std::abs(high_), 1e-3) / 100);
    const double unit = std::pow(10, std::floor(std::log10(span / 4)));
    step_ = unit * (span / unit <= 5 ? 1 : span / unit <= 10 ? 2 : span / unit <= 25 ? 5 : 10);
    low_ = std::floor(low_ / step_) * step_;
    high_ = std::max(std::ceil(high_ / step_) * step_, low_ + step_);
  }

  double y(double value) const { return kBottom - (value - low_) / (high_ - low_) * (kBottom - kTop); }

  std::string draw() const {
    std::string lines;
    for (int64_t tick = std::llround(low_ / step_); tick <= std::llround(high_ / step_); ++tick) {
      const double value = static_cast<double>(tick) * step_;
      lines += fmt::format(R"(<path d="M{} {:.1f}H{}" stroke="#e2e6eb"/>)", kLeft, y(value), kWidth) +
               label(kLeft - 5, y(value) + 4, "end", fmt::format("{:.4g}", value));
    }
    return lines;
  }

 private:
  double low_;
  double high_;
  double step_;
};

}  // namespace

std::vector<std::string> counted(int first, int count) {
  std::vector<std::string> labels(count);
  for (std::string& text : labels) text = std::to_string(first++);
  return labels;
}

std::string chart(Mark mark, const std::vector<std::string>& labels, std::string_view label_title,
                  const std::vector<Series>& series) {
  const Axis axis(series, mark == Mark::kBar);
  const double slot = (kWidth - kLeft) / static_cast<double>(labels.size());
  const auto x = [&](size_t index) { return kLeft + slot * (static_cast<double>(index) + 0.5); };
  std::string content = axis.draw() + label((kWidth + kLeft) / 2, kHeight - 3, "middle", label_title);
  size_t longest = 1;
  for (const std::string& text : labels) longest = std::max(longest, text.size());
  const auto every = static_cast<size_t>(std::ceil((6.0 * static_cast<double>(longest) + 8) / slot));
  for (size_t index = 0; index < labels.size(); index += every)
    content += label(x(index), kBottom + 14, "middle", labels[index]);
  std::string legend;
  for (size_t number = 0; number < series.size(); ++number) {
    const char* colour = kColours[number % std::size(kColours)];
    const double width = 0.8 * slot / static_cast<double>(series.size());
    std::string path;
    for (size_t index = 0; index < labels.size(); ++index) {
      const double value = series[number].values[index];
      if (!std::isfinite(value)) continue;
      const std::string tip = fmt::format("{} {}: {:.4g}", series[number].name, labels[index], value);
      if (mark == Mark::kBar) {
        content += box(x(index) - 0.4 * slot + width * static_cast<double>(number), axis.y(std::max(value, 0.0)), width,
                       std::abs(axis.y(value) - axis.y(0)), colour, 1, tip);
        continue;
      }
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x(index), axis.y(value));
      if (labels.size() <= 40) content += box(x(index) - 2, axis.y(value) - 2, 4, 4, colour, 1, tip);
    }
    if (!path.empty())
      content += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="1.6"/>)", path, colour);
    legend += fmt::format(R"(<span><i style="background:{}"></i>{}</span>)", colour, escaped(series[number].name));
  }
  return svg(kHeight, content) + (series.size() > 1 ? "<div class=legend>" + legend + "</div>" : "");
}

std::string heat_map(const std::vector<Series>& rows, std::string_view column_title) {
  constexpr double kRowHeight = 15;
  constexpr double kNames = 66;
  double most = 1e-9;
  for (const Series& row : rows) {
    for (const double value : row.values) most = std::fmax(most, value);
  }
  std::string content;
  double y = 0;
  for (const Series& row : rows) {
    const double width = (kWidth - kNames) / static_cast<double>(row.values.size());
    content += label(kNames - 5, y + 11, "end", row.name);
    for (size_t at = 0; at < row.values.size(); ++at) {
      if (!std::isfinite(row.values[at])) continue;
      content += box(kNames + width * static_cast<double>(at), y, width - 1, kRowHeight - 1, kColours[0],
                     row.values[at] / most, fmt::format("{}: {:.3g}", at + 1, row.values[at]));
    }
    y += kRowHeight;
  }
  return svg(y + 18, content + label((kWidth + kNames) / 2, y + 13, "middle",
                                     fmt::format("{}; darkest is {:.2f}", column_title, most)));
}

std::string dot_map(const std::vector<MapDot>& dots, const std::vector<Location>& backdrop) {
  if (dots.empty()) return "";
  constexpr double kRadians = std::numbers::pi / 180;
  const MapDot heaviest = std::ranges::max(dots, {}, &MapDot::weight);
  const auto median = [&](const auto& value_of) {
    std::vector<double> values(dots.size());
    std::ranges::transform(dots, values.begin(), value_of, &MapDot::location);
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  const double meridian = heaviest.location.longitude;
  const Location centre{median([](Location at) { return at.latitude; }),
                        meridian + median([&](Location at) { return std::remainder(at.longitude - meridian, 360); })};
  const auto km_from_centre = [&](Location at) {
    const double east = std::remainder(at.longitude - centre.longitude, 360) * std::cos(centre.latitude * kRadians);
    return std::pair(east * kRadians * kEarthRadiusKm, (at.latitude - centre.latitude) * kRadians * kEarthRadiusKm);
  };
  // Four dots in five are in view, so that a few far ones do not shrink the rest to a point.
  std::vector<double> reaches;
  reaches.reserve(dots.size());
  for (const MapDot& dot : dots) {
    const auto [east, north] = km_from_centre(dot.location);
    reaches.push_back(std::max(std::abs(east) / kWidth, std::abs(north) / kHeight));
  }
  std::ranges::sort(reaches);
  const double km_per_unit = std::max(2.3 * reaches[reaches.size() * 4 / 5], 0.005);
  std::string content = box(0, 0, kWidth, kHeight, "#f4f6f8", 1, "north is up");
  const auto draw = [&](Location at, double radius, const char* colour) {
    const auto [east, north] = km_from_centre(at);
    if (std::abs(east) / km_per_unit > kWidth / 2 || std::abs(north) / km_per_unit > kHeight / 2) return;
    content += fmt::format(R"(<circle cx="{:.0f}" cy="{:.0f}" r="{:.1f}" fill="{}"/>)", kWidth / 2 + east / km_per_unit,
                           kHeight / 2 - north / km_per_unit, radius, colour);
  };
  for (const Location at : backdrop) draw(at, 0.9, "#c3cad3");
  for (const MapDot& dot : dots) draw(dot.location, 1.2 + 5 * std::sqrt(dot.weight / heaviest.weight), "#d55e0099");
  return svg(kHeight,
             content + label(kWidth - 4, kHeight - 5, "end", fmt::format("{:.0f} km across", km_per_unit * kWidth)));
}

}  // namespace poise
