#pragma once

#include <tidepool/pipeline/job.h>

#include "service/remote/access.h"
#include "service/wire/reader.h"

/// How the settings for addresses reach a worker: over its channel, and only if its job has an address.
namespace tidepool::remote {

/// With the credentials only if the job names an object.
[[nodiscard]] wire::json::object access_json(const Access& access, const Job& job);
void read(const wire::Node& node, Access& into);

}  // namespace tidepool::remote
