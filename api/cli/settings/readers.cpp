#include "api/cli/settings/readers.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/cli/options/duration.h"
#include "pool/text.h"

namespace tidepool::cli {
namespace {

using std::chrono::milliseconds;

std::vector<std::string> items_of(std::string_view text, std::string_view separators) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    if (!trimmed(item).empty()) {
      items.emplace_back(trimmed(item));
    }
  }
  return items;
}

}  // namespace

Expectation read_index(const SettingValue& given, std::span<const std::string_view> names,
                       std::size_t& into) {
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return std::ranges::equal(name, trimmed(given.text), {}, {},
                              [](unsigned char letter) { return std::tolower(letter); });
  });
  if (found == names.end()) {
    return fmt::format("one of {}", fmt::join(names, ", "));
  }
  into = static_cast<std::size_t>(found - names.begin());
  return {};
}

Expectation read_count(const SettingValue& given, std::size_t most, std::size_t& into) {
  const std::string_view text = trimmed(given.text);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), into);
  const bool valid = error == std::errc{} && end == text.end() && into >= 1 && into <= most;
  return valid ? "" : fmt::format("a whole number from 1 to {}", most);
}

Expectation read_duration(const SettingValue& given, milliseconds& into) {
  const std::optional<milliseconds> duration = parse_duration(given.text);
  into = duration.value_or(milliseconds{});
  return duration ? ""
                  : fmt::format(R"(a duration such as "30s", "1.5h" or "7d", of at most {} days)",
                                longest_duration.count());
}

Expectation read_positive_duration(const SettingValue& given, milliseconds& into) {
  const Expectation expected = read_duration(given, into);
  return expected.empty() && into == milliseconds{} ? "more than 0" : expected;
}

Expectation read_limit(const SettingValue& given, std::optional<std::string>& into) {
  into = trimmed(given.text);
  return into == "auto" || parse_bytes(*into) ? "" : R"(a size such as "512MiB" or "2G", or "auto")";
}

Expectation read_secret(const SettingValue& given, SecretSource& into) {
  into = {.text = given.text};
  return {};
}

Expectation read_secret_file(const SettingValue& given, SecretSource& into) {
  into = {};
  return read_path(given, into.file);
}

Expectation read_store(const SettingValue& given, ServiceSettings& into) {
  constexpr std::string_view scheme = "sqlite:";
  into.database_url.clear();
  if (const std::string_view url = trimmed(given.text);
      url.starts_with("postgresql://") || url.starts_with("postgres://")) {
    into.database_url = url;
    return {};
  }
  if (!given.text.starts_with(scheme) || given.text == scheme) {
    return "sqlite:PATH or postgresql://USER@HOST/DATABASE";
  }
  into.database = given.folder / given.text.substr(scheme.size());
  return {};
}

Expectation read_node_name(const SettingValue& given, ServiceSettings& into) {
  into.node_name = trimmed(given.text);
  return is_node_name(into.node_name)
             ? ""
             : fmt::format(
                   "up to {} letters, digits, dots, dashes and underscores, the first a letter or a digit",
                   longest_node_name);
}

Expectation read_lease(const SettingValue& given, ServiceSettings& into) {
  const Expectation expected = read_duration(given, into.lease);
  const bool valid = into.lease >= std::chrono::seconds{1} && into.lease <= std::chrono::minutes{30};
  return expected.empty() && !valid ? R"(from "1s" to "30m")" : expected;
}

Expectation read_budget_name(const SettingValue& given, ServiceSettings& into) {
  into.budget.name = given.text;
  const bool valid = !given.text.empty() && given.text.size() <= Budget::longest_name;
  return valid ? "" : fmt::format("a name of 1 to {} bytes", Budget::longest_name);
}

Expectation read_max_jobs(const SettingValue& given, ServiceSettings& into) {
  if (trimmed(given.text) == "auto") {
    // An encoder keeps several processors busy by itself.
    into.max_jobs = std::max(2U, std::thread::hardware_concurrency() / 4);
    return {};
  }
  const Expectation expected = read_count(given, 1024, into.max_jobs);
  return expected.empty() ? expected : expected + R"(, or "auto")";
}

Expectation read_retention(const SettingValue& given, ServiceSettings& into) {
  if (trimmed(given.text) == "forever") {
    into.retention.reset();
    return {};
  }
  const Expectation expected = read_positive_duration(given, into.retention.emplace());
  return expected.empty() ? expected : expected + R"(, or "forever")";
}

Expectation read_max_body(const SettingValue& given, ServiceSettings& into) {
  into.max_body = parse_bytes(given.text).value_or(Bytes{});
  return into.max_body >= kib(1) && into.max_body <= mib(64) ? "" : R"(a size from "1KiB" to "64MiB")";
}

Expectation read_hosts(const SettingValue& given, std::string_view example, std::vector<std::string>& into) {
  into = items_of(given.text, ", \t\r\n");
  return given.text.find_first_of("/?#@") == std::string::npos
             ? ""
             : fmt::format(R"(hosts such as "{}", not URLs)", example);
}

Expectation read_buckets(const SettingValue& given, std::vector<std::string>& into) {
  into = items_of(given.text, ",\r\n");
  return {};
}

Expectation read_word(const SettingValue& given, std::string_view signs, std::string& into) {
  into = trimmed(given.text);
  const auto is_plain = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           signs.find(letter) != std::string_view::npos;
  };
  return !into.empty() && std::ranges::all_of(into, is_plain)
             ? ""
             : fmt::format("made of letters, digits and {}", signs);
}

Expectation read_retries(const SettingValue& given, ServiceSettings& into) {
  constexpr std::size_t most = 20;
  std::size_t retries = 0;
  const bool valid = trimmed(given.text) == "0" || read_count(given, most, retries).empty();
  into.remote.retries = static_cast<std::uint32_t>(retries);
  return valid ? "" : fmt::format("a whole number from 0 to {}", most);
}

}  // namespace tidepool::cli
