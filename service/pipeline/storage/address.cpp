#include "service/pipeline/storage/address.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>
#include <tidepool/pipeline/errors.h>

#include "service/pipeline/fields.h"

namespace tidepool::pipeline {
namespace {

constexpr std::string_view separator = "://";
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t longest_key = 1024;
/// It leaves room for the names of a ladder's files.
constexpr std::size_t longest_output_key = 768;

bool is_alphanumeric(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
         (letter >= '0' && letter <= '9');
}

std::string_view after_scheme(std::string_view address) {
  return address.substr(address.find(separator) + separator.size());
}

/// Whether it can be nothing but a host, with or without a port.
bool is_host(std::string_view authority) {
  if (const std::size_t colon = authority.find_last_not_of("0123456789");
      colon != npos && colon + 1 < authority.size() && authority[colon] == ':') {
    authority = authority.substr(0, colon);
  }
  if (authority.starts_with('[') && authority.ends_with(']')) {
    return authority.find_first_not_of("0123456789abcdefABCDEF:.", 1) == authority.size() - 1;
  }
  return !authority.empty() && std::ranges::all_of(authority, [](char letter) {
    return is_alphanumeric(letter) || letter == '-' || letter == '.' || letter == '_';
  });
}

Error in_field(Error error, std::string field) {
  error.field = std::move(field);
  return error;
}

}  // namespace

Scheme scheme_of(const std::filesystem::path& path) {
  const std::string& text = path.native();
  const auto start = std::ranges::find_if(text, [](unsigned char letter) { return letter > ' '; });
  const auto end = std::find_if_not(start, text.end(), is_alphanumeric);
  const std::string_view rest{end, text.end()};
  if (end == start || (!rest.starts_with(":/") && !rest.starts_with(":\\"))) {
    return Scheme::none;
  }
  std::string name{start, end};
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const Scheme named = name == "http" || name == "https" ? Scheme::web
                       : name == "s3"                    ? Scheme::s3
                                                         : Scheme::other;
  if (start == text.begin() && rest.starts_with(separator)) {
    return named;
  }
  // A mistyped address is no path, or its secrets would be shown.
  return named == Scheme::other ? Scheme::none : Scheme::other;
}

bool has_addresses(const Job& job) {
  return is_address(job.input) || std::ranges::any_of(job.outputs, is_address, &Output::path);
}

bool has_addresses(const Job& job, Scheme scheme) {
  const auto has_it = [&](const std::filesystem::path& path) { return scheme_of(path) == scheme; };
  return has_it(job.input) || std::ranges::any_of(job.outputs, has_it, &Output::path);
}

std::string shown(const std::filesystem::path& path) {
  const Scheme scheme = scheme_of(path);
  if (scheme == Scheme::none) {
    return path.native();
  }
  if (const std::size_t colon = path.native().find(':'); colon != path.native().find(separator)) {
    return path.native().substr(0, colon) + ":...";
  }
  std::string_view rest = after_scheme(path.native());
  std::string text = path.native().substr(0, path.native().size() - rest.size());
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  const std::size_t host = authority.rfind('@') + 1;  // npos wraps to 0.
  // With a slash too many, or one in a password, there is no telling where the secrets end.
  if (!is_host(authority.substr(host))) {
    return text + "...";
  }
  rest.remove_prefix(host);
  const bool has_key = scheme == Scheme::s3 && rest.substr(authority.size() - host).starts_with('/');
  return text.append(has_key ? rest : rest.substr(0, rest.find_first_of("?#")));
}

Job shown(Job job) {
  job.input = shown(job.input);
  for (Output& output : job.outputs) {
    output.path = shown(output.path);
  }
  return job;
}

bool ObjectName::is_bucket(std::string_view name) {
  constexpr std::size_t longest = 255;
  return !name.empty() && name.size() <= longest && is_alphanumeric(name.front()) &&
         std::ranges::all_of(name, [](char letter) {
           return is_alphanumeric(letter) || letter == '-' || letter == '.' || letter == '_';
         });
}

Result<ObjectName> ObjectName::parse(const std::filesystem::path& address) {
  const std::string_view rest = scheme_of(address) == Scheme::s3 ? after_scheme(address.native()) : "";
  const std::size_t slash = rest.find('/');
  if (slash == npos || slash + 1 == rest.size() || !is_bucket(rest.substr(0, slash))) {
    return fail(errc::invalid_job, "an object's address is s3://BUCKET/KEY, with no credentials in it");
  }
  ObjectName name{std::string{rest.substr(0, slash)}, std::string{rest.substr(slash + 1)}};
  if (name.key.size() > longest_key) {
    return fail(errc::invalid_job, fmt::format("the key is longer than {} bytes", longest_key));
  }
  if (std::ranges::any_of(name.key, [](unsigned char letter) { return letter < ' '; })) {
    return fail(errc::invalid_job, "the key has a control character");
  }
  // Clients and proxies resolve these, and would come to another key or another bucket.
  if (const std::string parts = '/' + name.key + '/';
      parts.find("/./") != npos || parts.find("/../") != npos) {
    return fail(errc::invalid_job, "the key has '.' or '..' between its slashes");
  }
  return name;
}

Result<> validate_input_address(const std::filesystem::path& input) {
  const Scheme scheme = scheme_of(input);
  if (scheme == Scheme::other) {
    return fail(errc::invalid_job, "an input is a path, or starts with https://, http:// or s3://", "/input");
  }
  // libcurl would pass over a third slash.
  if (scheme == Scheme::web && after_scheme(input.native()).starts_with('/')) {
    return fail(errc::invalid_job, "the input's URL has more than two slashes before its host", "/input");
  }
  if (const Result<ObjectName> name = scheme == Scheme::s3 ? ObjectName::parse(input) : ObjectName{}; !name) {
    return fail(in_field(name.error(), "/input"));
  }
  return {};
}

Result<> validate_output_address(const std::filesystem::path& output, std::size_t index) {
  if (!is_address(output)) {
    return {};
  }
  const std::string field = output_field("path", index);
  if (scheme_of(output) != Scheme::s3) {
    return fail(errc::invalid_job, "an output is a path, or starts with s3://", field);
  }
  const Result<ObjectName> name = ObjectName::parse(output);
  if (!name) {
    return fail(in_field(name.error(), field));
  }
  if (name->key.size() > longest_output_key) {
    return fail(errc::invalid_job, fmt::format("the key is longer than {} bytes", longest_output_key), field);
  }
  if (name->key.ends_with('/')) {
    return fail(
        errc::invalid_job,
        "the address ends with '/', as a folder's does; add the output's name, such as film.mp4 or film.m3u8",
        field);
  }
  // Some servers drop them, so that two keys would be one object.
  if (('/' + name->key).find("//") != npos) {
    return fail(errc::invalid_job, "the key has two slashes in a row, or starts with one", field);
  }
  return {};
}

}  // namespace tidepool::pipeline
