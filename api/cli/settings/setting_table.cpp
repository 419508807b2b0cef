#include "api/cli/settings/setting_table.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "api/cli/options/flag_values.h"
#include "pool/text.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

using std::chrono::milliseconds;

/// What the `read_` functions below return. It is empty on success. On failure it describes a valid value,
/// completing the sentence "NAME must be ...", and the value of `into` is unspecified.
using Expectation = std::string;

constexpr auto read_text = [](const SettingValue& given, auto& into) -> Expectation {
  into = given.text;
  return given.text.empty() ? "a string that is not empty" : "";
};

constexpr auto read_path = [](const SettingValue& given, auto& into) -> Expectation {
  into = (given.folder / given.text).native();
  return given.text.empty() ? "a path that is not empty" : "";
};

/// Letter case is ignored.
constexpr auto read_choice = []<class Choice>(const SettingValue& given, Choice& into) -> Expectation {
  std::string name{trimmed(given.text)};
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const std::span<const std::string_view> names = names_of(into);
  const auto found = std::ranges::find(names, name);
  into = static_cast<Choice>(found - names.begin());
  return found == names.end() ? fmt::format("one of {}", fmt::join(names, ", ")) : "";
};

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

template <std::size_t most>
Expectation read_count(const SettingValue& given, std::size_t& into) {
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

/// Refuses 0, because some users would mean "at once" by it, and others "never".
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
  const Expectation expected = read_count<1024>(given, into.max_jobs);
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

Expectation read_max_upload(const SettingValue& given, ServiceSettings& into) {
  into.max_upload = parse_bytes(given.text).value_or(Bytes{});
  return into.max_upload > Bytes{} ? "" : R"(a size above 0, such as "500MiB" or "20G")";
}

/// Each word for false is followed by its opposite.
constexpr std::array<std::string_view, 8> switch_words{"false", "true", "off", "on", "no", "yes", "0", "1"};

Expectation read_on_or_off(const SettingValue& given, bool& into) {
  std::string text{trimmed(given.text)};
  std::ranges::transform(text, text.begin(), [](unsigned char letter) { return std::tolower(letter); });
  const auto* found = std::ranges::find(switch_words, text);
  into = (found - switch_words.begin()) % 2 == 1;
  return found == switch_words.end() ? "true or false" : "";
}

Expectation read_hosts(const SettingValue& given, std::string_view example, std::vector<std::string>& into) {
  into = items_of(given.text, ", \t\r\n");
  return given.text.find_first_of("/?#@") == std::string::npos
             ? ""
             : fmt::format(R"(hosts such as "{}", not URLs)", example);
}

/// Items are separated only by commas and newlines, because a folder's name may contain spaces.
Expectation read_buckets(const SettingValue& given, std::vector<std::string>& into) {
  into = items_of(given.text, ",\r\n");
  return {};
}

/// For a value that goes into a header or a host name, and so may have only letters, digits and `signs`.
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
  const bool valid = trimmed(given.text) == "0" || read_count<most>(given, retries).empty();
  into.remote.retries = static_cast<std::uint32_t>(retries);
  return valid ? "" : fmt::format("a whole number from 0 to {}", most);
}

constexpr ValueKind folder{"DIR"};
constexpr ValueKind file_name{"FILE"};
constexpr ValueKind word{"NAME"};
constexpr ValueKind buckets{"BUCKET,...", TomlType::list};
constexpr ValueKind address{"HOST:PORT"};
constexpr ValueKind url{"URL"};
constexpr ValueKind key_id{"ID"};
constexpr ValueKind secret_text{"SECRET"};
constexpr ValueKind hosts{"HOST,...", TomlType::list};
constexpr ValueKind count{"N", TomlType::number};
constexpr ValueKind size{"SIZE", TomlType::number};
constexpr ValueKind duration{"DURATION", TomlType::number};
constexpr ValueKind on_or_off{"BOOL", TomlType::boolean,
                              [] { return std::span<const std::string_view>{switch_words}.first(2); }};
template <class Choice>
constexpr ValueKind one_of{"NAME", TomlType::text, [] { return names_of(Choice{}); }};

using RemoteSettings = decltype(ServiceSettings::remote);

/// Calls `read` on the nested member that the member pointers in `path` lead to.
template <auto read, auto... path>
Expectation member(const SettingValue& given, ServiceSettings& into) {
  return read(given, (into.*....*path));
}

