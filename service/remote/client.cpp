#include "service/remote/client.h"

#include <algorithm>
#include <cctype>
#include <condition_variable>
#include <random>

#include <curl/curl.h>
#include <fmt/core.h>

#include "pool/text.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/files/errors.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto tick = 50ms;
constexpr std::uint64_t least_progress = kib(1).count();
constexpr std::size_t most_header_bytes = kib(64).count();

tl::unexpected<Error> cancelled() { return fail(errc::cancelled, "cancelled"); }

/// These texts are fixed, where those of CURLOPT_ERRORBUFFER may quote the URL or the reply.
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
      return fail(errc::remote_unavailable, curl_easy_strerror(code));
  }
}

bool may_pass(long status) { return status == 408 || status == 429 || (status >= 500 && status != 501); }

/// One request, and all that libcurl refers to while it makes it.
class Transfer {
 public:
  Transfer(CURLM* multi, const Request& request) : multi_(multi), request_(request) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_, easy_.get()); }

  Result<Reply> run(const Url& url, const Client::Options& options, const std::stop_token& stop) {
    if (const CURLcode code = configure(url, options); code != CURLE_OK) {
      return fail(errc::internal, fmt::format("libcurl cannot make a request: {}", curl_easy_strerror(code)));
    }
    return wait(options, stop).and_then([&](CURLcode code) { return conclude(code); });
  }

 private:
  Result<CURLcode> wait(const Client::Options& options, const std::stop_token& stop) {
    const auto patience = request_.body != nullptr ? options.upload_timeout : options.timeout;
    const std::stop_callback wake{stop, [this] { curl_multi_wakeup(multi_); }};
    Clock::time_point moved_at = Clock::now();
    std::uint64_t moved_then = 0;
    for (CURLMcode code = curl_multi_add_handle(multi_, easy_.get()); code == CURLM_OK;
         code = curl_multi_poll(multi_, nullptr, 0, static_cast<int>(tick.count()), nullptr)) {
      if (stop.stop_requested()) {
        return cancelled();
      }
      int count = 0;
      if (curl_multi_perform(multi_, &count) != CURLM_OK) {
        break;
      }
      if (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
        return message->data.result;
      }
      options.on_activity();
      if (moved_ >= moved_then + least_progress) {
        moved_then = moved_;
        moved_at = Clock::now();
      } else if (Clock::now() - moved_at > patience) {
        return fail(errc::remote_unavailable, fmt::format("the server was silent, or nearly, for {:g} s",
                                                          std::chrono::duration<double>{patience}.count()));
      }
    }
    return fail(errc::internal, "libcurl cannot go on with a request");
  }

  Result<Reply> conclude(CURLcode code) {
    if (has_expired_) {
      return fail(errc::remote_unavailable, "the server was too slow for a request that may not come late");
    }
    if (code == CURLE_OK && outcome_ && !begun_) {
      outcome_ = begin();
    }
    if (!outcome_) {
      return fail(outcome_.error());
    }
    // A server that refuses an upload may hang up before it has all of it.
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
    if (code != CURLE_OK && !has_enough_ && reply_.status < 300) {
      return failure_of(code);
    }
    if (may_pass(reply_.status)) {
      return fail(errc::remote_unavailable, fmt::format("the server answered {}", reply_.status));
    }
    // Once a transfer is cut short, libcurl does not work the target out.
    const char* location = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &location);
    reply_.location = location != nullptr ? location : reply_.header("location");
    return std::move(reply_);
  }

  CURLcode configure(const Url& url, const Client::Options& options) {
    CURLcode code = easy_ ? CURLE_OK : CURLE_FAILED_INIT;
    const auto set = [&](CURLoption option, auto value) {
      code = code == CURLE_OK ? curl_easy_setopt(easy_.get(), option, value) : code;
    };
    std::vector lines = request_.headers;
    // An empty `Expect` keeps libcurl from waiting for leave to send the body.
    lines.emplace_back("Expect:");
    for (const std::string& line : lines) {
      curl_slist* const head = curl_slist_append(headers_.get(), line.c_str());
      code = head == nullptr ? CURLE_OUT_OF_MEMORY : code;
      if (!headers_) {
        headers_.reset(head);
      }
    }
    set(CURLOPT_CURLU, url.handle());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 0L);
    // Empty is none, whatever the environment says.
    set(CURLOPT_PROXY, "");
    set(CURLOPT_USERAGENT, "tidepool/" TIDEPOOL_VERSION);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_NOSIGNAL, 1L);
    // Without it, ending a call waits for a name lookup that hangs. The lookup's thread ends by itself.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_BUFFERSIZE, static_cast<long>(kib(128).count()));
    if (!options.ca_file.empty()) {
      set(CURLOPT_CAINFO, options.ca_file.c_str());
    }
    if (request_.login) {
      set(CURLOPT_USERNAME, request_.login->user.c_str());
      set(CURLOPT_PASSWORD, request_.login->password.c_str());
    }
    if (request_.body != nullptr) {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request_.body->size().count()));
      set(CURLOPT_READFUNCTION, &forward<&Transfer::give_body>);
      set(CURLOPT_READDATA, this);
      set(CURLOPT_SEEKFUNCTION, &Transfer::rewind);
      set(CURLOPT_SEEKDATA, this);
    }
    set(CURLOPT_PREREQFUNCTION, &Transfer::check_expiry);
    set(CURLOPT_PREREQDATA, this);
    set(CURLOPT_HEADERFUNCTION, &forward<&Transfer::take_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &forward<&Transfer::take_body>);
    set(CURLOPT_WRITEDATA, this);
    return code;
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

  /// Called once there is a connection, just before the request is sent.
  static int check_expiry(void* self, char* /*address*/, char* /*own_address*/, int /*port*/,
                          int /*own_port*/) noexcept {
    Transfer& transfer = *static_cast<Transfer*>(self);
    const auto& expiry = transfer.request_.expiry;
    transfer.has_expired_ = expiry && std::chrono::system_clock::now() >= *expiry;
    return transfer.has_expired_ ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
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
    if (header_bytes_ > most_header_bytes) {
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
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &reply_.status);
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
  bool has_expired_ = false;
  std::size_t header_bytes_ = 0;
  Bytes sent_;
  std::uint64_t moved_ = 0;
  std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> easy_{curl_easy_init(), curl_easy_cleanup};
};

