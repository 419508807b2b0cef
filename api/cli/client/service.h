#pragma once

#include "api/cli/client/replies.h"
#include "api/cli/options/client_options.h"
#include "service/net/transfer.h"

namespace tidepool::cli {

/// A service's API. A refusal comes back as the error that the service gave. Each call blocks for at most the
/// request timeout, and one thread may make them at a time. The connection is kept open between calls. It
/// follows no redirect and uses no proxy, so a token goes only where the user said.
class Service {
 public:
  /// Finds the service from the flags, or else from the environment. Call it before there is a second thread.
  [[nodiscard]] static Result<Service> locate(const ServiceOptions& options);

  [[nodiscard]] const std::string& url() const { return options_.url; }
  [[nodiscard]] std::chrono::milliseconds timeout() const { return options_.timeout; }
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

  /// These take a path in the media root. `put_file` and `get_file` may take any time, as long as bytes keep
  /// moving, and call `on_moved` with their number so far.
  using OnMoved = std::function<void(Bytes)>;
  [[nodiscard]] Result<> put_file(const std::string& path, net::RequestBody body, OnMoved on_moved);
  [[nodiscard]] Result<> get_file(const std::string& path, net::BodySink& sink, OnMoved on_moved);
  [[nodiscard]] Result<> delete_file(const std::string& path);
  /// Calls `visit` for each entry of a folder, a page at a time, until it fails.
  [[nodiscard]] Result<> for_each_entry(const std::string& path,
                                        const std::function<Result<>(const RemoteEntry&)>& visit);

 private:
  struct ConnectionOptions {
    /// With no slash at its end.
    std::string url;
    /// These two may be empty.
    std::string token;
    std::string ca_file;
    /// For each request, as a whole.
    std::chrono::milliseconds timeout{};
  };

  struct ServiceRequest {
    /// The path and the query.
    std::string target;
    /// With a body the request is a POST of JSON. Without one it is a GET.
    std::optional<std::string> body;
    /// Whole lines, with no line ends in them.
    std::vector<std::string> headers;
    /// Replaces the method that `body` implies.
    const char* method = nullptr;
    /// A file to send, or where to write the one that is fetched. Either needs `on_moved`.
    std::optional<net::RequestBody> upload;
    net::BodySink* sink = nullptr;
    OnMoved on_moved;
  };

  Service(ConnectionOptions options, net::TransferLoop loop)
      : options_(std::move(options)), loop_(std::move(loop)) {}

  /// Any status is a success.
  [[nodiscard]] Result<net::TransferReply> send(const ServiceRequest& request);
  /// For a request whose reply says nothing but its status.
  [[nodiscard]] Result<> perform(const ServiceRequest& request);
  template <class T>
  [[nodiscard]] Result<T> fetch(const ServiceRequest& request, T base = {});
  template <class T>
  [[nodiscard]] Result<T> read_reply(const net::TransferReply& reply, T base) const;
  [[nodiscard]] Error refusal(const net::TransferReply& reply) const;

  ConnectionOptions options_;
  net::TransferLoop loop_;
  std::stop_token stop_;
};

}  // namespace tidepool::cli
