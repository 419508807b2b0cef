#pragma once

#include <atomic>
#include <initializer_list>

#include "service/net/remote/s3.h"

namespace tidepool::remote {

/// The connections on which one process writes to an S3 server, and how long it goes on trying. Its errors
/// are causes alone. Use it on one thread at a time, but for what a step of `in_parallel` does with its
/// client.
class S3Session {
 public:
  /// A status that is neither a success nor one of these is an error.
  using Expected = std::initializer_list<long>;
  using Step = std::function<Result<>(Client& client, std::size_t index, const std::stop_token& stop)>;

  S3Session(S3 s3, Client::Options options) : s3_(std::move(s3)), client_(std::move(options)) {}

  /// The one that the calls which take none use.
  [[nodiscard]] Client& client() { return client_; }

  /// With retries.
  [[nodiscard]] Result<Reply> ask(const S3::Call& call, Expected expected = {},
                                  const std::stop_token& stop = {}) {
    return ask_on(client_, call, expected, stop);
  }
  [[nodiscard]] Result<Reply> ask_on(Client& client, const S3::Call& call, Expected expected,
                                     const std::stop_token& stop);
  /// Without retries.
  [[nodiscard]] Result<Reply> ask_once(const S3::Call& call, Expected expected, const std::stop_token& stop) {
    return send(client_, call, expected, stop);
  }
  /// Writes a whole object in one request.
  [[nodiscard]] Result<> put(Client& client, const ObjectName& name, const Content& content,
                             const std::stop_token& stop);

  /// Takes `count` steps on a few connections at once. The first failure stops the rest.
  [[nodiscard]] Result<> in_parallel(std::size_t count, const Step& step, const std::stop_token& stop);

  /// As `Remote::hurry`.
  void hurry();

 private:
  [[nodiscard]] Result<Reply> send(Client& client, const S3::Call& call, Expected expected,
                                   const std::stop_token& stop);

  S3 s3_;
  Client client_;
  bool hurried_ = false;
  std::atomic<bool> given_up_ = false;
};

/// For a call of which only the success matters.
inline void ignore(const Reply& /*reply*/) {}

}  // namespace tidepool::remote
