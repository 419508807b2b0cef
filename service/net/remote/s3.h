#pragma once

#include "service/net/remote/access.h"
#include "service/net/remote/client.h"
#include "service/net/remote/signature.h"
#include "service/pipeline/spec/location.h"

namespace tidepool::remote {

using pipeline::ObjectName;

struct S3Request {
  /// An empty key stands for the bucket.
  ObjectName name;
  Fields query;
  /// By their names in lower case.
  Fields headers;
  std::string method = "GET";
  /// These two must outlive the call.
  const Content* body = nullptr;
  BodySink* sink = nullptr;
  Bytes body_limit = kib(64);
};

/// Addresses and signs requests to an S3 server. Thread-safe.
class S3 {
 public:
  /// `access` has passed `AllowList::open`.
  explicit S3(const AccessSettings& access);

  /// As `RetryingClient::send`.
  [[nodiscard]] Result<TransferReply> send(RetryingClient& client, const S3Request& call,
                                           const std::stop_token& stop) const;

  [[nodiscard]] std::string url_of(const ObjectName& name) const;

 private:
  std::string endpoint_;
  std::string region_;
  Addressing addressing_;
  Credentials credentials_;
};

/// The `Code` of an error document, such as `NoSuchKey`, or empty. The rest of the document may quote the
/// request, so it is never shown.
[[nodiscard]] std::string error_code(const TransferReply& reply);
/// For a reply that is not a success. It names the settings that may be the cause.
[[nodiscard]] Error s3_refusal(const TransferReply& reply);

}  // namespace tidepool::remote
