#pragma once

#include "api/cli/client/connection.h"
#include "api/cli/client/replies.h"
#include "api/cli/options/client_options.h"

namespace tidepool::cli {

/// A service's API. A refusal comes back as the error that the service gave. Each call blocks for at most the
/// request timeout, and one thread may make them at a time.
class Service {
 public:
  /// Finds the service from the flags, or else from the environment. Call it before there is a second thread.
  [[nodiscard]] static Result<Service> locate(const ServiceOptions& options);

  [[nodiscard]] const std::string& url() const { return connection_.options().url; }
  [[nodiscard]] std::chrono::milliseconds timeout() const { return connection_.options().timeout; }
  /// Calls from now on fail with `interrupted` once this is stopped.
  void stop_on(std::stop_token stop) { stop_ = std::move(stop); }

  [[nodiscard]] Result<RemoteJob> submit(const jobs::Submission& submission,
                                         const std::optional<std::string>& idempotency_key);
  [[nodiscard]] Result<RemoteJob> job(const std::string& id);
  [[nodiscard]] Result<RemoteJob> cancel(const std::string& id);
  /// The first `most` jobs that pass the filters, from the cursor on, however many pages they take. They
  /// have their `form` only if `with_forms`.
  [[nodiscard]] Result<JobPage> list(ListOptions filters, std::size_t most, bool with_forms);
  /// The newest sample of memory use, or `known` if there is no newer one.
  [[nodiscard]] Result<MemoryUse> memory(MemoryUse known);
  [[nodiscard]] Result<wire::Presets> presets();

 private:
  explicit Service(ServiceConnection connection) : connection_(std::move(connection)) {}

  template <class T>
  [[nodiscard]] Result<T> fetch(const ServiceConnection::ServiceRequest& request, T base = {});
  [[nodiscard]] Error refusal(const net::TransferReply& reply) const;

  ServiceConnection connection_;
  std::stop_token stop_;
};

}  // namespace tidepool::cli
