#include "service/net/remote/transfer.h"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "pool/text.h"
#include "service/net/easy.h"

namespace tidepool::remote {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::uint64_t least_progress = kib(1).count();

tl::unexpected<Error> failure_of(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return fail(errc::remote_refused,
                  "the server's certificate is not trusted, has expired or is for another name; a private "
                  "authority goes in the setting remote_ca_file");
    case CURLE_SSL_CACERT_BADFILE:
      return fail(errc::remote_refused,
                  "the trusted certificates cannot be loaded; see the setting remote_ca_file");
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_WEIRD_SERVER_REPLY:
      return fail(errc::remote_refused, "the server's reply is not HTTP");
    case CURLE_PARTIAL_FILE:
      return fail(errc::remote_unavailable, "the connection was cut");
    case CURLE_OUT_OF_MEMORY:
      return fail(errc::out_of_memory, "an allocation was refused");
    default:
      return fail(errc::remote_unavailable, net::cause_of(code));
  }
}

/// One request, and all that libcurl refers to while it makes it.
class Transfer {
 public:
  Transfer(const net::Multi& multi, const Url& url, const Request& request)
      : multi_(multi.get()), request_(request), easy_(multi, url, request.headers) {}

  Result<Reply> run(const TransferTerms& terms, const std::stop_token& stop) {
    configure(terms);
    return easy_.start().and_then([&] { return wait(terms, stop); }).and_then([&](CURLcode code) {
      return conclude(code);
    });
  }

 private:
  Result<CURLcode> wait(const TransferTerms& terms, const std::stop_token& stop) {
    const std::stop_callback wake{stop, [this] { curl_multi_wakeup(multi_); }};
    Clock::time_point moved_at = Clock::now();
    std::uint64_t moved_then = 0;
    for (CURLMcode code = CURLM_OK; code == CURLM_OK;
         code = curl_multi_poll(multi_, nullptr, 0, static_cast<int>(activity_interval.count()), nullptr)) {
      if (stop.stop_requested()) {
        return fail(stopped());
      }
      int count = 0;
      if (curl_multi_perform(multi_, &count) != CURLM_OK) {
        break;
      }
      if (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
        return message->data.result;
      }
      terms.on_activity();
      if (moved_ >= moved_then + least_progress) {
        moved_then = moved_;
        moved_at = Clock::now();
      } else if (Clock::now() - moved_at > terms.patience) {
        return fail(errc::remote_unavailable,
                    fmt::format("the server was silent, or nearly, for {:g} s",
                                std::chrono::duration<double>{terms.patience}.count()));
      }
    }
    return fail(errc::internal, "libcurl cannot go on with a request");
  }

