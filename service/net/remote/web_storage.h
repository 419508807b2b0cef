#pragma once

#include "service/net/remote/allow_list.h"
#include "service/net/remote/client.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::remote {

/// Inputs over HTTP and HTTPS. It follows redirects to the allowed hosts, other than from https to http. A
/// URL's user and password go only to its own scheme, host and port.
[[nodiscard]] std::shared_ptr<pipeline::Storage> web_storage(AllowList allowed, const AccessSettings& access,
                                                             const ClientOptions& options);

}  // namespace tidepool::remote
