#include "service/net/remote/web_storage.h"

#include <fmt/format.h>

#include "service/net/remote/remote_source.h"

namespace tidepool::remote {
namespace {

constexpr int most_redirects = 10;

bool is_redirect(const TransferReply& reply) {
  return reply.status >= 301 && reply.status <= 308 && !reply.location.empty();
}

Result<TransferReply> checked_as_web(TransferReply reply) {
  if (reply.succeeded() || reply.status == 416) {
    return reply;
  }
  const Error error = refusal(reply.status);
  return reply.status == 404 || reply.status == 410 ? fail(errc::input_not_found, error.message)
                                                    : fail(error);
}

class WebRangeReader {
 public:
  WebRangeReader(Url url, AllowList allowed) : first_(std::move(url)), allowed_(std::move(allowed)) {}

  Result<TransferReply> operator()(RetryingClient& client, const std::string& range, BodySink& sink,
                                   const std::stop_token& stop) {
    const auto send = [&](const Url& url) {
      const bool same_origin =
          url.is_secure() == first_.is_secure() && url.host_and_port() == first_.host_and_port();
      return client.send(url,
                         {.headers = {"Range: " + range, "Accept-Encoding: identity"},
                          .login = same_origin ? first_.login() : std::nullopt,
                          .sink = &sink},
                         stop);
    };
    if (last_) {
      Result<TransferReply> reply = send(*last_);
      if (reply && reply->succeeded()) {
        return reply;
      }
      // A redirect's target may be signed for a short time, or be one server of many, so the first URL is
      // asked again.
      last_.reset();
      if (!reply) {
        return reply;
      }
    }
    std::optional<Url> next;
    for (int hops = 0; hops <= most_redirects; ++hops) {
      Result<TransferReply> reply = send(next ? *next : first_);
      if (!reply || !is_redirect(*reply)) {
        last_ = reply ? std::move(next) : std::nullopt;
        return std::move(reply).and_then(checked_as_web);
      }
      Result<Url> target = follow(next ? *next : first_, reply->location);
      if (!target) {
        return fail(target.error());
      }
      next = std::move(*target);
    }
    return fail(errc::remote_refused, fmt::format("it redirects more than {} times", most_redirects));
  }

 private:
  [[nodiscard]] Result<Url> follow(const Url& from, const std::string& location) const {
    Result<Url> to = allowed_.web_input(location);
    if (!to) {
      return fail(errc::remote_not_allowed,
                  to.error().is(errc::remote_not_allowed)
                      ? "it redirects, and " + to.error().message
                      : "it redirects to what is not a valid https:// or http:// URL");
    }
    if (from.is_secure() && !to->is_secure()) {
      return fail(errc::remote_not_allowed, "it redirects from https to http");
    }
    return to;
  }

  Url first_;
  AllowList allowed_;
  /// Where the redirects ended.
  std::optional<Url> last_;
};

class WebStorage final : public pipeline::Storage {
 public:
  WebStorage(AllowList allowed, const AccessSettings& access, const ClientOptions& options)
      : allowed_(std::move(allowed)), inputs_(options, access.scratch_dir) {}

  Result<std::shared_ptr<pipeline::Source>> open(const Location& input,
                                                 const std::stop_token& stop) override {
    return allowed_.web_input(input.text()).and_then([&](Url url) {
      return inputs_.open(input, WebRangeReader{std::move(url), allowed_}, stop);
    });
  }

  void wait_out_outages(const std::stop_token& stop) override { inputs_.wait_out_outages(stop); }

 private:
  AllowList allowed_;
  RemoteInputs inputs_;
};

}  // namespace

std::shared_ptr<pipeline::Storage> web_storage(AllowList allowed, const AccessSettings& access,
                                               const ClientOptions& options) {
  return std::make_shared<WebStorage>(std::move(allowed), access, options);
}

}  // namespace tidepool::remote
