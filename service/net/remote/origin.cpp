#include "service/net/remote/origin.h"

#include <fmt/format.h>

namespace tidepool::remote {
namespace {

constexpr int most_redirects = 10;

bool is_redirect(const Reply& reply) {
  return reply.status >= 301 && reply.status <= 308 && !reply.location.empty();
}

bool is_answer(const Reply& reply) { return reply.succeeded() || reply.status == 416; }

Error not_found(Error refused) {
  refused.code = errc::input_not_found.code;
  return refused;
}

Result<Reply> judged_as_web(Reply reply) {
  if (is_answer(reply)) {
    return reply;
  }
  const Error error = refusal(reply.status);
  return fail(reply.status == 404 || reply.status == 410 ? not_found(error) : error);
}

Result<Reply> judged_as_s3(Reply reply) {
  if (is_answer(reply)) {
    return reply;
  }
  const Error error = s3_refusal(reply);
  return fail(reply.status == 404 && !error_code(reply).empty() ? not_found(error) : error);
}

class WebOrigin final : public Origin {
 public:
  WebOrigin(Url url, Gate gate) : first_(std::move(url)), gate_(std::move(gate)) {}

  Result<Reply> get(Client& client, const std::string& range, Sink& sink,
                    const std::stop_token& stop) override {
    const auto ask = [&](const Url& url) {
      const bool same_origin = url.is_secure() == first_.is_secure() && url.receiver() == first_.receiver();
      return client.send(url,
                         {.headers = {"Range: " + range, "Accept-Encoding: identity"},
                          .login = same_origin ? first_.login() : std::nullopt,
                          .sink = &sink},
                         stop);
    };
    if (last_) {
      Result<Reply> reply = ask(*last_);
      if (reply && reply->succeeded()) {
        return reply;
      }
      // Where a redirect led may have been signed for a short time, or be one server of many.
      last_.reset();
      if (!reply) {
        return reply;
      }
    }
    std::optional<Url> next;
    for (int hops = 0; hops <= most_redirects; ++hops) {
      Result<Reply> reply = ask(next ? *next : first_);
      if (!reply || !is_redirect(*reply)) {
        last_ = reply ? std::move(next) : std::nullopt;
        return std::move(reply).and_then(judged_as_web);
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
    Result<Url> to = gate_.web_input(location);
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
  Gate gate_;
  /// Where the redirects ended.
  std::optional<Url> last_;
};

class ObjectOrigin final : public Origin {
 public:
  ObjectOrigin(ObjectName name, S3 s3) : name_(std::move(name)), s3_(std::move(s3)) {}

  Result<Reply> get(Client& client, const std::string& range, Sink& sink,
                    const std::stop_token& stop) override {
    return s3_.send(client, {.name = name_, .headers = {{"range", range}}, .request = {.sink = &sink}}, stop)
        .and_then(judged_as_s3);
  }

 private:
  ObjectName name_;
  S3 s3_;
};

}  // namespace

std::unique_ptr<Origin> web_origin(Url url, Gate gate) {
  return std::make_unique<WebOrigin>(std::move(url), std::move(gate));
}

std::unique_ptr<Origin> object_origin(ObjectName name, S3 s3) {
  return std::make_unique<ObjectOrigin>(std::move(name), std::move(s3));
}

}  // namespace tidepool::remote
