#include "service/net/remote/allow_list.h"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

#include "service/common/errors.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::remote {
namespace {

/// A signed URL can carry a session token of some kilobytes.
constexpr Url::Use input_url{"the input's URL", "/input", 8192, true};

Result<std::vector<std::string>> folders_of(const std::vector<std::string>& patterns, const char* setting) {
  std::vector<std::string> folders;
  for (const std::string& pattern : patterns) {
    if (!ObjectName::is_bucket(pattern.substr(0, pattern.find('/'))) ||
        pattern.find('*') != std::string::npos) {
      return fail(errc::invalid_setting,
                  fmt::format("{} takes BUCKET or BUCKET/FOLDER, with no s3:// and no *", setting), setting);
    }
    folders.push_back(pattern.ends_with('/') ? pattern : pattern + '/');
  }
  return folders;
}

Result<> check_listed(const ObjectName& name, const std::vector<std::string>& folders, const char* setting,
                      std::string field) {
  const std::string path = name.bucket + '/' + name.key;
  if (std::ranges::any_of(folders, [&](const std::string& folder) { return path.starts_with(folder); })) {
    return {};
  }
  return fail(
      errc::remote_not_allowed,
      fmt::format("'{}' is not in a bucket or a folder that the setting {} lists", name.url(), setting),
      std::move(field));
}

Result<> check_endpoint(std::string endpoint) {
  if (endpoint.ends_with('/')) {
    endpoint.pop_back();
  }
  if (endpoint.empty() ||
      (std::ranges::count(endpoint, '/') == 2 && endpoint.find_first_of("?#") == std::string::npos &&
       Url::parse(endpoint, {"s3_endpoint", ""}))) {
    return {};
  }
  return fail(errc::invalid_setting,
              "s3_endpoint must be https://HOST or http://HOST, with or without a port, and nothing else",
              "s3_endpoint");
}

Result<> check_readable(const std::filesystem::path& file) {
  if (file.empty() || ::access(file.c_str(), R_OK) == 0) {
    return {};
  }
  return fail(errc::invalid_setting,
              fmt::format("cannot read '{}': {}", file.native(), std::generic_category().message(errno)),
              "remote_ca_file");
}

/// Encodes only spaces and non-ASCII bytes, which people paste and servers redirect to without encoding them.
std::string escaped(const std::string& url) {
  std::string text;
  for (const char letter : url) {
    const auto byte = static_cast<unsigned char>(letter);
    text += byte == ' ' || byte > 0x7f ? net::percent_encoded({letter}) : std::string{letter};
  }
  return text;
}

}  // namespace

Result<AllowList> AllowList::open(const AccessSettings& access) {
  AllowList list;
  return net::HostList::parse(access.input_hosts, "input_hosts")
      .map_error([](Error error) {
        error.field = "input_hosts";
        return error;
      })
      .map([&](net::HostList hosts) { list.hosts_ = std::move(hosts); })
      .and_then([&] { return folders_of(access.input_buckets, "input_buckets"); })
      .map([&](std::vector<std::string> folders) { list.input_folders_ = std::move(folders); })
      .and_then([&] { return folders_of(access.output_buckets, "output_buckets"); })
      .map([&](std::vector<std::string> folders) { list.output_folders_ = std::move(folders); })
      .and_then([&] { return check_endpoint(access.s3_endpoint); })
      .and_then([&] { return check_readable(access.ca_file); })
      .map([&] { return std::move(list); });
}

Result<> AllowList::check(const Job& job) const {
  const Location input{job.input};
  Result<> allowed = input.validate_as_input();
  if (allowed && !input.is_local()) {
    allowed = input.kind() == pipeline::LocationKind::web
                  ? web_input(input.text()).map([](const Url& /*url*/) {})
                  : check_input(input.object());
  }
  for (std::size_t index = 0; allowed && index < job.outputs.size(); ++index) {
    if (const Location output{job.outputs[index].path}; !output.is_local()) {
      allowed =
          output.validate_as_output(index).and_then([&] { return check_output(output.object(), index); });
    }
  }
  return allowed;
}

Result<Url> AllowList::web_input(const std::string& url) const {
  Result<Url> parsed = Url::parse(escaped(url), input_url);
  if (parsed && !hosts_.allows(*parsed)) {
    return fail(errc::remote_not_allowed,
                fmt::format("'{}' is not a host that the setting input_hosts (TIDEPOOL_INPUT_HOSTS) lists",
                            parsed->authority()),
                "/input");
  }
  return parsed;
}

Result<> AllowList::check_input(const ObjectName& name) const {
  return check_listed(name, input_folders_, "input_buckets", "/input");
}

Result<> AllowList::check_output(const ObjectName& name, std::size_t index) const {
  return check_listed(name, output_folders_, "output_buckets", pipeline::output_field("path", index));
}

}  // namespace tidepool::remote
