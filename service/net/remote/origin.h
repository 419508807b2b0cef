#pragma once

#include "service/net/remote/gate.h"
#include "service/net/remote/s3.h"

namespace tidepool::remote {

/// Where an input is fetched from. Use it on one thread at a time.
class Origin {
 public:
  virtual ~Origin() = default;

  /// One try at a `Range`, whose body goes to `sink`. The reply is a success or a 416.
  [[nodiscard]] virtual Result<Reply> get(Client& client, const std::string& range, Sink& sink,
                                          const std::stop_token& stop) = 0;
};

/// It follows redirects that the gate allows, other than from https to http. The URL's user and password go
/// only to its own scheme, host and port.
[[nodiscard]] std::unique_ptr<Origin> web_origin(Url url, Gate gate);
[[nodiscard]] std::unique_ptr<Origin> object_origin(ObjectName name, S3 s3);

}  // namespace tidepool::remote