constexpr std::array table{
    Setting{"listen", address, default_address, "The address; any but loopback needs a token",
            member<read_text, &ServiceSettings::listen>},
    Setting{"media_root", folder, "", "The folder that jobs may read and write",
            member<read_path, &ServiceSettings::media_root>},
    Setting{"state_dir", folder, "", "Where jobs are kept; it is created",
            member<read_path, &ServiceSettings::state_dir>},
    Setting{"store", url, "",
            "sqlite:PATH, or postgresql://... to share a queue (default: jobs.sqlite in the state folder)",
            read_store},
    Setting{"presets_dir", folder, "", "A folder of NAME.json files that add or replace presets",
            member<read_path, &ServiceSettings::presets_dir>},

    Setting{"role", one_of<cluster::NodeRole>, "all",
            "With PostgreSQL: all, api to run no jobs, or worker to only run them",
            member<read_choice, &ServiceSettings::role>},
    Setting{"node_name", word, "", "This node's name in the cluster (default: the host name and a suffix)",
            read_node_name},
    Setting{"lease", duration, "15s", "How long a node may be silent before its jobs run elsewhere",
            read_lease},

    Setting{"budget", size, "auto", "Host memory, such as 512MiB or 2G",
            member<read_limit, &ServiceSettings::budget, &BudgetOptions::host>},
    Setting{"device_budget", size, "auto", "Memory on each GPU",
            member<read_limit, &ServiceSettings::budget, &BudgetOptions::device>},
    Setting{"budget_name", word, "", "Share the budget with your other processes that give this name",
            read_budget_name},

    Setting{"max_jobs", count, "auto", "The most jobs at once; auto is one for 4 processors, at least 2",
            read_max_jobs},
    Setting{"max_queued", count, "10000", "New jobs are refused while this many are queued",
            member<read_count<1'000'000>, &ServiceSettings::max_queued>},
    Setting{"retention", duration, "forever", "How long a finished job is kept, such as 12h or 7d",
            read_retention},
    Setting{"drain_timeout", duration, "10s", "How long running jobs may go on after SIGTERM",
            member<read_duration, &ServiceSettings::drain_timeout>},
    Setting{"stall_timeout", duration, "60s", "A worker that makes no progress for this long is killed",
            member<read_positive_duration, &ServiceSettings::stall_timeout>},

    Setting{"token", secret_text, "", "A bearer token that clients must send",
            member<read_secret, &ServiceSettings::token_source>, true},
    Setting{"token_file", file_name, "", "Bearer tokens, one a line; clients must send one of them",
            member<read_secret_file, &ServiceSettings::token_source>},
    Setting{"webhook_hosts", hosts, "", "The hosts that webhooks may call",
            [](const SettingValue& given, ServiceSettings& into) {
              return read_hosts(given, "hooks.example.com", into.webhook_hosts);
            }},
    Setting{"webhook_secret", secret_text, "", "The key that webhooks are signed with",
            member<read_secret, &ServiceSettings::webhook_secret_source>, true},
    Setting{"webhook_secret_file", file_name, "", "A file with the key that webhooks are signed with",
            member<read_secret_file, &ServiceSettings::webhook_secret_source>},

    Setting{"input_hosts", hosts, "", "The hosts that https:// and http:// inputs may come from",
            [](const SettingValue& given, ServiceSettings& into) {
              return read_hosts(given, "media.example.com", into.remote.input_hosts);
            }},
    Setting{"input_buckets", buckets, "", "The buckets, or BUCKET/FOLDER, that s3:// inputs may come from",
            member<read_buckets, &ServiceSettings::remote, &RemoteSettings::input_buckets>},
    Setting{"output_buckets", buckets, "", "The buckets, or BUCKET/FOLDER, that s3:// outputs may go to",
            member<read_buckets, &ServiceSettings::remote, &RemoteSettings::output_buckets>},
    Setting{"s3_endpoint", url, "", "The S3 server (default: Amazon's in the region)",
            member<read_text, &ServiceSettings::remote, &RemoteSettings::s3_endpoint>},
    Setting{"s3_region", word, "us-east-1", "The region that requests are signed for",
            [](const SettingValue& given, ServiceSettings& into) {
              return read_word(given, "-_", into.remote.s3_region);
            }},
    Setting{"s3_addressing", one_of<remote::Addressing>, "auto",
            "S3 URL style: path, virtual (the bucket is in the host name), or auto",
            member<read_choice, &ServiceSettings::remote, &RemoteSettings::s3_addressing>},
    Setting{"s3_access_key_id", key_id, "", "The id of the S3 key; without one, requests are not signed",
            [](const SettingValue& given, ServiceSettings& into) {
              return read_word(given, "-_.:@+=", into.remote.credentials.access_key_id);
            }},
    Setting{"s3_secret_access_key", secret_text, "", "The S3 key's secret",
            member<read_secret, &ServiceSettings::s3_secret_source>, true},
    Setting{"s3_secret_access_key_file", file_name, "", "A file with the S3 key's secret",
            member<read_secret_file, &ServiceSettings::s3_secret_source>},
    Setting{"s3_session_token", secret_text, "", "The token of a temporary S3 key",
            member<read_secret, &ServiceSettings::s3_token_source>, true},
    Setting{"s3_session_token_file", file_name, "", "A file with the token of a temporary S3 key",
            member<read_secret_file, &ServiceSettings::s3_token_source>},
    Setting{"remote_ca_file", file_name, "", "Certificates of a private authority, in PEM, for inputs and S3",
            member<read_path, &ServiceSettings::remote, &RemoteSettings::ca_file>},
    Setting{"remote_timeout", duration, "20s", "How long the server of an input or a bucket may be silent",
            member<read_positive_duration, &ServiceSettings::remote, &RemoteSettings::timeout>},
    Setting{"remote_retries", count, "4", "How many times a remote request is retried", read_retries},
    Setting{"scratch_dir", folder, "",
            "Where s3:// outputs are made before they are sent (default: the state folder)",
            member<read_path, &ServiceSettings::remote, &RemoteSettings::scratch_dir>},

    Setting{"file_routes", on_or_off, "true", "Whether clients may upload, download and delete files",
            member<read_on_or_off, &ServiceSettings::file_routes>},
    Setting{"max_upload", size, "16GiB", "The largest file that a client may upload", read_max_upload},

    Setting{"max_body", size, "1MiB", "The largest body of any other request", read_max_body},
    Setting{"max_connections", count, "512", "The most connections at once",
            member<read_count<65'536>, &ServiceSettings::max_connections>},
    Setting{"idle_timeout", duration, "30s", "How long a connection may be idle, or a request take to arrive",
            member<read_positive_duration, &ServiceSettings::idle_timeout>},

    Setting{"log_format", one_of<LogFormat>, "auto",
            "json, text, or auto: text on a terminal and json elsewhere",
            member<read_choice, &ServiceSettings::log_format>},
    Setting{"log_level", one_of<LogLevel>, "info", "The lowest level to log: debug, info, warning or error",
            member<read_choice, &ServiceSettings::log_level>},
};

}  // namespace

