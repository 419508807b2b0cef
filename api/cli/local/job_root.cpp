#include "api/cli/local/job_root.h"

#include "api/cli/settings/settings.h"
#include "service/pipeline/spec/location.h"
#include "service/worker/remote_module.h"

namespace tidepool::cli {

Result<pipeline::Root> root_for(const Job& job) {
  if (!pipeline::has_urls(job)) {
    return pipeline::Root{};
  }
  return load_remote_settings(take_environment()).and_then([](const ServiceSettings& settings) {
    return jobs::with_remote({}, settings.remote).map_error([&](Error error) {
      const std::string setting = std::exchange(error.field, {});
      return settings.blame(setting, std::move(error));
    });
  });
}

}  // namespace tidepool::cli
