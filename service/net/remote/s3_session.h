#pragma once

#include <atomic>
#include <initializer_list>

#include "service/net/remote/s3.h"

namespace tidepool::remote {

/// The connections on which one process writes to an S3 server. Its errors give only the cause. Use it on one
/// thread at a time, except that each step of `in_parallel` may make calls with its own client.
class S3Session {
 public:
  /// A status that is neither a success nor one of these is an error.
  using Expected = std::initializer_list<long>;
  using Step =
      std::function<Result<>(RetryingClient& client, std::size_t index, const std::stop_token& stop)>;

  S3Session(S3 s3, ClientOptions options) : s3_(std::move(s3)), client_(std::move(options)) {}

  /// The client that is used by the calls which do not take one.
  [[nodiscard]] RetryingClient& client() { return client_; }

  /// These two retry while the server is unavailable.
  [[nodiscard]] Result<TransferReply> send(const S3Request& call, Expected expected = {},
                                           const std::stop_token& stop = {}) {
    return send_on(client_, call, expected, stop);
  }
  [[nodiscard]] Result<TransferReply> send_on(RetryingClient& client, const S3Request& call,
                                              Expected expected, const std::stop_token& stop);
  /// Makes a single try.
  [[nodiscard]] Result<TransferReply> try_once(RetryingClient& client, const S3Request& call,
                                               Expected expected, const std::stop_token& stop);
  /// Writes a whole object in one request.
  [[nodiscard]] Result<> put(RetryingClient& client, const ObjectName& name, const Content& content,
                             const char* content_type, const std::stop_token& stop);

  /// Runs `count` steps on a few connections at once. The first failure stops the rest.
  [[nodiscard]] Result<> in_parallel(std::size_t count, const Step& step, const std::stop_token& stop);

  /// As `Storage::fail_fast`.
  void fail_fast();

 private:
  S3 s3_;
  RetryingClient client_;
  bool fails_fast_ = false;
  std::atomic<bool> given_up_ = false;
};

/// For a call of which only the success matters.
inline void ignore(const TransferReply& /*reply*/) {}

}  // namespace tidepool::remote
