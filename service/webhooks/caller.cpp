#include "service/webhooks/caller.h"

#include <algorithm>

#include <curl/curl.h>
#include <fmt/core.h>

namespace tidepool::webhooks {
namespace {

constexpr std::size_t most_header_bytes = kib(64).count();

tl::unexpected<Error> no_call(const char* why) {
  return fail(errc::internal, fmt::format("libcurl cannot make a call: {}", why));
}

}  // namespace

/// One request, and all that libcurl refers to while it makes it.
class Caller::Call {
 public:
  Call(CURLM* multi, Post post) : multi_(multi), post_(std::move(post)) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { curl_multi_remove_handle(multi_, easy_.get()); }

  Result<> begin() {
    // An empty `Expect` keeps libcurl from waiting for leave to send the body.
    post_.headers.insert(post_.headers.end(), {"Content-Type: application/json", "Expect:"});
    for (const std::string& line : post_.headers) {
      curl_slist* const head = curl_slist_append(headers_.get(), line.c_str());
      if (head == nullptr) {
        return no_call("out of memory");
      }
      if (!headers_) {
        headers_.reset(head);
      }
    }
    if (const CURLcode code = configure(); code != CURLE_OK) {
      return no_call(curl_easy_strerror(code));
    }
    if (const CURLMcode code = curl_multi_add_handle(multi_, easy_.get()); code != CURLM_OK) {
      return no_call(curl_multi_strerror(code));
    }
    return {};
  }

  [[nodiscard]] bool is(const CURL* easy) const { return easy == easy_.get(); }

  /// Once there is a status, it decides: the rest of the reply is cut off on purpose.
  [[nodiscard]] Result<> outcome(CURLcode code) const {
    long status = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    if (status < 200) {
      // These texts are fixed, where those of CURLOPT_ERRORBUFFER may quote the URL or the reply.
      return fail(errc::webhook_not_taken,
                  code == CURLE_OK ? "the reply had no status" : curl_easy_strerror(code));
    }
    if (status < 300) {
      return {};
    }
    return fail(status == 410 ? errc::webhook_gone : errc::webhook_not_taken,
                fmt::format("the receiver answered {}{}", status,
                            status < 400 ? "; redirects are not followed" : ""));
  }

 private:
  CURLcode configure() {
    CURLcode code = easy_ ? CURLE_OK : CURLE_FAILED_INIT;
    const auto set = [&](CURLoption option, auto value) {
      code = code == CURLE_OK ? curl_easy_setopt(easy_.get(), option, value) : code;
    };
    set(CURLOPT_CURLU, post_.url.handle());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 0L);
    // Empty is none, whatever the environment says.
    set(CURLOPT_PROXY, "");
    set(CURLOPT_USERAGENT, "tidepool/" TIDEPOOL_VERSION);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_POSTFIELDS, post_.body.data());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(post_.body.size()));
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(post_.timeout.count()));
    set(CURLOPT_NOSIGNAL, 1L);
    // Without it, ending a call waits for a name lookup that hangs. The lookup's thread ends by itself.
    set(CURLOPT_QUICK_EXIT, 1L);
    // Each call has a connection of its own, and none is left open.
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_FORBID_REUSE, 1L);
    set(CURLOPT_HEADERFUNCTION, &Call::count_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &Call::refuse_body);
    return code;
  }

  static std::size_t count_header(char* /*data*/, std::size_t /*one*/, std::size_t size,
                                  void* call) noexcept {
    return (static_cast<Call*>(call)->header_bytes_ += size) <= most_header_bytes ? size : 0;
  }

  static std::size_t refuse_body(char* /*data*/, std::size_t /*one*/, std::size_t /*size*/,
                                 void* /*unused*/) noexcept {
    return 0;
  }

  CURLM* multi_;
  Post post_;
  std::size_t header_bytes_ = 0;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

void Caller::FreeMulti::operator()(void* multi) const { curl_multi_cleanup(multi); }

Caller::Caller(Multi multi) : multi_(std::move(multi)) {}
Caller::~Caller() = default;

Result<std::unique_ptr<Caller>> Caller::create() {
  // It is never undone, since a name lookup may outlast every caller.
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialised != CURLE_OK) {
    return no_call(curl_easy_strerror(initialised));
  }
  Multi multi{curl_multi_init()};
  if (!multi) {
    return no_call("out of memory");
  }
  return std::unique_ptr<Caller>{new Caller{std::move(multi)}};
}

Result<> Caller::begin(const std::string& name, Post post) {
  auto call = std::make_unique<Call>(multi_.get(), std::move(post));
  return call->begin().map([&] { calls_.emplace(name, std::move(call)); });
}

std::vector<Caller::Ended> Caller::advance(std::chrono::milliseconds patience) {
  std::vector<Ended> ended;
  int count = 0;
  CURLMcode code = curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(patience.count()), nullptr);
  code = code == CURLM_OK ? curl_multi_perform(multi_.get(), &count) : code;
  while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
    const auto call = std::ranges::find_if(
        calls_, [&](const auto& entry) { return entry.second->is(message->easy_handle); });
    if (message->msg == CURLMSG_DONE && call != calls_.end()) {
      ended.push_back({call->first, call->second->outcome(message->data.result)});
      calls_.erase(call);
    }
  }
  if (code != CURLM_OK) {
    // The state of every transfer is then unknown.
    for (const auto& [name, call] : std::exchange(calls_, {})) {
      ended.push_back({name, no_call(curl_multi_strerror(code))});
    }
  }
  return ended;
}

void Caller::interrupt() { curl_multi_wakeup(multi_.get()); }

}  // namespace tidepool::webhooks
