#pragma once

#include <memory>
#include <string>
#include <vector>

#include <curl/curl.h>

#include "service/net/multi.h"
#include "service/net/url.h"

namespace tidepool::net {

/// A reply whose headers are longer is not read.
inline constexpr std::size_t most_header_bytes = kib(64).count();

/// An easy handle of libcurl, for one request over HTTP/1.1. It goes to its URL and nowhere else: it follows
/// no redirect and uses no proxy. Destroying it ends the request, and waits for nothing.
class Easy {
 public:
  /// `multi` and `url` must outlive it. `headers` are whole lines, without their ends.
  Easy(const Multi& multi, const Url& url, std::vector<std::string> headers);
  Easy(const Easy&) = delete;
  Easy& operator=(const Easy&) = delete;
  ~Easy();

  /// The first failure is kept for `start`.
  template <class Value>
  void set(CURLoption option, Value value) {
    setup_ = setup_ == CURLE_OK ? curl_easy_setopt(handle_.get(), option, value) : setup_;
  }

  /// Hands it to the multi handle. Fails with `internal`.
  [[nodiscard]] Result<> start();

  /// That of the reply; zero before there is one.
  [[nodiscard]] long status() const;
  [[nodiscard]] CURL* get() const { return handle_.get(); }

 private:
  CURLM* multi_;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  CURLcode setup_ = handle_ ? CURLE_OK : CURLE_FAILED_INIT;
};

/// Why a request failed. These texts are fixed, where those of CURLOPT_ERRORBUFFER may quote the URL or the
/// reply.
[[nodiscard]] const char* cause_of(CURLcode code);

/// For a fault of libcurl itself.
[[nodiscard]] tl::unexpected<Error> no_request(const char* why);

}  // namespace tidepool::net
