#include "service/net/remote/s3_session.h"

#include <algorithm>
#include <future>
#include <mutex>

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t connections = 4;
/// After a cancel, a run and the process that recovers after it each wait this long for a silent server.
constexpr auto fail_fast_timeout = 700ms;

}  // namespace

void S3Session::fail_fast() {
  fails_fast_ = true;
  client_.fail_fast(fail_fast_timeout);
}

Result<TransferReply> S3Session::send_on(RetryingClient& client, const S3Request& call, Expected expected,
                                         const std::stop_token& stop) {
  return client.with_retries(
      stop, [&](const std::stop_token& cancel) { return try_once(client, call, expected, cancel); });
}

Result<TransferReply> S3Session::try_once(RetryingClient& client, const S3Request& call, Expected expected,
                                          const std::stop_token& stop) {
  if (given_up_) {
    return fail(errc::remote_unavailable, "the server was given up");
  }
  Result<TransferReply> reply = s3_.send(client, call, stop);
  if (fails_fast_ && !reply) {
    given_up_ = true;
  }
  if (reply && !reply->succeeded() && std::ranges::count(expected, reply->status) == 0) {
    return fail(s3_refusal(*reply));
  }
  return reply;
}

Result<> S3Session::in_parallel(std::size_t count, const Step& step, const std::stop_token& stop) {
  std::stop_source cancel;
  const std::stop_callback pass_on{stop, [&] { cancel.request_stop(); }};
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  Result<> outcome;
  const auto work = [&](RetryingClient& client) {
    for (std::size_t index = next++; index < count; index = next++) {
      if (Result<> done = step(client, index, cancel.get_token()); !done) {
        const std::scoped_lock lock{mutex};
        outcome = outcome ? std::move(done) : outcome;
        cancel.request_stop();
        return;
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(count, connections)) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, [&] {
      RetryingClient own{client_.options()};
      work(own);
    }));
  }
  work(client_);
  std::ranges::for_each(helpers, &std::future<void>::get);
  return outcome;
}

Result<> S3Session::put(RetryingClient& client, const ObjectName& name, const Content& content,
                        const char* content_type, const std::stop_token& stop) {
  const S3Request call{
      .name = name, .headers = {{"content-type", content_type}}, .method = "PUT", .body = &content};
  return send_on(client, call, {}, stop).map(ignore);
}

}  // namespace tidepool::remote
