#include "service/net/transfer.h"

#include <algorithm>
#include <cctype>

#include <tidepool/pipeline/errors.h>

#include "pool/text.h"

namespace tidepool::net {
namespace {

constexpr std::size_t header_limit = kib(64).count();
/// Any of the three data callbacks ends the transfer by returning this.
constexpr std::size_t end_transfer = CURL_READFUNC_ABORT;

tl::unexpected<Error> libcurl_fault(const char* why) {
  return fail(errc::internal, std::string{"libcurl cannot make a request: "} + why);
}

Result<> checked(CURLMcode code) {
  return code == CURLM_OK ? Result<>{} : libcurl_fault(curl_multi_strerror(code));
}

}  // namespace

std::string TransferReply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

RequestBody RequestBody::of(std::string text) {
  const Bytes size{text.size()};
  return {size, [text = std::move(text)](Bytes offset, std::span<char> into) {
            return text.copy(into.data(), into.size(), offset.count());
          }};
}

Result<TransferLoop> TransferLoop::create() {
  // libcurl is never cleaned up, because a name lookup may outlast every transfer.
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialised != CURLE_OK) {
    return libcurl_fault(curl_easy_strerror(initialised));
  }
  TransferLoop loop;
  loop.multi_.reset(curl_multi_init());
  if (!loop.multi_) {
    return libcurl_fault(curl_easy_strerror(CURLE_OUT_OF_MEMORY));
  }
  return loop;
}

Result<> TransferLoop::advance(std::chrono::milliseconds wait) {
  int count = 0;
  CURLMcode code = curl_multi_poll(multi_.get(), nullptr, 0, static_cast<int>(wait.count()), nullptr);
  code = code == CURLM_OK ? curl_multi_perform(multi_.get(), &count) : code;
  while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
    char* owner = nullptr;
    if (message->msg == CURLMSG_DONE &&
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner) == CURLE_OK) {
      Transfer& transfer = *reinterpret_cast<Transfer*>(owner);
      transfer.reply_.code = message->data.result;
      transfer.has_ended_ = true;
    }
  }
  return checked(code);
}

void TransferLoop::interrupt() { curl_multi_wakeup(multi_.get()); }

Result<TransferReply> TransferLoop::run(const Url& url, TransferRequest request, const std::stop_token& stop,
                                        const OnTick& on_tick) {
  const std::stop_callback wake{stop, [this] { interrupt(); }};
  Transfer transfer{*this, url, std::move(request)};
  Result<> running;
  while (running && !transfer.has_ended()) {
    running = stop.stop_requested() ? fail(errc::cancelled, "cancelled") : advance(tick);
    if (running && on_tick && !transfer.has_ended()) {
      running = on_tick(transfer.moved_);
    }
  }
  return running.and_then([&] { return transfer.take_result(); });
}

Transfer::Transfer(TransferLoop& loop, const Url& url, TransferRequest request)
    : multi_(loop.multi_.get()), request_(std::move(request)) {
  // An empty `Expect` keeps libcurl from waiting for a 100 Continue before it sends the body.
  request_.headers.emplace_back("Expect:");
  for (const std::string& line : request_.headers) {
    curl_slist* const head = curl_slist_append(header_list_.get(), line.c_str());
    if (head == nullptr) {
      state_ = libcurl_fault(curl_easy_strerror(CURLE_OUT_OF_MEMORY));
    } else if (!header_list_) {
      header_list_.reset(head);
    }
  }
  configure(url);
  state_ = state_.and_then([&] { return checked(curl_multi_add_handle(multi_, easy_.get())); });
  has_ended_ = !state_;
}

Transfer::~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

template <class Value>
void Transfer::set(CURLoption option, Value value) {
  if (const CURLcode code = curl_easy_setopt(easy_.get(), option, value); code != CURLE_OK && state_) {
    state_ = libcurl_fault(curl_easy_strerror(code));
  }
}

