#include "service/net/remote/module.h"

#include "service/net/remote/remote_source.h"
#include "service/net/remote/s3_storage.h"

namespace tidepool::remote {
namespace {

/// Inputs over HTTP and HTTPS.
class WebStorage final : public pipeline::Storage {
 public:
  WebStorage(AllowList allowed, const AccessSettings& access, const ClientOptions& options)
      : allowed_(std::move(allowed)), inputs_(options, access.scratch_dir) {}

  Result<std::shared_ptr<pipeline::Source>> open(const Location& input,
                                                 const std::stop_token& stop) override {
    return allowed_.web_input(input.text()).and_then([&](Url url) {
      return inputs_.open(input, web_range_reader(std::move(url), allowed_), stop);
    });
  }

  void wait_out_outages(const std::stop_token& stop) override { inputs_.wait_out_outages(stop); }

 private:
  AllowList allowed_;
  RemoteInputs inputs_;
};

}  // namespace
}  // namespace tidepool::remote

void tidepool_open_remote_3(tidepool::remote::ModuleCall& call) {
  using namespace tidepool::remote;
  const AccessSettings& access = call.access;
  const ClientOptions options{access.ca_file, access.timeout, access.timeout * 3, access.retries,
                              call.on_activity};
  call.stores = AllowList::open(access).map([&](const AllowList& allowed) {
    return tidepool::pipeline::RemoteStores{
        {tidepool::pipeline::LocationKind::web, std::make_shared<WebStorage>(allowed, access, options)},
        {tidepool::pipeline::LocationKind::s3, s3_storage(allowed, access, options)}};
  });
}
