#include "api/cli/setting_table.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <numeric>
#include <thread>

#include <fmt/format.h>

#include "api/cli/duration.h"
#include "pool/text.h"
#include "service/jobs/errors.h"

namespace tidepool::cli {
namespace {

using std::chrono::milliseconds;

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

Fault read_count(const Given& given, std::size_t most, std::size_t& into) {
  const std::string_view text = trimmed(given.text);
  const auto [end, error] = std::from_chars(text.begin(), text.end(), into);
  const bool valid = error == std::errc{} && end == text.end() && into >= 1 && into <= most;
  return valid ? "" : fmt::format("a whole number from 1 to {}", most);
}

Fault read_duration(const Given& given, milliseconds& into) {
  const std::optional<milliseconds> duration = parse_duration(given.text);
  into = duration.value_or(milliseconds{});
  return duration ? ""
                  : fmt::format(R"(a duration such as "30s", "1.5h" or "7d", of at most {} days)",
                                longest_duration.count());
}

/// To some, 0 means "at once", and to others "never".
Fault read_positive_duration(const Given& given, milliseconds& into) {
  const Fault fault = read_duration(given, into);
  return fault.empty() && into == milliseconds{} ? "more than 0" : fault;
}

template <class Choice>
Fault read_choice(const Given& given, Choice& into) {
  const std::span<const std::string_view> names = names_of(into);
  const auto found = std::ranges::find_if(names, [&](std::string_view name) {
    return std::ranges::equal(name, trimmed(given.text), {}, {},
                              [](unsigned char letter) { return std::tolower(letter); });
  });
  if (found == names.end()) {
    return fmt::format("one of {}", fmt::join(names, ", "));
  }
  into = static_cast<Choice>(found - names.begin());
  return {};
}

Fault read_limit(const Given& given, std::optional<std::string>& into) {
  into = trimmed(given.text);
  return into == "auto" || parse_bytes(*into) ? "" : R"(a size such as "512MiB" or "2G", or "auto")";
}

Fault read_secret(const Given& given, SecretSource& into) {
  into = {.text = given.text};
  return {};
}

Fault read_secret_file(const Given& given, SecretSource& into) {
  into = {};
  return read_path(given, into.file);
}

Fault read_store(const Given& given, Settings& into) {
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

Fault read_node_name(const Given& given, Settings& into) {
  into.node_name = trimmed(given.text);
  return is_node_name(into.node_name)
             ? ""
             : fmt::format(
                   "up to {} letters, digits, dots, dashes and underscores, the first a letter or a digit",
                   longest_node_name);
}

Fault read_lease(const Given& given, Settings& into) {
  const Fault fault = read_duration(given, into.lease);
  const bool valid = into.lease >= std::chrono::seconds{1} && into.lease <= std::chrono::minutes{30};
  return fault.empty() && !valid ? R"(from "1s" to "30m")" : fault;
}

Fault read_budget_name(const Given& given, Settings& into) {
  into.budget.name = given.text;
  const bool valid = !given.text.empty() && given.text.size() <= Budget::longest_name;
  return valid ? "" : fmt::format("a name of 1 to {} bytes", Budget::longest_name);
}

Fault read_max_jobs(const Given& given, Settings& into) {
  if (trimmed(given.text) == "auto") {
    // An encoder keeps several processors busy by itself.
    into.max_jobs = std::max(2U, std::thread::hardware_concurrency() / 4);
    return {};
  }
  const Fault fault = read_count(given, 1024, into.max_jobs);
  return fault.empty() ? fault : fault + R"(, or "auto")";
}

Fault read_retention(const Given& given, Settings& into) {
  if (trimmed(given.text) == "forever") {
    into.retention.reset();
    return {};
  }
  const Fault fault = read_positive_duration(given, into.retention.emplace());
  return fault.empty() ? fault : fault + R"(, or "forever")";
}

Fault read_max_body(const Given& given, Settings& into) {
  into.max_body = parse_bytes(given.text).value_or(Bytes{});
  return into.max_body >= kib(1) && into.max_body <= mib(64) ? "" : R"(a size from "1KiB" to "64MiB")";
}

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

Fault read_hosts(const Given& given, std::string_view example, std::vector<std::string>& into) {
  into = items_of(given.text, ", \t\r\n");
  return given.text.find_first_of("/?#@") == std::string::npos
             ? ""
             : fmt::format(R"(hosts such as "{}", not URLs)", example);
}

/// A folder's name may have spaces.
Fault read_buckets(const Given& given, std::vector<std::string>& into) {
  into = items_of(given.text, ",\r\n");
  return {};
}

/// One that goes into a header or the name of a host.
Fault read_word(const Given& given, std::string_view signs, std::string& into) {
  into = trimmed(given.text);
  const auto is_plain = [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           signs.find(letter) != std::string_view::npos;
  };
  return !into.empty() && std::ranges::all_of(into, is_plain)
             ? ""
             : fmt::format("made of letters, digits and {}", signs);
}

Fault read_retries(const Given& given, Settings& into) {
  constexpr std::size_t most = 20;
  std::size_t retries = 0;
  const bool valid = trimmed(given.text) == "0" || read_count(given, most, retries).empty();
  into.remote.retries = static_cast<std::uint32_t>(retries);
  return valid ? "" : fmt::format("a whole number from 0 to {}", most);
}

constexpr Kind folder{"DIR"};
constexpr Kind file{"FILE"};
constexpr Kind word{"NAME"};
constexpr Kind buckets{"BUCKET,...", Form::list};
constexpr Kind count{"N", Form::number};
constexpr Kind size{"SIZE", Form::number};
constexpr Kind duration{"DURATION", Form::number};

constexpr std::array table{
    Setting{"listen",
            {"HOST:PORT"},
            "127.0.0.1:8080",
            "The address; any but loopback needs a token",
            [](const Given& given, Settings& into) { return read_text(given, into.listen); }},
    Setting{"media_root", folder, "", "The folder that jobs may read and write",
            [](const Given& given, Settings& into) { return read_path(given, into.media_root); }},
    Setting{"state_dir", folder, "", "Where jobs are kept; it is created",
            [](const Given& given, Settings& into) { return read_path(given, into.state_dir); }},
    Setting{"store",
            {"URL"},
            "",
            "sqlite:PATH, or postgresql://... to share a queue (default: jobs.sqlite in the state folder)",
            read_store},
    Setting{"presets_dir", folder, "", "A folder of NAME.json files that add or replace presets",
            [](const Given& given, Settings& into) { return read_path(given, into.presets_dir); }},

    Setting{"role", word, "all", "With PostgreSQL: all, api to run no jobs, or worker to only run them",
            [](const Given& given, Settings& into) { return read_choice(given, into.role); }},
    Setting{"node_name", word, "", "What other nodes call this one (default: the host's name and a suffix)",
            read_node_name},
    Setting{"lease", duration, "15s", "How long a node may be silent before its jobs run elsewhere",
            read_lease},

    Setting{"budget", size, "auto", "Host memory, such as 512MiB or 2G",
            [](const Given& given, Settings& into) { return read_limit(given, into.budget.host); }},
    Setting{"device_budget", size, "auto", "Memory on each GPU",
            [](const Given& given, Settings& into) { return read_limit(given, into.budget.device); }},
    Setting{"budget_name", word, "", "Share the budget with your other processes that give this name",
            read_budget_name},

    Setting{"max_jobs", count, "auto", "The most jobs at once; auto is one for 4 processors, at least 2",
            read_max_jobs},
    Setting{"max_queued", count, "10000", "New jobs are refused while this many are queued",
            [](const Given& given, Settings& into) { return read_count(given, 1'000'000, into.max_queued); }},
    Setting{"retention", duration, "forever", "How long a finished job is kept, such as 12h or 7d",
            read_retention},
    Setting{"drain_timeout", duration, "10s", "How long running jobs may go on after SIGTERM",
            [](const Given& given, Settings& into) { return read_duration(given, into.drain_timeout); }},
    Setting{
        "stall_timeout", duration, "60s", "A worker that makes no progress for this long is killed",
        [](const Given& given, Settings& into) { return read_positive_duration(given, into.stall_timeout); }},

    Setting{"token",
            {"SECRET"},
            "",
            "A bearer token that clients must send",
            [](const Given& given, Settings& into) { return read_secret(given, into.token_source); },
            true},
    Setting{"token_file", file, "", "Bearer tokens, one a line; clients must send one of them",
            [](const Given& given, Settings& into) { return read_secret_file(given, into.token_source); }},
    Setting{"webhook_hosts",
            {"HOST,...", Form::list},
            "",
            "The hosts that webhooks may call",
            [](const Given& given, Settings& into) {
              return read_hosts(given, "hooks.example.com", into.webhook_hosts);
            }},
    Setting{"webhook_secret",
            {"SECRET"},
            "",
            "The key that webhooks are signed with",
            [](const Given& given, Settings& into) { return read_secret(given, into.webhook_secret_source); },
            true},
    Setting{"webhook_secret_file", file, "", "Holds the key that webhooks are signed with",
            [](const Given& given, Settings& into) {
              return read_secret_file(given, into.webhook_secret_source);
            }},

    Setting{"input_hosts",
            {"HOST,...", Form::list},
            "",
            "The hosts that https:// and http:// inputs may come from",
            [](const Given& given, Settings& into) {
              return read_hosts(given, "media.example.com", into.remote.input_hosts);
            }},
    Setting{
        "input_buckets", buckets, "", "The buckets, or BUCKET/FOLDER, that s3:// inputs may come from",
        [](const Given& given, Settings& into) { return read_buckets(given, into.remote.input_buckets); }},
    Setting{
        "output_buckets", buckets, "", "The same for s3:// outputs",
        [](const Given& given, Settings& into) { return read_buckets(given, into.remote.output_buckets); }},
    Setting{"s3_endpoint",
            {"URL"},
            "",
            "The S3 server (default: Amazon's in the region)",
            [](const Given& given, Settings& into) { return read_text(given, into.remote.s3_endpoint); }},
    Setting{"s3_region", word, "us-east-1", "The region that requests are signed for",
            [](const Given& given, Settings& into) { return read_word(given, "-_", into.remote.s3_region); }},
    Setting{"s3_addressing", word, "auto",
            "Where the bucket's name goes: path, virtual for the host's name, or auto",
            [](const Given& given, Settings& into) { return read_choice(given, into.remote.s3_addressing); }},
    Setting{"s3_access_key_id",
            {"ID"},
            "",
            "The key that requests are signed with; without one they are not",
            [](const Given& given, Settings& into) {
              return read_word(given, "-_.:@+=", into.remote.credentials.access_key_id);
            }},
    Setting{"s3_secret_access_key",
            {"SECRET"},
            "",
            "The S3 key's secret",
            [](const Given& given, Settings& into) { return read_secret(given, into.s3_secret_source); },
            true},
    Setting{
        "s3_secret_access_key_file", file, "", "Holds the S3 key's secret",
        [](const Given& given, Settings& into) { return read_secret_file(given, into.s3_secret_source); }},
    Setting{"s3_session_token",
            {"SECRET"},
            "",
            "The token of a temporary S3 key",
            [](const Given& given, Settings& into) { return read_secret(given, into.s3_token_source); },
            true},
    Setting{"s3_session_token_file", file, "", "Holds the token of a temporary S3 key",
            [](const Given& given, Settings& into) { return read_secret_file(given, into.s3_token_source); }},
    Setting{"remote_ca_file", file, "", "Certificates of a private authority, in PEM, for inputs and S3",
            [](const Given& given, Settings& into) { return read_path(given, into.remote.ca_file); }},
    Setting{"remote_timeout", duration, "20s", "How long the server of an input or a bucket may be silent",
            [](const Given& given, Settings& into) {
              return read_positive_duration(given, into.remote.timeout);
            }},
    Setting{"remote_retries", count, "4", "How often a request to it is tried again", read_retries},
    Setting{"scratch_dir", folder, "",
            "Where s3:// outputs are made before they are sent (default: the state folder)",
            [](const Given& given, Settings& into) { return read_path(given, into.remote.scratch_dir); }},

    Setting{"max_body", size, "1MiB", "The largest body of a request", read_max_body},
    Setting{
        "max_connections", count, "512", "The most connections at once",
        [](const Given& given, Settings& into) { return read_count(given, 65'536, into.max_connections); }},
    Setting{
        "idle_timeout", duration, "30s", "How long a connection may be idle, or a request take to arrive",
        [](const Given& given, Settings& into) { return read_positive_duration(given, into.idle_timeout); }},

    Setting{"log_format", word, "auto", "json, text, or auto: text on a terminal and json elsewhere",
            [](const Given& given, Settings& into) { return read_choice(given, into.log_format); }},
    Setting{"log_level", word, "info", "The least that is logged: debug, info, warning or error",
            [](const Given& given, Settings& into) { return read_choice(given, into.log_level); }},
};

/// The letters to add, remove or replace to turn one into the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::span<const Setting> all_settings() { return table; }

const Setting* find_setting(std::string_view name) {
  const auto found = std::ranges::find(table, name, &Setting::name);
  return found == table.end() ? nullptr : &*found;
}

const Setting* nearest_setting(std::string_view name) {
  constexpr std::size_t longest = 64;
  std::string plain{name.substr(0, longest)};
  std::ranges::transform(plain, plain.begin(),
                         [](unsigned char letter) { return letter == '-' ? '_' : std::tolower(letter); });
  const auto distance = [&](const Setting& setting) { return edit_distance(plain, setting.name); };
  const Setting& nearest = *std::ranges::min_element(table, {}, distance);
  return distance(nearest) <= (nearest.name.size() + 1) / 3 ? &nearest : nullptr;
}

std::string variable_for(std::string_view name) {
  std::string variable = fmt::format("TIDEPOOL_{}", name);
  std::ranges::transform(variable, variable.begin(),
                         [](unsigned char letter) { return std::toupper(letter); });
  return variable;
}

Settings default_settings() {
  Settings settings;
  for (const Setting& setting : table) {
    if (!setting.preset.empty()) {
      setting.read({&setting, std::string{setting.preset}}, settings);
    }
  }
  return settings;
}

Result<Settings> overridden(Settings settings, std::span<const Given> source) {
  constexpr std::string_view file_suffix = "_file";
  for (const Given& given : source) {
    const Setting& setting = *given.setting;
    const auto is_its_file = [&](const Given& other) {
      return other.setting->name == fmt::format("{}{}", setting.name, file_suffix);
    };
    if (const auto rival = std::ranges::find_if(source, is_its_file); rival != source.end()) {
      return fail(errc::invalid_setting,
                  fmt::format("{} and {} are both given; keep one", given.origin, rival->origin));
    }
    const bool has_null = given.text.find('\0') != std::string::npos;
    if (const Fault fault = has_null ? "free of null characters" : setting.read(given, settings);
        !fault.empty()) {
      return fail(errc::invalid_setting, fmt::format("{} must be {}", given.origin, fault));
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
