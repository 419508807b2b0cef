#include <cmath>
#include <ctime>

#include <fmt/core.h>

#include "service/wire/forms.h"

namespace tidepool::wire {
namespace {

using Seconds = std::chrono::duration<double>;

double rounded_down(double value, double steps) { return std::floor(value * steps) / steps; }

}  // namespace

json::value to_json(const Warning& warning) {
  return json::object{{"code", warning.code}, {"message", warning.message}};
}

json::value to_json(const Shortfall& shortfall) {
  return json::object{{"domain", shortfall.domain},
                      {"needed_bytes", shortfall.needed.count()},
                      {"available_bytes", shortfall.available.count()}};
}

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
  // Rounding down keeps 1 for a job that is done.
  return json::object{{"fraction", rounded_down(progress.fraction + 1e-9, 1e4)},
                      {"frames", progress.frames},
                      {"position_seconds", to_json(progress.position)},
                      {"elapsed_seconds", to_json(progress.elapsed)}};
}

json::value to_json(const Report::File& file) {
  return json::object{
      {"path", file.path.native()}, {"size_bytes", file.size.count()}, {"frames", file.frames}};
}

json::value to_json(std::chrono::nanoseconds duration) {
  return Seconds{std::chrono::round<std::chrono::milliseconds>(duration)}.count();
}

json::value to_json(Time time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date{day};
  const std::chrono::hh_mm_ss clock{time - day};
  return to_json(fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()},
                             unsigned{date.month()}, unsigned{date.day()}, clock.hours().count(),
                             clock.minutes().count(), clock.seconds().count(), clock.subseconds().count()));
}

void read(const Node& node, Warning& into) {
  const Members members{node};
  members.required("code", into.code);
  members.required("message", into.message);
}

void read(const Node& node, Shortfall& into) {
  const Members members{node};
  members.required("domain", into.domain);
  members.required("needed_bytes", into.needed);
  members.required("available_bytes", into.available);
}

void read(const Node& node, Error& into) {
  const Members members{node};
  members.required("code", into.code);
  members.required("message", into.message);
  members.optional("retryable", into.retryable);
  members.optional("field", into.field);
  members.optional("shortfall", into.shortfall);
}

void read(const Node& node, Progress& into) {
  const Members members{node};
  members.optional("fraction", into.fraction);
  members.optional("frames", into.frames);
  members.optional("position_seconds", into.position);
  members.optional("elapsed_seconds", into.elapsed);
}

void read(const Node& node, Report::File& into) {
  const Members members{node};
  members.required("path", into.path);
  members.required("size_bytes", into.size);
  members.required("frames", into.frames);
}

void read(const Node& node, std::chrono::nanoseconds& into) {
  double seconds = 0;
  read(node, seconds);
  if (std::abs(seconds) < Seconds{std::chrono::nanoseconds::max()}.count()) {
    into = std::chrono::round<std::chrono::milliseconds>(Seconds{seconds});
  } else {
    node.must_be("a shorter time");
  }
}

void read(const Node& node, Time& into) {
  std::string text;
  read(node, text);
  std::tm fields{};
  const char* rest = ::strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S.", &fields);
  const std::string tail = rest == nullptr ? "" : rest;
  if (tail.size() != 4 || tail.find_first_not_of("0123456789") != 3 || tail.back() != 'Z') {
    node.must_be("a time such as 2030-01-31T12:00:00.000Z");
    return;
  }
  into = Time{std::chrono::seconds{::timegm(&fields)}} + std::chrono::milliseconds{std::stoi(tail)};
}

}  // namespace tidepool::wire
