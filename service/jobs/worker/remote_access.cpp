#include "service/jobs/worker/remote_access.h"

#include "service/pipeline/files/address.h"
#include "service/wire/forms.h"

namespace tidepool::remote {

namespace json = wire::json;

json::object access_json(const Access& access, const Job& job) {
  const auto list = [](const std::vector<std::string>& items) {
    return json::array(items.begin(), items.end());
  };
  json::object form{{"input_hosts", list(access.input_hosts)},
                    {"input_buckets", list(access.input_buckets)},
                    {"output_buckets", list(access.output_buckets)},
                    {"s3_endpoint", access.s3_endpoint},
                    {"s3_region", access.s3_region},
                    {"s3_addressing", wire::to_json(access.s3_addressing)},
                    {"ca_file", access.ca_file.native()},
                    {"scratch_dir", access.scratch_dir.native()},
                    {"timeout_ms", access.timeout.count()},
                    {"retries", access.retries}};
  if (pipeline::has_addresses(job, pipeline::Scheme::s3)) {
    form["access_key_id"] = access.credentials.access_key_id;
    form["secret_access_key"] = access.credentials.secret_access_key;
    form["session_token"] = access.credentials.session_token;
  }
  return form;
}

void read(const wire::Node& node, Access& into) {
  const wire::Members members{node};
  members.required("input_hosts", into.input_hosts);
  members.required("input_buckets", into.input_buckets);
  members.required("output_buckets", into.output_buckets);
  members.required("s3_endpoint", into.s3_endpoint);
  members.required("s3_region", into.s3_region);
  members.required("s3_addressing", into.s3_addressing);
  members.required("ca_file", into.ca_file);
  members.required("scratch_dir", into.scratch_dir);
  std::uint64_t timeout_ms = 0;
  members.required("timeout_ms", timeout_ms);
  into.timeout = std::chrono::milliseconds{timeout_ms};
  members.required("retries", into.retries);
  members.optional("access_key_id", into.credentials.access_key_id);
  members.optional("secret_access_key", into.credentials.secret_access_key);
  members.optional("session_token", into.credentials.session_token);
}

}  // namespace tidepool::remote
