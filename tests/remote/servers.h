#pragma once

#include <deque>
#include <functional>
#include <list>
#include <mutex>

#include "tests/e2e/harness.h"
#include "tests/support/service/loopback_port.h"

// The servers that remote jobs are tested against. All listen on loopback only.
namespace tidepool::test {

/// In the checkout's `.tools/bin`, on the PATH or in /usr/sbin; empty if it is in none.
[[nodiscard]] std::string find_program(const std::string& name);

/// What curl gets for a URL, with `flags`; empty if the status is not a success.
[[nodiscard]] std::string fetch(const std::string& url, const Words& flags = {});

/// Sends a request that has no body as it is, and waits for the start of the reply.
void replay(const LoopbackPort& server, const std::string& request);

/// Serves a folder over http on two ports, and over https with a certificate of its own.
class Nginx {
 public:
  /// `locations` may name `$other`, the origin on the second port.
  Nginx(const std::filesystem::path& root, const std::string& locations);

  [[nodiscard]] std::filesystem::path certificate() const { return folder_ / "certificate.pem"; }
  /// A line for each request: the port, the path, the status, and any `Authorization`.
  [[nodiscard]] std::string log() const { return contents_of(folder_ / "access.log"); }

  LoopbackPort plain{LoopbackPort::refuses};
  LoopbackPort other{LoopbackPort::refuses};
  LoopbackPort secure{LoopbackPort::refuses};

 private:
  ScratchFolder folder_;
  std::optional<Process> process_;
};

inline constexpr const char* access_key_id = "AKIDTIDEPOOLTEST";
inline constexpr const char* secret_access_key = "hush/hush+hush0123456789";

/// An S3 server with the buckets `media` and `versions`, of which the second has versioning. Anyone may read
/// and list them, and only the key above may write.
class SeaweedFs {
 public:
  SeaweedFs();
  SeaweedFs(const SeaweedFs&) = delete;
  SeaweedFs& operator=(const SeaweedFs&) = delete;
  ~SeaweedFs();

  [[nodiscard]] const LoopbackPort& port() const { return ports_.front(); }
  [[nodiscard]] std::string url(const std::string& key) const {
    return "http://" + port().address() + "/media/" + key;
  }
  void put(const std::string& key, const std::filesystem::path& file) const;
  /// The keys in a folder, without its name: of objects, and of uploads that are neither completed nor
  /// aborted.
  [[nodiscard]] Words objects(const std::string& folder) const;
  [[nodiscard]] Words uploads(const std::string& folder) const;

 private:
  std::deque<LoopbackPort> ports_;
  ScratchFolder folder_;
  std::optional<Process> process_;
};

/// Passes plain HTTP on to a server, and lets a test decide how each request is handled.
class Relay {
 public:
  struct Handling {
    /// The connection is cut after so many bytes of the server's reply.
    std::size_t cut_after = SIZE_MAX;
    /// If not empty, this is sent instead of forwarding the request.
    std::string reply;
    /// The request goes nowhere, and the connection stays open.
    bool ignored = false;
  };
  /// Is given the start of a request. Calls never overlap.
  using Rule = std::function<Handling(const std::string& request)>;

  Relay(const LoopbackPort& server, Rule rule);

  [[nodiscard]] std::string address() const { return port_.address(); }

 private:
  void accept(const std::stop_token& stop);
  void forward(const UniqueFd& client, const std::stop_token& stop);

  std::string server_port_;
  Rule rule_;
  LoopbackPort port_{LoopbackPort::refuses};
  UniqueFd listener_;
  std::mutex rule_mutex_;
  std::list<std::jthread> connections_;
  std::jthread acceptor_;
};

inline constexpr const char* unavailable_reply =
    "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Length: 0\r\n\r\n";

/// `headers` are whole lines, each with its end.
[[nodiscard]] std::string reply_with(int status, const std::string& body = {},
                                     const std::string& headers = {});
/// A reply with an error document in S3's form.
[[nodiscard]] std::string s3_error(int status, const std::string& code);

}  // namespace tidepool::test
