#include "service/net/webhooks/caller.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/net/easy.h"

namespace tidepool::webhooks {

/// One request, and all that libcurl refers to while it makes it.
class Caller::Call {
 public:
  Call(const net::Multi& multi, Post post) : post_(std::move(post)), easy_(multi, post_.url, post_.headers) {}

  Result<> begin() {
    easy_.set(CURLOPT_POSTFIELDS, post_.body.data());
    easy_.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(post_.body.size()));
    easy_.set(CURLOPT_TIMEOUT_MS, static_cast<long>(post_.timeout.count()));
    // Each call has a connection of its own, and none is left open.
    easy_.set(CURLOPT_FORBID_REUSE, 1L);
    easy_.set(CURLOPT_HEADERFUNCTION, &Call::count_header);
    easy_.set(CURLOPT_HEADERDATA, this);
    easy_.set(CURLOPT_WRITEFUNCTION, &Call::refuse_body);
    return easy_.start();
  }

  [[nodiscard]] bool is(const CURL* easy) const { return easy == easy_.get(); }

  /// Once there is a status, it decides: the rest of the reply is cut off on purpose.
  [[nodiscard]] Result<> outcome(CURLcode code) const {
    const long status = easy_.status();
    if (status < 200) {
      return fail(errc::webhook_not_taken,
                  code == CURLE_OK ? "the reply had no status" : net::cause_of(code));
    }
    if (status < 300) {
      return {};
    }
    return fail(status == 410 ? errc::webhook_gone : errc::webhook_not_taken,
                fmt::format("the receiver answered {}{}", status,
                            status < 400 ? "; redirects are not followed" : ""));
  }

 private:
  static std::size_t count_header(char* /*data*/, std::size_t /*one*/, std::size_t size,
                                  void* call) noexcept {
    return (static_cast<Call*>(call)->header_bytes_ += size) <= net::most_header_bytes ? size : 0;
  }

  static std::size_t refuse_body(char* /*data*/, std::size_t /*one*/, std::size_t /*size*/,
                                 void* /*unused*/) noexcept {
    return 0;
  }

  Post post_;
  std::size_t header_bytes_ = 0;
  net::Easy easy_;
};

Caller::Caller(net::Multi multi) : multi_(std::move(multi)) {}
Caller::~Caller() = default;

Result<std::unique_ptr<Caller>> Caller::create() {
  return net::Multi::create().map(
      [](net::Multi multi) { return std::unique_ptr<Caller>{new Caller{std::move(multi)}}; });
}

Result<> Caller::begin(const std::string& name, Post post) {
  post.headers.emplace_back("Content-Type: application/json");
  auto call = std::make_unique<Call>(multi_, std::move(post));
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
      ended.push_back({name, net::no_request(curl_multi_strerror(code))});
    }
  }
  return ended;
}

void Caller::interrupt() { curl_multi_wakeup(multi_.get()); }

}  // namespace tidepool::webhooks
