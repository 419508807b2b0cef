#include "service/net/easy.h"

namespace tidepool::net {

Easy::Easy(const Multi& multi, const Url& url, std::vector<std::string> headers) : multi_(multi.get()) {
  // An empty `Expect` keeps libcurl from waiting for leave to send the body.
  headers.emplace_back("Expect:");
  for (const std::string& line : headers) {
    curl_slist* const head = curl_slist_append(headers_.get(), line.c_str());
    setup_ = head == nullptr ? CURLE_OUT_OF_MEMORY : setup_;
    if (!headers_) {
      headers_.reset(head);
    }
  }
  set(CURLOPT_HTTPHEADER, headers_.get());
  set(CURLOPT_CURLU, url.handle());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_FOLLOWLOCATION, 0L);
  // Empty is none, whatever the environment says.
  set(CURLOPT_PROXY, "");
  set(CURLOPT_USERAGENT, "tidepool/" TIDEPOOL_VERSION);
  set(CURLOPT_NOSIGNAL, 1L);
  // Without it, ending a request waits for a name lookup that hangs. The lookup's thread ends by itself.
  set(CURLOPT_QUICK_EXIT, 1L);
}

Easy::~Easy() { curl_multi_remove_handle(multi_, handle_.get()); }

Result<> Easy::start() {
  if (setup_ != CURLE_OK) {
    return no_request(curl_easy_strerror(setup_));
  }
  const CURLMcode added = curl_multi_add_handle(multi_, handle_.get());
  return added == CURLM_OK ? Result<>{} : no_request(curl_multi_strerror(added));
}

long Easy::status() const {
  long status = 0;
  curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
  return status;
}

const char* cause_of(CURLcode code) {
  return code == CURLE_SSL_CONNECT_ERROR
             ? "the TLS handshake failed; if that port speaks plain HTTP, its URL starts with http://"
             : curl_easy_strerror(code);
}

tl::unexpected<Error> no_request(const char* why) {
  return fail(errc::internal, std::string{"libcurl cannot make a request: "} + why);
}

}  // namespace tidepool::net
