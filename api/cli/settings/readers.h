#pragma once

#include "api/cli/settings/setting_table.h"

/// How each kind of setting is read from its text. After a fault, `into` holds nothing of use.
namespace tidepool::cli {

/// What a value must be, or empty if it is that.
using Fault = std::string;

template <class Into>
Fault read_text(const Given& given, Into& into) {
  into = given.text;
  return given.text.empty() ? "a string that is not empty" : "";
}

template <class Into>
Fault read_path(const Given& given, Into& into) {
  into = (given.folder / given.text).native();
  return given.text.empty() ? "a path that is not empty" : "";
}

/// The place of the value in `names`, whatever its letter case.
Fault read_index(const Given& given, std::span<const std::string_view> names, std::size_t& into);

template <class Choice>
Fault read_choice(const Given& given, Choice& into) {
  std::size_t index = 0;
  Fault fault = read_index(given, names_of(into), index);
  into = static_cast<Choice>(index);
  return fault;
}

Fault read_count(const Given& given, std::size_t most, std::size_t& into);
Fault read_duration(const Given& given, std::chrono::milliseconds& into);
/// It refuses 0, which to some means "at once", and to others "never".
Fault read_positive_duration(const Given& given, std::chrono::milliseconds& into);
Fault read_limit(const Given& given, std::optional<std::string>& into);
Fault read_secret(const Given& given, SecretSource& into);
Fault read_secret_file(const Given& given, SecretSource& into);
Fault read_store(const Given& given, Settings& into);
Fault read_node_name(const Given& given, Settings& into);
Fault read_lease(const Given& given, Settings& into);
Fault read_budget_name(const Given& given, Settings& into);
Fault read_max_jobs(const Given& given, Settings& into);
Fault read_retention(const Given& given, Settings& into);
Fault read_max_body(const Given& given, Settings& into);
Fault read_hosts(const Given& given, std::string_view example, std::vector<std::string>& into);
/// Only commas and line ends part them, since a folder's name may have spaces.
Fault read_buckets(const Given& given, std::vector<std::string>& into);
/// One that goes into a header or the name of a host, and so has only letters, digits and `signs`.
Fault read_word(const Given& given, std::string_view signs, std::string& into);
Fault read_retries(const Given& given, Settings& into);

}  // namespace tidepool::cli
