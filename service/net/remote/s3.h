#pragma once

#include "service/net/remote/access.h"
#include "service/net/remote/client.h"
#include "service/net/remote/signature.h"

namespace tidepool::remote {

using pipeline::ObjectName;

/// Addresses and signs requests to an S3 server. Thread-safe.
class S3 {
 public:
  /// `access` has passed `Gate::open`.
  explicit S3(const Access& access);

  struct Call {
    /// An empty key stands for the bucket.
    ObjectName name;
    Fields query;
    /// By their names in lower case.
    Fields headers;
    /// Without headers.
    Request request;
  };

  /// As `Client::send`.
  [[nodiscard]] Result<Reply> send(Client& client, const Call& call, const std::stop_token& stop) const;

  struct Location {
    /// `SCHEME://HOST`, with any port.
    std::string origin;
    /// Escaped.
    std::string path;
  };
  [[nodiscard]] Location locate(const ObjectName& name) const;

 private:
  std::string endpoint_;
  std::string region_;
  Addressing addressing_;
  Credentials credentials_;
};

/// The `Code` of an error's document, such as `NoSuchKey`, or empty. The rest of it may quote the request.
[[nodiscard]] std::string error_code(const Reply& reply);
/// For a reply that is not a success. It names the settings that may be the cause.
[[nodiscard]] Error s3_refusal(const Reply& reply);

}  // namespace tidepool::remote