  Result<Reply> conclude(CURLcode code) {
    if (code == CURLE_OK && outcome_ && !begun_) {
      outcome_ = begin();
    }
    if (!outcome_) {
      return fail(outcome_.error());
    }
    // A server that refuses an upload may hang up before it has all of it.
    reply_.status = easy_.status();
    if (code != CURLE_OK && !has_enough_ && reply_.status < 300) {
      return failure_of(code);
    }
    // A date in the past gives a negative number, and a server may name any number at all.
    curl_off_t retry_after = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    reply_.retry_after = std::chrono::seconds{std::clamp<curl_off_t>(retry_after, 0, INT32_MAX)};
    // Once a transfer is cut short, libcurl does not work the target out.
    const char* location = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &location);
    reply_.location = location != nullptr ? location : reply_.header("location");
    return std::move(reply_);
  }

  void configure(const TransferTerms& terms) {
    easy_.set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    easy_.set(CURLOPT_BUFFERSIZE, static_cast<long>(kib(128).count()));
    if (!terms.ca_file.empty()) {
      easy_.set(CURLOPT_CAINFO, terms.ca_file.c_str());
    }
    if (request_.login) {
      easy_.set(CURLOPT_USERNAME, request_.login->user.c_str());
      easy_.set(CURLOPT_PASSWORD, request_.login->password.c_str());
    }
    if (request_.body != nullptr) {
      easy_.set(CURLOPT_UPLOAD, 1L);
      easy_.set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body->size().count()));
      easy_.set(CURLOPT_READFUNCTION, &forward<&Transfer::give_body>);
      easy_.set(CURLOPT_READDATA, this);
      easy_.set(CURLOPT_SEEKFUNCTION, &Transfer::rewind);
      easy_.set(CURLOPT_SEEKDATA, this);
    }
    easy_.set(CURLOPT_HEADERFUNCTION, &forward<&Transfer::take_header>);
    easy_.set(CURLOPT_HEADERDATA, this);
    easy_.set(CURLOPT_WRITEFUNCTION, &forward<&Transfer::take_body>);
    easy_.set(CURLOPT_WRITEDATA, this);
  }

  /// What ends the transfer, from any of the three callbacks.
  static constexpr std::size_t halt = CURL_READFUNC_ABORT;

  template <std::size_t (Transfer::*Step)(std::span<char>)>
  static std::size_t forward(char* data, std::size_t /*one*/, std::size_t size, void* self) noexcept {
    try {
      return (static_cast<Transfer*>(self)->*Step)({data, size});
    } catch (const std::exception&) {
      return halt;
    }
  }

  /// For when a kept connection turns out to be closed.
  static int rewind(void* self, curl_off_t offset, int /*from_start*/) noexcept {
    static_cast<Transfer*>(self)->sent_ = Bytes{static_cast<std::uint64_t>(offset)};
    return CURL_SEEKFUNC_OK;
  }

  std::size_t give_body(std::span<char> into) {
    const Result<std::size_t> got = read_content(*request_.body, sent_, into);
    if (!got) {
      outcome_ = fail(got.error());
      return halt;
    }
    sent_ += Bytes{*got};
    moved_ += *got;
    return *got;
  }

  std::size_t take_header(std::span<char> data) {
    const std::string_view line{data.data(), data.size()};
    header_bytes_ += line.size();
    if (header_bytes_ > net::most_header_bytes) {
      outcome_ = fail(errc::remote_refused, "the headers of the server's reply are too long");
      return halt;
    }
    if (line.starts_with("HTTP/")) {
      reply_.headers.clear();
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      std::string name{line.substr(0, colon)};
      std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::tolower(letter); });
      reply_.headers[name] = trimmed(line.substr(colon + 1));
    }
    return line.size();
  }

  Result<> begin() {
    begun_ = true;
    reply_.status = easy_.status();
    return sinks() ? request_.sink->begin(reply_) : Result<>{};
  }

  [[nodiscard]] bool sinks() const { return request_.sink != nullptr && reply_.succeeded(); }

  std::size_t take_body(std::span<char> data) {
    const std::string_view text{data.data(), data.size()};
    moved_ += text.size();
    outcome_ = begun_ ? Result<>{} : begin();
    if (outcome_ && sinks()) {
      outcome_ = request_.sink->take(text);
    } else if (outcome_) {
      const std::size_t room = request_.most_kept.count() - reply_.body.size();
      reply_.body += text.substr(0, room);
      has_enough_ = text.size() > room;
    }
    return outcome_ && !has_enough_ ? text.size() : halt;
  }

  CURLM* multi_;
  const Request& request_;
  Reply reply_;
  /// A failure in a callback.
  Result<> outcome_;
  bool begun_ = false;
  bool has_enough_ = false;
  std::size_t header_bytes_ = 0;
  Bytes sent_;
  std::uint64_t moved_ = 0;
  net::Easy easy_;
};

}  // namespace

std::string Reply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

Result<Reply> transfer(const net::Multi& multi, const Url& url, const Request& request,
                       const TransferTerms& terms, const std::stop_token& stop) {
  return Transfer{multi, url, request}.run(terms, stop);
}

}  // namespace tidepool::remote
