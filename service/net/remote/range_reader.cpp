#include "service/net/remote/range_reader.h"

#include <fmt/format.h>

namespace tidepool::remote {
namespace {

constexpr int most_redirects = 10;

bool is_redirect(const TransferReply& reply) {
  return reply.status >= 301 && reply.status <= 308 && !reply.location.empty();
}

bool is_answer(const TransferReply& reply) { return reply.succeeded() || reply.status == 416; }

Error not_found(Error refused) {
  refused.code = errc::input_not_found.code;
  return refused;
}

Result<TransferReply> checked_as_web(TransferReply reply) {
  if (is_answer(reply)) {
    return reply;
  }
  const Error error = refusal(reply.status);
  return fail(reply.status == 404 || reply.status == 410 ? not_found(error) : error);
}

Result<TransferReply> checked_as_s3(TransferReply reply) {
  if (is_answer(reply)) {
    return reply;
  }
  const Error error = s3_refusal(reply);
  return fail(reply.status == 404 && !error_code(reply).empty() ? not_found(error) : error);
}

class WebRangeReader final : public RangeReader {
 public:
  WebRangeReader(Url url, AllowList allowed) : first_(std::move(url)), allowed_(std::move(allowed)) {}

  Result<TransferReply> get(RetryingClient& client, const std::string& range, BodySink& sink,
                            const std::stop_token& stop) override {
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

class ObjectRangeReader final : public RangeReader {
 public:
  ObjectRangeReader(ObjectName name, S3 s3) : name_(std::move(name)), s3_(std::move(s3)) {}

  Result<TransferReply> get(RetryingClient& client, const std::string& range, BodySink& sink,
                            const std::stop_token& stop) override {
    return s3_.send(client, {.name = name_, .headers = {{"range", range}}, .sink = &sink}, stop)
        .and_then(checked_as_s3);
  }

 private:
  ObjectName name_;
  S3 s3_;
};

}  // namespace

std::unique_ptr<RangeReader> web_range_reader(Url url, AllowList allowed) {
  return std::make_unique<WebRangeReader>(std::move(url), std::move(allowed));
}

std::unique_ptr<RangeReader> object_range_reader(ObjectName name, S3 s3) {
  return std::make_unique<ObjectRangeReader>(std::move(name), std::move(s3));
}

}  // namespace tidepool::remote
