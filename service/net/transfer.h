#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <stop_token>
#include <vector>

#include <curl/curl.h>

#include "service/net/url.h"

// All of Tidepool's outgoing HTTP: the remote stores, the webhook sender and the command line's client.
namespace tidepool::net {

struct TransferReply {
  enum class Overflow { none, headers, body };

  /// libcurl's verdict. A transfer can fail after its status has arrived.
  CURLcode code = CURLE_OK;
  /// The part of the reply that passed its limit. The transfer was then ended, and `code` is a write error.
  Overflow overflow = Overflow::none;
  /// Zero if none arrived.
  long status = 0;
  /// By their names in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  /// Empty if a `BodySink` took it.
  std::string body;
  /// Where a redirect leads, as an absolute URL.
  std::string location;
  /// The wait that `Retry-After` asks for, as seconds or as a date. Zero without that header.
  std::chrono::seconds retry_after{};

  [[nodiscard]] bool succeeded() const { return status >= 200 && status < 300; }
  /// Empty if there is no such header.
  [[nodiscard]] std::string header(std::string_view name) const;
};

/// Takes the body of a successful reply as it arrives. An error ends the transfer, and becomes its result.
class BodySink {
 public:
  virtual ~BodySink() = default;

  [[nodiscard]] virtual Result<> begin(const TransferReply& head) = 0;
  [[nodiscard]] virtual Result<> take(std::string_view data) = 0;
};

struct RequestBody {
  Bytes size;
  /// Fills the buffer from that offset, and returns how many bytes it has.
  std::function<Result<std::size_t>(Bytes offset, std::span<char> into)> read;

  [[nodiscard]] static RequestBody of(std::string text);
};

struct TransferRequest {
  std::string method = "GET";
  /// Whole lines, without their line ends.
  std::vector<std::string> headers;
  std::optional<Url::Login> login;
  std::optional<RequestBody> body;
  /// It must outlive the transfer.
  BodySink* sink = nullptr;
  /// The most of the reply's body that is kept when no sink takes it.
  Bytes body_limit = kib(64);
  /// Empty for the system's certificate authorities.
  std::filesystem::path ca_file;
  /// For the whole transfer, and for connecting. Zero leaves libcurl's default.
  std::chrono::milliseconds timeout{};
  std::chrono::milliseconds connect_timeout{};
  bool keeps_connection = true;
};

/// Drives any number of transfers, and keeps their connections. One thread uses it, but any thread may call
/// `interrupt`. A fault of libcurl itself is the error `internal`.
class TransferLoop {
 public:
  /// Called with the number of body bytes sent and received so far. An error ends the transfer.
  using OnTick = std::function<Result<>(Bytes moved)>;
  /// The longest time between two calls of an `OnTick`.
  static constexpr std::chrono::milliseconds tick{50};

  /// The first call initialises libcurl.
  [[nodiscard]] static Result<TransferLoop> create();

  /// Waits until a transfer can make progress, `wait` is over or `interrupt` is called. Then it advances
  /// every transfer. After an error the state of all of them is unknown.
  [[nodiscard]] Result<> advance(std::chrono::milliseconds wait);
  /// Ends the current wait of `advance`, or the next one.
  void interrupt();

  /// Makes one request and blocks until it has ended, as `Transfer::take_result`. It fails with `cancelled`
  /// as soon as `stop` is requested.
  [[nodiscard]] Result<TransferReply> run(const Url& url, TransferRequest request,
                                          const std::stop_token& stop, const OnTick& on_tick = {});

 private:
  friend class Transfer;
  TransferLoop() = default;

  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{nullptr, curl_multi_cleanup};
};

/// One request over HTTP/1.1. It goes to its URL and nowhere else: it follows no redirect and uses no proxy.
/// Destroying it ends the request without waiting for anything.
class Transfer {
 public:
  /// Starts the request. The loop and the URL must outlive it.
  Transfer(TransferLoop& loop, const Url& url, TransferRequest request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  [[nodiscard]] bool has_ended() const { return has_ended_; }
  /// Call it once, after the end. Any status and any network failure is a reply. The errors are those of the
  /// request's body and sink, and `internal`.
  [[nodiscard]] Result<TransferReply> take_result();

 private:
  friend TransferLoop;

  template <class Value>
  void set(CURLoption option, Value value);
  void configure(const Url& url);
  template <std::size_t (Transfer::*Step)(std::span<char>)>
  static std::size_t forward(char* data, std::size_t one, std::size_t size, void* self) noexcept;
  static int rewind(void* self, curl_off_t offset, int origin) noexcept;
  std::size_t read_body(std::span<char> into);
  std::size_t write_header(std::span<char> data);
  std::size_t write_body(std::span<char> data);
  [[nodiscard]] Result<> begin_body();
  [[nodiscard]] bool uses_sink() const { return request_.sink != nullptr && reply_.succeeded(); }

  CURLM* multi_;
  TransferRequest request_;
  TransferReply reply_;
  /// The first failure of the set-up or of a callback.
  Result<> state_;
  bool has_begun_body_ = false;
  bool has_ended_ = false;
  std::size_t header_bytes_ = 0;
  Bytes sent_;
  Bytes moved_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> header_list_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

/// Why a transfer failed. These texts are fixed, whereas those of CURLOPT_ERRORBUFFER may quote the URL or
/// the reply.
[[nodiscard]] const char* cause_of(CURLcode code);

}  // namespace tidepool::net
