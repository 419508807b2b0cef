#pragma once

#include "api/cli/settings/setting_table.h"

/// Parsers for each kind of setting. After a failure, the value of `into` is unspecified.
namespace tidepool::cli {

/// Empty on success. On failure it describes a valid value, and completes the sentence "NAME must be ...".
using Expectation = std::string;

inline constexpr auto read_text = [](const SettingValue& given, auto& into) -> Expectation {
  into = given.text;
  return given.text.empty() ? "a string that is not empty" : "";
};

inline constexpr auto read_path = [](const SettingValue& given, auto& into) -> Expectation {
  into = (given.folder / given.text).native();
  return given.text.empty() ? "a path that is not empty" : "";
};

/// Finds the value's index in `names`, ignoring letter case.
Expectation read_index(const SettingValue& given, std::span<const std::string_view> names, std::size_t& into);

inline constexpr auto read_choice = []<class Choice>(const SettingValue& given, Choice& into) {
  std::size_t index = 0;
  Expectation expected = read_index(given, names_of(into), index);
  into = static_cast<Choice>(index);
  return expected;
};

Expectation read_count(const SettingValue& given, std::size_t most, std::size_t& into);
Expectation read_duration(const SettingValue& given, std::chrono::milliseconds& into);
/// Refuses 0, because some users would mean "at once" by it, and others "never".
Expectation read_positive_duration(const SettingValue& given, std::chrono::milliseconds& into);
Expectation read_limit(const SettingValue& given, std::optional<std::string>& into);
Expectation read_secret(const SettingValue& given, SecretSource& into);
Expectation read_secret_file(const SettingValue& given, SecretSource& into);
Expectation read_store(const SettingValue& given, ServiceSettings& into);
Expectation read_node_name(const SettingValue& given, ServiceSettings& into);
Expectation read_lease(const SettingValue& given, ServiceSettings& into);
Expectation read_budget_name(const SettingValue& given, ServiceSettings& into);
Expectation read_max_jobs(const SettingValue& given, ServiceSettings& into);
Expectation read_retention(const SettingValue& given, ServiceSettings& into);
Expectation read_max_body(const SettingValue& given, ServiceSettings& into);
Expectation read_hosts(const SettingValue& given, std::string_view example, std::vector<std::string>& into);
/// Items are separated only by commas and newlines, because a folder's name may contain spaces.
Expectation read_buckets(const SettingValue& given, std::vector<std::string>& into);
/// For a value that goes into a header or a host name, and so may have only letters, digits and `signs`.
Expectation read_word(const SettingValue& given, std::string_view signs, std::string& into);
Expectation read_retries(const SettingValue& given, ServiceSettings& into);

}  // namespace tidepool::cli
