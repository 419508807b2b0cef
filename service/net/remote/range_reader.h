#pragma once

#include "service/net/remote/allow_list.h"
#include "service/net/remote/s3.h"

namespace tidepool::remote {

/// Requests byte ranges of one input. Use it on one thread at a time.
class RangeReader {
 public:
  virtual ~RangeReader() = default;

  /// Makes one try for a `Range` header, and gives the body to `sink`. The reply is a success or a 416.
  [[nodiscard]] virtual Result<TransferReply> get(RetryingClient& client, const std::string& range,
                                                  BodySink& sink, const std::stop_token& stop) = 0;
};

/// It follows redirects to the allowed hosts, other than from https to http. The URL's user and password go
/// only to its own scheme, host and port.
[[nodiscard]] std::unique_ptr<RangeReader> web_range_reader(Url url, AllowList allowed);
[[nodiscard]] std::unique_ptr<RangeReader> object_range_reader(ObjectName name, S3 s3);

}  // namespace tidepool::remote
