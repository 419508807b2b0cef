#include <cmath>

#include "service/wire/conversions.h"

namespace tidepool::wire {
namespace {

using Seconds = std::chrono::duration<double>;

double rounded_down(double value, double steps) { return std::floor(value * steps) / steps; }

}  // namespace

json::value to_json(const Error& error) {
  json::object object{{"code", error.code}, {"message", error.message}, {"retryable", error.retryable}};
  if (!error.field.empty()) {
    object["field"] = error.field;
  }
  if (error.shortfall) {
    object["shortfall"] = to_json(*error.shortfall);
  }
  return object;
}

json::value to_json(const Progress& progress) {
  // The fraction is rounded down so that only a finished job shows 1.
  const double fraction = rounded_down(progress.fraction + 1e-9, 1e4);
  const double elapsed = Seconds{std::chrono::round<std::chrono::milliseconds>(progress.elapsed)}.count();
  const double speed = elapsed > 0 ? static_cast<double>(progress.frames) / elapsed : 0;
  return json::object{
      {"fraction", fraction},
      {"percent", std::round(fraction * 1e4) / 100},
      {"frames", progress.frames},
      {"frames_per_second", std::round(speed * 100) / 100},
      {"position_seconds", to_json(progress.position)},
      {"elapsed_seconds", elapsed},
      {"remaining_seconds",
       fraction > 0 ? json::value(std::ceil(elapsed * (1 - fraction) / fraction * 10) / 10) : json::value()}};
}

json::value to_json(std::chrono::nanoseconds duration) {
  return Seconds{std::chrono::round<std::chrono::milliseconds>(duration)}.count();
}

json::value to_json(Time time) { return to_json(print_time(time)); }

void read(const JsonNode& node, Error& into) {
  const JsonMembers members{node};
  members.required("code", into.code);
  members.required("message", into.message);
  members.optional("retryable", into.retryable);
  members.optional("field", into.field);
  members.optional("shortfall", into.shortfall);
}

void read(const JsonNode& node, Progress& into) {
  const JsonMembers members{node};
  members.optional("fraction", into.fraction);
  members.optional("frames", into.frames);
  members.optional("position_seconds", into.position);
  members.optional("elapsed_seconds", into.elapsed);
}

void read(const JsonNode& node, std::chrono::nanoseconds& into) {
  double seconds = 0;
  read(node, seconds);
  if (std::abs(seconds) < Seconds{std::chrono::nanoseconds::max()}.count()) {
    into = std::chrono::round<std::chrono::milliseconds>(Seconds{seconds});
  } else {
    node.must_be("a shorter time");
  }
}

void read(const JsonNode& node, Time& into) {
  std::string text;
  read(node, text);
  if (const std::optional<Time> time = parse_time(text)) {
    into = *time;
  } else {
    node.must_be("a time such as 2030-01-31T12:00:00.000Z");
  }
}

}  // namespace tidepool::wire
