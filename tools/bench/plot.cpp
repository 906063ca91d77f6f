#include "tools/bench/plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "tools/bench/sweep.hpp"
#include "tools/workload/race.hpp"

namespace ixjit::tools {
namespace {

// In pixels.
constexpr double plot_left = 80;
constexpr double plot_right = 760;
constexpr double plot_top = 50;
constexpr double plot_bottom = 370;
constexpr double letter_width = 7;
constexpr double line_height = 18;

/// Okabe and Ito's, which those who confuse colours can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#000000"};

/// As the text of an element, whatever its bytes.
std::string escaped(const std::string& text, std::size_t longest) {
  using Text = nlohmann::json;
  const Text cut = text.size() > longest ? text.substr(0, longest) + "..." : text;
  const std::string valid = Text::parse(cut.dump(-1, ' ', false, Text::error_handler_t::replace));
  std::string safe;
  for (const char letter : valid) {
    const bool is_control = letter >= 0 && letter < ' ';
    safe += letter == '<'   ? "&lt;"
            : letter == '>' ? "&gt;"
            : letter == '&' ? "&amp;"
                            : std::string(1, is_control ? ' ' : letter);
  }
  return safe;
}

std::string label(double x, double y, const std::string& text, std::string_view attributes = "") {
  constexpr std::size_t longest = 100;
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes,
                     escaped(text, longest));
}

std::string rule(double x1, double y1, double x2, double y2, std::string_view attributes) {
  return fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' {}/>\n", x1, y1, x2, y2, attributes);
}

Choices values_of(const std::vector<Point>& points, std::size_t choice) {
  Choices values;
  for (const Point& point : points) {
    const std::string value = choice < point.choices.size() ? point.choices[choice].value : "";
    if (std::ranges::count(values, value) == 0) values.push_back(value);
  }
  return values;
}

/// The horizontal axis. Numbers lie by their values, on a logarithmic scale if they span much.
class Abscissa {
 public:
  explicit Abscissa(const std::vector<Point>& points) : values_(values_of(points, 0)) {
    for (std::size_t at = 1; at < points.front().choices.size(); ++at) {
      if (Choices values = values_of(points, at); values.size() > values_.size()) {
        values_ = std::move(values);
        choice_ = at;
      }
    }
    if (!points.front().choices.empty()) name_ = points.front().choices[choice_].name;
    for (const std::string& value : values_) {
      char* end = nullptr;
      places_.push_back(std::strtod(value.c_str() + (value.find(':') + 1), &end));
      is_numeric_ &= *end == '\0' && std::isfinite(places_.back()) &&
                     std::ranges::count(places_, places_.back()) == 1;
    }
    const auto [least, most] = std::ranges::minmax(places_);
    for (std::size_t at = 0; at < places_.size(); ++at) {
      const bool is_wide = least > 0 && most >= 16 * least;
      places_[at] = !is_numeric_ ? static_cast<double>(at)
                    : is_wide    ? std::log(places_[at])
                                 : places_[at];
    }
  }

  std::size_t choice() const { return choice_; }
  bool is_numeric() const { return is_numeric_; }

  double x_of(const Point& point) const {
    if (point.choices.empty()) return x_at(0);
    return x_at(std::ranges::find(values_, point.choices[choice_].value) - values_.begin());
  }

  /// Appends the labels, and gives the height that they end at.
  double draw(std::string& svg) const {
    const auto longest = static_cast<double>(
        std::min<std::size_t>(std::ranges::max(values_, {}, &std::string::size).size(), 40));
    const bool is_turned =
        !is_numeric_ &&
        letter_width * (longest + 2) * static_cast<double>(values_.size()) > plot_right - plot_left;
    const double room = is_turned ? line_height * 0.6 : letter_width * (longest + 1);
    std::vector<double> taken;
    for (std::size_t at = 0; at < values_.size(); ++at) {
      const double x = x_at(at);
      if (std::ranges::any_of(taken, [&](double other) { return std::abs(other - x) < room; }))
        continue;
      taken.push_back(x);
      svg += rule(x, plot_bottom, x, plot_bottom + 4, "stroke='#444'");
      svg += is_turned
                 ? label(x + 4, plot_bottom + 8, values_[at],
                         fmt::format(
                             "text-anchor='end' font-size='11' transform='rotate(-90 {:.1f} {})'",
                             x + 4, plot_bottom + 8))
                 : label(x, plot_bottom + line_height, values_[at], "text-anchor='middle'");
    }
    const double end =
        plot_bottom + (is_turned ? letter_width * longest : line_height) + line_height * 1.3;
    svg += label((plot_left + plot_right) / 2, end, name_, "text-anchor='middle'");
    return end;
  }

 private:
  double x_at(std::size_t at) const {
    const double margin =
        is_numeric_ ? 20 : (plot_right - plot_left) / 2 / static_cast<double>(places_.size());
    const auto [least, most] = std::ranges::minmax(places_);
    const double share = least == most ? 0.5 : (places_[at] - least) / (most - least);
    return plot_left + margin + share * (plot_right - plot_left - 2 * margin);
  }

