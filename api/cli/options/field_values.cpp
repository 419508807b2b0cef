#include "api/cli/options/field_values.h"

#include <algorithm>

#include <fmt/format.h>

#include "api/cli/options/flag_values.h"
#include "api/cli/options/habits.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

namespace json = wire::json;

/// The text as a JSON object or array, if it is one.
std::optional<json::value> structure_in(const std::string& text) {
  Result<json::value> value = wire::parse(text);
  return value && value->is_structured() ? std::optional{std::move(*value)} : std::nullopt;
}

std::optional<double> decimal_in(std::string_view text) {
  const json::value value = scalar_value(std::string{text});
  return value.is_number() ? std::optional{value.to_number<double>()} : std::nullopt;
}

/// Reads `NAME=VALUE,...`, where a value may be a percentage. The result is empty if a part has no name, or
/// repeats one.
std::optional<json::object> pairs_in(std::string_view text, json::object members = {}) {
  for (const std::string_view pair : split_list(text, ',')) {
    const std::size_t equals = pair.find('=');
    if (equals == std::string_view::npos || members.contains(pair.substr(0, equals))) {
      return std::nullopt;
    }
    const std::string_view value = pair.substr(equals + 1);
    const auto percent = value.ends_with('%') ? decimal_in(value.substr(0, value.size() - 1)) : std::nullopt;
    members[pair.substr(0, equals)] =
        percent ? json::value(*percent / 100) : scalar_value(std::string{value});
  }
  return members;
}

Result<json::value> crop_value(const std::string& text) {
  const std::vector<std::string_view> sides = split_list(text, ',');
  // A percentage would pass as a whole number of pixels when it is 100.
  if (std::optional<json::object> named = pairs_in(text); named && text.find('%') == std::string::npos) {
    return json::value(std::move(*named));
  }
  if (sides.size() == 4 &&
      std::ranges::all_of(sides, [](auto side) { return decimal_in(side).has_value(); })) {
    const auto side = [&](std::size_t index) { return scalar_value(std::string{sides[index]}); };
    return json::value(
        json::object{{"left", side(0)}, {"top", side(1)}, {"right", side(2)}, {"bottom", side(3)}});
  }
  return fail(errc::invalid_setting,
              fmt::format("--crop must be the pixels to remove from each side, such as top=140,bottom=140 or "
                          "LEFT,TOP,RIGHT,BOTTOM, not '{}'",
                          text));
}

json::value burned_subtitles_value(const std::string& text) {
  constexpr std::string_view track = "track=";
  constexpr std::string_view file = "file=";
  if (text.starts_with(track) || decimal_in(text)) {
    return json::object{{"track", scalar_value(text.substr(text.starts_with(track) ? track.size() : 0))}};
  }
  return json::object{{"file", text.substr(text.starts_with(file) ? file.size() : 0)}};
}

/// Accepts a fraction too, such as `30000/1001`.
json::value frame_rate_value(const std::string& text) {
  const std::vector<std::string_view> parts = split_list(text, '/');
  const std::optional<double> frames = decimal_in(parts.front());
  const std::optional<double> seconds = decimal_in(parts.back());
  return parts.size() == 2 && frames && seconds > 0.0 ? json::value(*frames / *seconds) : scalar_value(text);
}

/// The position of the first comma that is followed by `NAME=`. Any earlier one belongs to the file's name.
std::size_t start_of_pairs(std::string_view text) {
  for (std::size_t comma = text.find(','); comma != std::string_view::npos;
       comma = text.find(',', comma + 1)) {
    const std::size_t end = text.find_first_not_of(" abcdefghijklmnopqrstuvwxyz", comma + 1);
    if (end != std::string_view::npos && text[end] == '=') {
      return comma;
    }
  }
  return std::string_view::npos;
}

}  // namespace

json::value scalar_value(const std::string& text) {
  Result<json::value> value = wire::parse(text.starts_with('.') ? '0' + text : text);
  return value && (value->is_number() || value->is_bool()) ? std::move(*value) : wire::to_json(text);
}

Result<json::value> field_value(std::string_view flag, std::string_view field, const std::string& text) {
  if (field == "crop" || field == "burn_subtitles") {
    if (std::optional<json::value> structure = structure_in(text)) {
      return std::move(*structure);
    }
    return field == "crop" ? crop_value(text) : burned_subtitles_value(text);
  }
  if (field == "tracks") {
    return tracks_from(flag, text).map([](const auto& tracks) { return wire::to_json(tracks); });
  }
  if (const auto lines = parse_lines(text); lines && (field == "height" || field == "resolution")) {
    return json::value(*lines);
  }
  return field == "max_frame_rate" ? frame_rate_value(text) : scalar_value(text);
}

Result<json::value> overlays_value(const std::vector<std::string>& texts) {
  json::array overlays;
  for (const std::string& text : texts) {
    const std::size_t comma = start_of_pairs(text);
    const json::object image{{"image", text.substr(0, comma)}};
    if (const std::optional<json::value> given = structure_in(text); given && given->is_array()) {
      overlays.insert(overlays.end(), given->get_array().begin(), given->get_array().end());
    } else if (given) {
      overlays.push_back(*given);
    } else if (comma == std::string::npos) {
      overlays.push_back(image);
    } else if (std::optional<json::object> overlay =
                   pairs_in(std::string_view{text}.substr(comma + 1), image)) {
      overlays.push_back(std::move(*overlay));
    } else {
      return fail(errc::invalid_setting,
                  fmt::format("--overlay must be an image and then each setting once, such as "
                              "logo.png,position=top-left,width=15%, not '{}'",
                              text));
    }
  }
  return json::value(std::move(overlays));
}

Error flag_error(std::string_view flag, std::string_view text, std::string_view pointer, const Error& error) {
  const std::string_view subject = error.field.empty() ? "the document" : std::string_view{error.field};
  std::string cause = ": " + error.message;
  if (error.message.starts_with(subject)) {
    cause = (error.field == pointer ? "" : ": " + error.field.substr(error.field.rfind('/') + 1)) +
            error.message.substr(subject.size());
  }
  return fail(errc::invalid_setting, std::string{flag} + cause + advice_on_value(flag, text)).value();
}

Result<> read_time_flag(std::string_view flag, const std::optional<std::string>& text,
                        std::optional<std::chrono::nanoseconds>& into) {
  return text ? time_from(flag, *text).map([&](std::chrono::nanoseconds time) { into = time; }) : Result<>{};
}

}  // namespace tidepool::cli
