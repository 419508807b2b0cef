#include "service/pipeline/spec/location.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <tidepool/pipeline/errors.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/spec/drawing_settings.h"

namespace tidepool::pipeline {
namespace {

constexpr std::string_view separator = "://";
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t longest_key = 1024;
/// Leaves room for the names of a package's files.
constexpr std::size_t longest_output_key = 768;

bool is_alphanumeric(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

bool is_host_letter(char letter) {
  return is_alphanumeric(letter) || letter == '-' || letter == '.' || letter == '_';
}

std::string_view after_scheme(std::string_view url) {
  return url.substr(url.find(separator) + separator.size());
}

/// Whether the text can only be a host, with or without a port.
bool is_host(std::string_view authority) {
  if (const std::size_t colon = authority.find_last_not_of("0123456789");
      colon != npos && colon + 1 < authority.size() && authority[colon] == ':') {
    authority = authority.substr(0, colon);
  }
  if (authority.starts_with('[') && authority.ends_with(']')) {
    return authority.find_first_not_of("0123456789abcdefABCDEF:.", 1) == authority.size() - 1;
  }
  return !authority.empty() && std::ranges::all_of(authority, is_host_letter);
}

LocationKind kind_of_location(const std::string& text) {
  using enum LocationKind;
  const auto start = std::ranges::find_if(text, [](unsigned char letter) { return letter > ' '; });
  const auto end = std::find_if_not(start, text.end(), is_alphanumeric);
  const std::string_view rest{end, text.end()};
  if (end == start || (!rest.starts_with(":/") && !rest.starts_with(":\\"))) {
    return file;
  }
  std::string scheme{start, end};
  std::ranges::transform(scheme, scheme.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const LocationKind kind = scheme == "http" || scheme == "https" ? web : scheme == "s3" ? s3 : unsupported;
  if (start == text.begin() && rest.starts_with(separator)) {
    return kind;
  }
  // A mistyped URL must not count as a path, because paths are shown whole and it may hold a secret.
  return kind == unsupported ? file : unsupported;
}

tl::expected<ObjectName, std::string> parse_object(std::string_view rest) {
  const std::size_t slash = rest.find('/');
  if (slash == npos || slash + 1 == rest.size() || !ObjectName::is_bucket(rest.substr(0, slash))) {
    return tl::make_unexpected("an object's address is s3://BUCKET/KEY, with no credentials in it");
  }
  ObjectName name{std::string{rest.substr(0, slash)}, std::string{rest.substr(slash + 1)}};
  if (name.key.size() > longest_key) {
    return tl::make_unexpected(fmt::format("the key is longer than {} bytes", longest_key));
  }
  if (std::ranges::any_of(name.key, [](unsigned char letter) { return letter < ' '; })) {
    return tl::make_unexpected("the key has a control character");
  }
  // Clients and proxies resolve dot segments, which would lead to another key or another bucket.
  if (const std::string parts = '/' + name.key + '/';
      parts.find("/./") != npos || parts.find("/../") != npos) {
    return tl::make_unexpected("the key has '.' or '..' between its slashes");
  }
  return name;
}

template <class Test>
bool any_location(const Job& job, const Test& test) {
  const auto passes = [&](const std::filesystem::path& text) {
    return test(kind_of_location(text.native()));
  };
  return passes(job.input) || std::ranges::any_of(job.outputs, passes, &Output::path) ||
         std::ranges::any_of(side_inputs_of(job), passes, &SideInput::path);
}

}  // namespace

bool ObjectName::is_bucket(std::string_view name) {
  constexpr std::size_t longest = 255;
  return !name.empty() && name.size() <= longest && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name, is_host_letter);
}

Location::Location(std::filesystem::path text)
    : text_(std::move(text)), kind_(kind_of_location(text_.native())) {
  if (kind_ == LocationKind::s3) {
    const auto parsed = parse_object(after_scheme(text_.native()));
    object_ = parsed.value_or(ObjectName{});
    problem_ = parsed ? "" : parsed.error();
  }
}

std::string Location::shown() const {
  const std::string& text = text_.native();
  if (is_local()) {
    return text;
  }
  if (const std::size_t colon = text.find(':'); colon != text.find(separator)) {
    return text.substr(0, colon) + ":...";
  }
  std::string_view rest = after_scheme(text);
  std::string scheme = text.substr(0, text.size() - rest.size());
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t host = authority.rfind('@') + 1;  // npos wraps to 0.
  // An extra slash, or a slash in the password, makes it impossible to tell where the secrets end.
  if (!is_host(authority.substr(host))) {
    return scheme + "...";
  }
  rest.remove_prefix(host);
  const bool has_key = kind_ == LocationKind::s3 && rest.substr(authority.size() - host).starts_with('/');
  return scheme.append(has_key ? rest : rest.substr(0, rest.find_first_of("?#")));
}

Result<> Location::validate_as_input() const {
  const auto invalid = [](std::string why) { return fail(errc::invalid_job, std::move(why), "/input"); };
  if (kind_ == LocationKind::unsupported) {
    return invalid("an input is a path, or starts with https://, http:// or s3://");
  }
  // libcurl would ignore a third slash.
  if (kind_ == LocationKind::web && after_scheme(text_.native()).starts_with('/')) {
    return invalid("the input's URL has more than two slashes before its host");
  }
  return problem_.empty() ? Result<>{} : invalid(problem_);
}

Result<> Location::validate_as_output(std::size_t index) const {
  const auto invalid = [&](std::string why) {
    return fail(errc::invalid_job, std::move(why), output_field("path", index));
  };
  if (kind_ != LocationKind::s3) {
    return is_local() ? Result<>{} : invalid("an output is a path, or starts with s3://");
  }
  if (!problem_.empty()) {
    return invalid(problem_);
  }
  if (object_.key.size() > longest_output_key) {
    return invalid(fmt::format("the key is longer than {} bytes", longest_output_key));
  }
  if (object_.key.ends_with('/')) {
    return invalid(
        "the address ends with '/', as a folder's does; add the output's name, such as film.mp4 or "
        "film.m3u8");
  }
  // Some servers drop such slashes, so two different keys would name one object.
  if (('/' + object_.key).find("//") != npos) {
    return invalid("the key has two slashes in a row, or starts with one");
  }
  return {};
}

Error SideInput::locate(Error error) const {
  error.field = error.is(errc::cancelled) ? "" : field;
  return error;
}

std::vector<SideInput> side_inputs_of(const Job& job) {
  std::vector<SideInput> inputs;
  for_each_video_of(job, [&](const VideoSettings& video, const std::string& field) {
    for (std::size_t index = 0; video.overlays && index < video.overlays->size(); ++index) {
      inputs.push_back({(*video.overlays)[index].image, fmt::format("{}/overlays/{}/image", field, index)});
    }
    if (video.burn_subtitles && !video.burn_subtitles->file.empty()) {
      inputs.push_back({video.burn_subtitles->file, field + "/burn_subtitles/file", true});
    }
  });
  return inputs;
}

bool has_urls(const Job& job) {
  return any_location(job, [](LocationKind kind) { return kind != LocationKind::file; });
}

bool has_location(const Job& job, LocationKind kind) {
  return any_location(job, [&](LocationKind found) { return found == kind; });
}

void hide_url_secrets(VideoSettings& video) {
  if (video.overlays) {
    for (Overlay& overlay : *video.overlays) {
      overlay.image = shown(overlay.image);
    }
  }
  if (video.burn_subtitles) {
    video.burn_subtitles->file = shown(video.burn_subtitles->file);
  }
}

Job shown(Job job) {
  for_each_video_of(job, [](VideoSettings& video, const std::string& /*field*/) { hide_url_secrets(video); });
  job.input = shown(job.input);
  for (Output& output : job.outputs) {
    output.path = shown(output.path);
  }
  return job;
}

}  // namespace tidepool::pipeline