  Choices values_;
  std::size_t choice_ = 0;
  std::string name_;
  std::vector<double> places_;
  bool is_numeric_ = true;
};

/// The vertical axis: bandwidth from 0, or time on a logarithmic scale.
class Ordinate {
 public:
  Ordinate(const std::vector<Point>& points, bool shows_time) : shows_time_(shows_time) {
    std::vector<double> heights;
    for (const Point& point : points) {
      heights.insert(heights.end(),
                     {height_of(point, point.seconds), height_of(point, point.copy_seconds)});
    }
    const auto [least, most] = std::ranges::minmax(heights);
    if (!shows_time && most > 0) {
      step_ = std::pow(10, std::floor(std::log10(most)));
      step_ /= most < 2 * step_ ? 5 : most < 5 * step_ ? 2 : 1;
    }
    first_ = shows_time ? static_cast<int>(std::floor(least)) : 0;
    last_ = std::max(static_cast<int>(std::ceil(most / step_)), first_ + 1);
  }

  double y_of(const Point& point, double seconds) const {
    return y_at(height_of(point, seconds) / step_);
  }

  void draw(std::string& svg) const {
    for (int tick = first_; tick <= last_; ++tick) {
      const double y = y_at(tick);
      const std::string text =
          shows_time_ ? spell_seconds(std::pow(10, tick)) : fmt::format("{:g}", tick * step_);
      svg += rule(plot_left, y, plot_right, y, tick == first_ ? "stroke='#444'" : "stroke='#ddd'");
      svg += label(plot_left - 8, y + 4, text, "text-anchor='end'");
    }
    const double middle = (plot_top + plot_bottom) / 2;
    svg += label(18, middle, shows_time_ ? "time of a call" : "GB/s",
                 fmt::format("text-anchor='middle' transform='rotate(-90 18 {})'", middle));
  }

 private:
  double height_of(const Point& point, double seconds) const {
    return shows_time_ ? std::log10(seconds)
                       : static_cast<double>(point.survey.bytes) / seconds / 1e9;
  }

  double y_at(double tick) const {
    return plot_bottom - (tick - first_) / (last_ - first_) * (plot_bottom - plot_top);
  }

  bool shows_time_;
  double step_ = 1;
  int first_;
  int last_;
};

struct Series {
  std::string name;
  std::vector<const Point*> points = {};
};

std::vector<Series> series_of(const std::vector<Point>& points, const Abscissa& across) {
  std::vector<Series> all;
  for (const Point& point : points) {
    std::string name;
    for (std::size_t at = 0; at < point.choices.size(); ++at) {
      if (at != across.choice())
        name += fmt::format(", {} = {}", point.choices[at].name, point.choices[at].value);
    }
    const auto found = std::ranges::find(all, name, &Series::name);
    (found != all.end() ? *found : all.emplace_back(Series{name})).points.push_back(&point);
  }
  for (Series& series : all) {
    std::ranges::sort(series.points, {}, [&](const Point* point) { return across.x_of(*point); });
  }
  return all;
}

std::string stroke_of(std::string_view colour, bool is_copy) {
  return fmt::format("stroke='{}' fill='none' {}", colour,
                     is_copy ? "stroke-dasharray='5 4'" : "stroke-width='2'");
}

std::string dot(double x, double y, std::string_view colour, bool is_copy) {
  return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3.5' stroke='{}' fill='{}'/>\n", x, y,
                     colour, is_copy ? "white" : colour);
}

}  // namespace

std::string plot_of(const std::vector<Point>& points, const std::string& title, bool shows_time) {
  const Abscissa across(points);
  const Ordinate up(points, shows_time);
  std::string svg = label(plot_left, 28, title, "font-weight='bold'");
  up.draw(svg);
  double legend = across.draw(svg) + line_height / 2;

  for (std::size_t number = 0; const Series& series : series_of(points, across)) {
    const std::string_view colour = colours[number++ % colours.size()];
    legend += line_height;
    for (const bool is_copy : {true, false}) {
      std::string path;
      std::string dots;
      for (const Point* point : series.points) {
        const double x = across.x_of(*point);
        const double y = up.y_of(*point, is_copy ? point->copy_seconds : point->seconds);
        path +=
            fmt::format("{}{:.1f} {:.1f}", path.empty() || !across.is_numeric() ? 'M' : 'L', x, y);
        dots += dot(x, y, colour, is_copy);
      }
      svg += fmt::format("<path d='{}' {}/>\n{}", path, stroke_of(colour, is_copy), dots);
      const double x = is_copy ? plot_right - 110 : plot_left;
      svg += rule(x, legend - 4, x + 30, legend - 4, stroke_of(colour, is_copy));
      svg += dot(x + 15, legend - 4, colour, is_copy);
      svg += label(x + 38, legend, is_copy ? "its copy" : "ixjit" + series.name);
    }
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1:.0f}' viewBox='0 0 {0} "
      "{1:.0f}' "
      "font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' "
      "fill='white'/>\n{2}</svg>\n",
      plot_right + 30, legend + line_height, svg);
}

}  // namespace ixjit::tools