void Transfer::configure(const Url& url) {
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_CURLU, url.handle());
  set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  set(CURLOPT_HTTPHEADER, header_list_.get());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_FOLLOWLOCATION, 0L);
  // An empty name turns proxies off, whatever the environment says.
  set(CURLOPT_PROXY, "");
  set(CURLOPT_USERAGENT, "tidepool/" TIDEPOOL_VERSION);
  set(CURLOPT_NOSIGNAL, 1L);
  // Without this, ending a request waits for a name lookup that hangs. The lookup's thread ends by itself.
  set(CURLOPT_QUICK_EXIT, 1L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request_.timeout.count()));
  set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(request_.connect_timeout.count()));
  set(CURLOPT_FORBID_REUSE, request_.keeps_connection ? 0L : 1L);
  set(CURLOPT_HEADERFUNCTION, &forward<&Transfer::write_header>);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &forward<&Transfer::write_body>);
  set(CURLOPT_WRITEDATA, this);
  if (request_.sink != nullptr) {
    set(CURLOPT_BUFFERSIZE, static_cast<long>(kib(128).count()));
  }
  if (!request_.ca_file.empty()) {
    set(CURLOPT_CAINFO, request_.ca_file.c_str());
  }
  if (request_.login) {
    set(CURLOPT_USERNAME, request_.login->user.c_str());
    set(CURLOPT_PASSWORD, request_.login->password.c_str());
  }
  if (request_.body) {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body->size.count()));
    set(CURLOPT_READFUNCTION, &forward<&Transfer::read_body>);
    set(CURLOPT_READDATA, this);
    set(CURLOPT_SEEKFUNCTION, &Transfer::rewind);
    set(CURLOPT_SEEKDATA, this);
  }
}

Result<TransferReply> Transfer::take_result() {
  // A reply with an empty body never reaches `write_body`.
  if (state_ && reply_.code == CURLE_OK && !has_begun_body_) {
    state_ = begin_body();
  }
  return state_.map([&] {
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
    // A date in the past gives a negative number, and a server may send any number at all.
    curl_off_t retry_after = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &retry_after);
    reply_.retry_after = std::chrono::seconds{std::clamp<curl_off_t>(retry_after, 0, INT32_MAX)};
    // libcurl does not resolve the redirect's target if the transfer was cut short.
    const char* location = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &location);
    reply_.location = location != nullptr ? location : reply_.header("location");
    return std::move(reply_);
  });
}

template <std::size_t (Transfer::*Step)(std::span<char>)>
std::size_t Transfer::forward(char* data, std::size_t /*one*/, std::size_t size, void* self) noexcept {
  try {
    return (static_cast<Transfer*>(self)->*Step)({data, size});
  } catch (const std::exception&) {
    return end_transfer;
  }
}

/// libcurl sends the body again when a kept connection turns out to be closed.
int Transfer::rewind(void* self, curl_off_t offset, int /*origin*/) noexcept {
  static_cast<Transfer*>(self)->sent_ = Bytes{static_cast<std::uint64_t>(offset)};
  return CURL_SEEKFUNC_OK;
}

std::size_t Transfer::read_body(std::span<char> into) {
  const Result<std::size_t> got = request_.body->read(sent_, into);
  if (!got) {
    state_ = fail(got.error());
    return end_transfer;
  }
  sent_ += Bytes{*got};
  moved_ += Bytes{*got};
  return *got;
}

std::size_t Transfer::write_header(std::span<char> data) {
  const std::string_view line{data.data(), data.size()};
  header_bytes_ += line.size();
  if (header_bytes_ > header_limit) {
    reply_.overflow = TransferReply::Overflow::headers;
    return end_transfer;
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

Result<> Transfer::begin_body() {
  has_begun_body_ = true;
  curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
  return uses_sink() ? request_.sink->begin(reply_) : Result<>{};
}

std::size_t Transfer::write_body(std::span<char> data) {
  const std::string_view text{data.data(), data.size()};
  moved_ += Bytes{text.size()};
  state_ = has_begun_body_ ? Result<>{} : begin_body();
  if (state_ && uses_sink()) {
    state_ = request_.sink->take(text);
  } else if (state_) {
    const std::size_t room = request_.body_limit.count() - reply_.body.size();
    reply_.body += text.substr(0, room);
    if (text.size() > room) {
      reply_.overflow = TransferReply::Overflow::body;
      return end_transfer;
    }
  }
  return state_ ? text.size() : end_transfer;
}

const char* cause_of(CURLcode code) {
  return code == CURLE_SSL_CONNECT_ERROR
             ? "the TLS handshake failed; if that port speaks plain HTTP, its URL starts with http://"
             : curl_easy_strerror(code);
}

}  // namespace tidepool::net
