// usage: fit-models [MODEL...]
// Measures the codecs, and prints the lines of coefficients.cpp. It works in the current folder, where it
// keeps its clips and measurements, so that a change of features needs no new run.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <stdexcept>

#include <fmt/format.h>

#include "tests/fit/least_squares.h"
#include "tests/fit/points.h"

namespace tidepool::fit {
namespace {

constexpr double mebibyte = 1 << 20;

/// The margin allows for settings between the points, and for content that is harder to code. SVT-AV1's
/// memory depends most on the content, and x264's least.
double margin_for(std::string_view model) {
  if (model.starts_with("svt-av1")) {
    return 1.25;
  }
  // x265 4 keeps more coded data than its predecessor when noise makes it overshoot a bitrate.
  if (model == "x265") {
    return 1.08;
  }
  return model == "x264" ? 1.02 : 1.03;
}

/// What a shell command prints.
std::string output_of(const std::string& command) {
  std::unique_ptr<FILE, int (*)(FILE*)> pipe{::popen(command.c_str(), "r"), ::pclose};
  std::string output;
  for (int letter = 0; pipe && (letter = std::fgetc(pipe.get())) != EOF;) {
    output += static_cast<char>(letter);
  }
  return pipe && ::pclose(pipe.release()) == 0 ? output : throw std::runtime_error{"failed: " + command};
}

class Measurements {
 public:
  Measurements() {
    std::ifstream lines{file};
    double bytes = 0;
    for (std::string arguments; lines >> bytes >> std::ws && std::getline(lines, arguments);) {
      known_[arguments] = bytes;
    }
  }

  double of(const Point& point) {
    const std::string arguments = fmt::format("{} '{}'", point.cpus, point.line);
    if (!known_.contains(arguments)) {
      output_of(point.preparation);
      known_[arguments] = std::stod(output_of("SVT_LOG=1 '" TIDEPOOL_MEASURE "' " + arguments));
      std::ofstream{file, std::ios::app} << fmt::format("{:.0f} {}\n", known_[arguments], arguments);
    }
    return known_[arguments];
  }

 private:
  static constexpr const char* file = "measurements";
  std::map<std::string, double> known_;
};

void fit_model(const std::vector<Point>& points, Measurements& measurements) {
  std::vector<Sample> samples;
  for (const Point& point : points) {
    Sample& sample = samples.emplace_back(Sample{{}, std::max(measurements.of(point), mebibyte)});
    std::ranges::transform(point.footprint.features, std::back_inserter(sample.features),
                           &pipeline::software::Feature::bytes);
  }
  const std::vector<double> weights = covering_weights(samples, margin_for(points.front().footprint.model));
  for (std::size_t i = 0; i < points.size(); ++i) {
    fmt::print(
        stderr, "{:7.1f} MiB, predicted at {:.2f}, and at {:.2f} before: {}\n",
        samples[i].measured / mebibyte, weighted_sum(samples[i].features, weights) / samples[i].measured,
        static_cast<double>(predict(points[i].footprint).count()) / samples[i].measured, points[i].line);
  }
  const pipeline::software::Footprint& footprint = points.front().footprint;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    fmt::print("      {{\"{}\", \"{}\", {}}},\n", footprint.model, footprint.features[i].name,
               std::ceil(weights[i] * 1000) / 1000);
  }
}

void fit_models(std::vector<std::string_view> wanted) {
  std::map<std::string_view, std::vector<Point>> models;
  for (const std::vector<Point>& points : {encoder_points(), decoder_points()}) {
    for (const Point& point : points) {
      models[point.footprint.model].push_back(point);
    }
  }
  if (wanted.empty()) {
    std::ranges::transform(models, std::back_inserter(wanted), [](const auto& model) { return model.first; });
  }
  Measurements measurements;
  for (const std::string_view name : wanted) {
    if (!models.contains(name)) {
      throw std::invalid_argument{fmt::format("there is no model named {}", name)};
    }
    fit_model(models[name], measurements);
  }
}

}  // namespace
}  // namespace tidepool::fit

int main(int argc, char** argv) {
  try {
    tidepool::fit::fit_models({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "fit-models: %s\n", error.what());
    return 1;
  }
}