Error about(Error cause, const ErrorKind& if_refused, const std::string& lead, std::string field) {
  if (cause.is(errc::cancelled)) {
    return cause;
  }
  if (cause.is(errc::remote_refused)) {
    cause.code = if_refused.code;
  }
  cause.message = fmt::format("{}: {}", lead, cause.message);
  cause.field = std::move(field);
  return cause;
}

}  // namespace

std::string Reply::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

void Client::FreeMulti::operator()(void* multi) const { curl_multi_cleanup(multi); }

Result<Reply> Client::send(const Url& url, const Request& request, const std::stop_token& stop) {
  // It is never undone, since a name lookup may outlast every client.
  static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (initialised == CURLE_OK && !multi_) {
    multi_.reset(curl_multi_init());
  }
  if (!multi_) {
    return fail(errc::internal, "libcurl cannot be set up");
  }
  return Transfer{multi_.get(), request}.run(url, options_, stop);
}

void Client::hurry(std::chrono::milliseconds timeout) {
  options_.timeout = std::min(options_.timeout, timeout);
  options_.upload_timeout = options_.timeout;
  options_.retries = 0;
}

bool Client::try_again(Error& error, std::uint32_t failures, const std::stop_token& stop) const {
  if (!error.is(errc::remote_unavailable)) {
    return false;
  }
  if (failures > options_.retries) {
    error.message += failures > 1 ? fmt::format(" ({} tries)", failures) : "";
    return false;
  }
  // From half a second to eight, less a random part, so that many workers do not come back together.
  const auto longest = 250ms * (1U << std::min(failures, 5U));
  const auto until = Clock::now() + longest - longest * (std::random_device{}() % 100) / 200;
  std::mutex mutex;
  std::condition_variable_any never;
  for (std::unique_lock lock{mutex}; Clock::now() < until && !stop.stop_requested();) {
    options_.on_activity();
    never.wait_for(lock, stop, tick, [] { return false; });
  }
  if (stop.stop_requested()) {
    error = cancelled().value();
  }
  return !stop.stop_requested();
}

Result<std::size_t> read_content(const Content& content, Bytes offset, std::span<char> into) {
  const std::size_t due = std::min<std::uint64_t>(into.size(), (content.size() - offset).count());
  if (due == 0 || content.file == nullptr) {
    return due == 0 ? 0 : content.text.copy(into.data(), due, offset.count());
  }
  const ssize_t got = TEMP_FAILURE_RETRY(
      ::pread(content.file->get(), into.data(), due, static_cast<off_t>((content.offset + offset).count())));
  if (got <= 0) {
    return fail(errc::remote_refused, "its copy in the scratch folder cannot be read: " +
                                          std::generic_category().message(got < 0 ? errno : EIO));
  }
  return static_cast<std::size_t>(got);
}

Error refusal(long status, std::string_view code) {
  const char* meaning = status == 401 || status == 403   ? "access is denied"
                        : status == 404 || status == 410 ? "it is not there"
                                                         : "the request was refused";
  return fail(errc::remote_refused,
              fmt::format("{}; the server answered {}{}{}", meaning, status, code.empty() ? "" : " ", code))
      .value();
}

Error about_input(Error cause, const std::filesystem::path& address) {
  return about(std::move(cause), errc::input_unreadable,
               fmt::format("cannot read '{}'", pipeline::shown(address)), "/input");
}

Error about_output(Error cause, const pipeline::ObjectName& name) {
  return about(std::move(cause), errc::output_unwritable, fmt::format("cannot write '{}'", name.address()),
               pipeline::output_field("path"));
}

}  // namespace tidepool::remote
