#include "service/worker/request.h"

#include <array>

#include <boost/algorithm/hex.hpp>

#include "service/pipeline/spec/location.h"
#include "service/wire/conversions.h"
#include "service/wire/text.h"

namespace tidepool::jobs {
namespace {

namespace json = wire::json;
using Action = WorkerRequest::Action;

/// Calls `visit(name, member)` for each member but the credentials.
template <class Access, class Visit>
void for_each_setting(Access& access, const Visit& visit) {
  visit("input_hosts", access.input_hosts);
  visit("input_buckets", access.input_buckets);
  visit("output_buckets", access.output_buckets);
  visit("s3_endpoint", access.s3_endpoint);
  visit("s3_region", access.s3_region);
  visit("s3_addressing", access.s3_addressing);
  visit("ca_file", access.ca_file);
  visit("scratch_dir", access.scratch_dir);
  visit("timeout_ms", access.timeout);
  visit("retries", access.retries);
}

template <class Credentials, class Visit>
void for_each_secret(Credentials& credentials, const Visit& visit) {
  visit("access_key_id", credentials.access_key_id);
  visit("secret_access_key", credentials.secret_access_key);
  visit("session_token", credentials.session_token);
}

/// Calls `visit(name, member)` for each member but `action` and `remote`.
template <class AnyRequest, class Visit>
void for_each_argument(AnyRequest& request, const Visit& visit) {
  // This action has no job, and an empty one would be refused.
  if (request.action == Action::devices) {
    return;
  }
  visit("job", request.job);
  visit("host_bytes", request.fitting.limits.host);
  visit("device_bytes", request.fitting.limits.device);
  visit("host_growth_bytes", request.fitting.growth.host);
  visit("device_growth_bytes", request.fitting.growth.device);
  visit("checks_outputs", request.fitting.checks_outputs);
  visit("probe_room_bytes", request.probe_room);
  visit("job_id", request.grant.run.job_id);
  visit("attempt", request.grant.run.attempt);
  visit("ticket", request.grant.ticket);
  visit("holder", request.grant.holder);
  visit("adjustments", request.grant.history.adjustments);
  visit("earlier_host_growth_bytes", request.grant.history.growth.host);
  visit("earlier_device_growth_bytes", request.grant.history.growth.device);
  visit("budget_name", request.budget_name);
  visit("stall_ms", request.stall_timeout);
  visit("probe_ms", request.probe_timeout);
  visit("receipt", request.receipt);
  visit("fail_fast", request.fail_fast);
  visit("findings", request.findings);
}

/// A batch's paths may have any bytes, and JSON holds only UTF-8. This calls `visit(name, path)` for each
/// path that may therefore have to be sent again, in hexadecimal.
template <class AnyJob, class Visit>
void for_each_path(AnyJob& job, const Visit& visit) {
  visit("input_hex", job.input);
  for (std::size_t index = 0; index < job.outputs.size(); ++index) {
    visit("output_hex_" + std::to_string(index), job.outputs[index].path);
  }
}

auto writer_to(json::object& form) {
  return [&form]<class T>(const char* name, const T& member) {
    if constexpr (std::is_same_v<T, std::chrono::milliseconds>) {
      form[name] = member.count();
    } else if constexpr (std::is_same_v<T, std::filesystem::path>) {
      form[name] = member.native();
    } else if constexpr (std::is_integral_v<T>) {
      form[name] = member;
    } else {
      form[name] = wire::to_json(member);
    }
  };
}

auto reader_of(const wire::JsonNode& node) {
  return [members = wire::JsonMembers{node}]<class T>(const char* name, T& member) {
    if constexpr (std::is_same_v<T, std::chrono::milliseconds>) {
      std::uint64_t count = 0;
      members.required(name, count);
      member = std::chrono::milliseconds{count};
    } else {
      members.required(name, member);
    }
  };
}

}  // namespace

std::span<const std::string_view> names_of(Action /*unused*/) {
  static constexpr std::array<std::string_view, 7> names{"devices", "probe", "plan",    "admit",
                                                         "refit",   "run",   "clean_up"};
  return names;
}

json::object to_json(const WorkerRequest& request) {
  json::object form{{"action", wire::to_json(request.action)}};
  for_each_argument(request, writer_to(form));
  for_each_path(request.job, [&](const std::string& name, const std::filesystem::path& path) {
    if (!wire::is_utf8(path.native())) {
      form[name] = boost::algorithm::hex(path.native());
    }
  });
  if (request.remote) {
    for_each_setting(*request.remote, writer_to(form["remote"].emplace_object()));
    if (pipeline::has_location(request.job, pipeline::LocationKind::s3)) {
      for_each_secret(request.remote->credentials, writer_to(form["credentials"].emplace_object()));
    }
  }
  return form;
}

void read(const wire::JsonNode& node, WorkerRequest& into) {
  const wire::JsonMembers members{node};
  members.required("action", into.action);
  for_each_argument(into, reader_of(node));
  for_each_path(into.job, [&](const std::string& name, std::filesystem::path& path) {
    std::string digits;
    members.optional(name, digits);
    if (!digits.empty()) {
      path = boost::algorithm::unhex(digits);
    }
  });
  if (const std::optional<wire::JsonNode> settings = members.find("remote")) {
    remote::AccessSettings& access = into.remote.emplace();
    for_each_setting(access, reader_of(*settings));
    if (const std::optional<wire::JsonNode> secrets = members.find("credentials")) {
      for_each_secret(access.credentials, reader_of(*secrets));
    }
  }
}

}  // namespace tidepool::jobs
