#include "service/net/remote/module.h"

#include "service/net/remote/s3_storage.h"
#include "service/net/remote/web_storage.h"

void tidepool_open_remote_4(tidepool::remote::ModuleCall& call) {
  using namespace tidepool::remote;
  const AccessSettings& access = call.access;
  const ClientOptions options{access.ca_file, access.timeout, access.timeout * 3, access.retries,
                              call.on_activity};
  call.stores = AllowList::open(access).map([&](const AllowList& allowed) {
    return tidepool::pipeline::RemoteStores{
        {tidepool::pipeline::LocationKind::web, web_storage(allowed, access, options)},
        {tidepool::pipeline::LocationKind::s3, s3_storage(allowed, access, options)}};
  });
}
