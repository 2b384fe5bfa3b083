#include "viz/palette.h"

#include <gtest/gtest.h>

#include <cmath>

namespace fusestep::viz {
namespace {

using Triple = std::array<double, 3>;
using Matrix = std::array<Triple, 3>;

/// Full colour vision, then protanopia, deuteranopia and tritanopia as Machado, Oliveira and Fernandes (2009)
/// model them in linear RGB.
constexpr std::array<Matrix, 4> kVisions = {
    {{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
     {{{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}}},
     {{{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}}},
     {{{1.255528, -0.076749, -0.178779}, {-0.078411, 0.930809, 0.147602}, {0.004733, 0.691367, 0.303900}}}}};

constexpr Matrix kToXyz = {{{0.4124, 0.3576, 0.1805}, {0.2126, 0.7152, 0.0722}, {0.0193, 0.1192, 0.9505}}};

Triple times(const Matrix& matrix, const Triple& vector) {
  Triple product{};
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) product[row] += matrix[row][column] * vector[column];
  }
  return product;
}

Triple linear(Colour colour) {
  const auto decode = [](double coded) {
    return coded <= 0.04045 ? coded / 12.92 : std::pow((coded + 0.055) / 1.055, 2.4);
  };
  return {decode(colour.red / 255.0), decode(colour.green / 255.0), decode(colour.blue / 255.0)};
}

Triple lab(Colour colour, const Matrix& vision) {
  Triple seen = times(vision, linear(colour));
  for (double& channel : seen) channel = std::clamp(channel, 0.0, 1.0);
  const Triple white = times(kToXyz, {1, 1, 1});
  Triple f = times(kToXyz, seen);
  for (int axis = 0; axis < 3; ++axis) {
    const double share = f[axis] / white[axis];
    f[axis] = share > 0.008856 ? std::cbrt(share) : 7.787 * share + 16.0 / 116;
  }
  return {116 * f[1] - 16, 500 * (f[0] - f[1]), 200 * (f[1] - f[2])};
}

/// The least CIELAB distance between any two, under any vision. About 2 is just noticeable.
double least_distance(const std::vector<Colour>& colours) {
  double least = 1000;
  for (const Matrix& vision : kVisions) {
    for (size_t first = 0; first < colours.size(); ++first) {
      for (size_t second = 0; second < first; ++second) {
        const Triple one = lab(colours[first], vision);
        const Triple other = lab(colours[second], vision);
        least = std::min(least, std::hypot(one[0] - other[0], one[1] - other[1], one[2] - other[2]));
      }
    }
  }
  return least;
}

/// As WCAG defines it.
double contrast(Colour one, Colour other) {
  const double ratio = (times(kToXyz, linear(one))[1] + 0.05) / (times(kToXyz, linear(other))[1] + 0.05);
  return std::max(ratio, 1 / ratio);
}

TEST(Palette, TheSimulationConfusesRedWithGreen) {
  EXPECT_LT(least_distance({{200, 80, 60, 255}, {120, 140, 55, 255}}), 8);
}

TEST(Palette, ColoursThatMeetStayApartUnderEachDichromacy) {
  for (const Palette& palette : {dark_palette(), light_palette()}) {
    EXPECT_GT(least_distance({palette.selection, palette.step, palette.good, palette.bad}), 20);
    EXPECT_GT(least_distance({palette.iteration, palette.reduction, palette.broadcast, palette.compute_at}),
              20);
    EXPECT_GT(least_distance({palette.block, palette.thread, palette.unrolled}), 20);
    EXPECT_GT(least_distance({palette.series.begin(), palette.series.end()}), 12);
  }
}

TEST(Palette, TextStandsOutFromEveryBackground) {
  for (const Palette& palette : {dark_palette(), light_palette()}) {
    std::vector<Colour> inks = {palette.text,      palette.muted,      palette.selection, palette.step,
                                palette.good,      palette.bad,        palette.iteration, palette.reduction,
                                palette.broadcast, palette.compute_at, palette.block,     palette.thread,
                                palette.unrolled};
    inks.insert(inks.end(), palette.series.begin(), palette.series.end());
    for (const Colour background : {palette.backdrop, palette.surface, palette.raised}) {
      for (size_t ink = 0; ink < inks.size(); ++ink) EXPECT_GT(contrast(inks[ink], background), 4.5) << ink;
      EXPECT_GT(contrast(palette.faint, background), 3);
    }
  }
}

}  // namespace
}  // namespace fusestep::viz