std::span<const Setting> all_settings() { return table; }

const Setting* find_setting(std::string_view name) {
  const auto found = std::ranges::find(table, name, &Setting::name);
  return found == table.end() ? nullptr : &*found;
}

std::string variable_for(std::string_view name) {
  std::string variable = fmt::format("TIDEPOOL_{}", name);
  std::ranges::transform(variable, variable.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return variable;
}

ServiceSettings default_settings() {
  ServiceSettings settings;
  for (const Setting& setting : table) {
    if (!setting.default_text.empty()) {
      setting.read({&setting, std::string{setting.default_text}}, settings);
    }
  }
  return settings;
}

Result<ServiceSettings> overridden(ServiceSettings settings, std::span<const SettingValue> source) {
  constexpr std::string_view file_suffix = "_file";
  for (const SettingValue& given : source) {
    const Setting& setting = *given.setting;
    const auto is_its_file = [&](const SettingValue& other) {
      return other.setting->name == fmt::format("{}{}", setting.name, file_suffix);
    };
    if (const auto file_setting = std::ranges::find_if(source, is_its_file); file_setting != source.end()) {
      return fail(errc::invalid_setting,
                  fmt::format("{} and {} are both given; keep one", given.origin, file_setting->origin));
    }
    const bool has_null = given.text.find('\0') != std::string::npos;
    if (const Expectation expected = has_null ? "free of null characters" : setting.read(given, settings);
        !expected.empty()) {
      return fail(errc::invalid_setting, fmt::format("{} must be {}", given.origin, expected));
    }
    settings.origins[std::string{setting.name}] = given.origin;
    if (setting.name.ends_with(file_suffix)) {
      settings.origins[std::string{setting.name.substr(0, setting.name.size() - file_suffix.size())}] =
          given.origin;
    }
  }
  return settings;
}

}  // namespace tidepool::cli
