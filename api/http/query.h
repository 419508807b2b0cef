#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include <fmt/format.h>

#include "service/queue/errors.h"
#include "service/wire/times.h"

/// Helpers for reading query parameters.
namespace tidepool::http {

[[nodiscard]] inline Result<std::int64_t> read_number(std::string_view name, std::string_view text,
                                                      std::int64_t least, std::int64_t most) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || end != text.end() || number < least || number > most) {
    return fail(errc::invalid_query,
                fmt::format("{} must be from {} to {}, not '{}'", name, least, most, text));
  }
  return number;
}

[[nodiscard]] inline Result<wire::Time> read_time(std::string_view name, std::string_view text) {
  if (const std::optional<wire::Time> time = wire::parse_time(text)) {
    return *time;
  }
  return fail(errc::invalid_query,
              fmt::format("{} must be a time such as 2030-01-31T12:00:00Z, or a date, not '{}'", name, text));
}

[[nodiscard]] inline tl::unexpected<Error> unknown_parameter(std::string_view name, std::string_view known) {
  return fail(errc::invalid_query, fmt::format("unknown parameter '{}'; this path takes {}", name, known));
}

}  // namespace tidepool::http
