#include "service/net/remote/s3_session.h"

#include <algorithm>
#include <future>
#include <mutex>

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t connections = 4;
/// A run waits this long after a cancel, and so does the process that clears up after it.
constexpr auto hurried_timeout = 700ms;

}  // namespace

void S3Session::hurry() {
  hurried_ = true;
  client_.hurry(hurried_timeout);
}

Result<Reply> S3Session::ask_on(Client& client, const S3::Call& call, Expected expected,
                                const std::stop_token& stop) {
  return client.persist(stop,
                        [&](const std::stop_token& halt) { return send(client, call, expected, halt); });
}

Result<Reply> S3Session::send(Client& client, const S3::Call& call, Expected expected,
                              const std::stop_token& stop) {
  if (given_up_) {
    return fail(errc::remote_unavailable, "the server was given up");
  }
  Result<Reply> reply = s3_.send(client, call, stop);
  if (hurried_ && !reply) {
    given_up_ = true;
  }
  if (reply && !reply->succeeded() && std::ranges::count(expected, reply->status) == 0) {
    return fail(s3_refusal(*reply));
  }
  return reply;
}

Result<> S3Session::in_parallel(std::size_t count, const Step& step, const std::stop_token& stop) {
  std::stop_source halt;
  const std::stop_callback pass_on{stop, [&] { halt.request_stop(); }};
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  Result<> outcome;
  const auto work = [&](Client& client) {
    for (std::size_t index = next++; index < count; index = next++) {
      if (Result<> done = step(client, index, halt.get_token()); !done) {
        const std::scoped_lock lock{mutex};
        outcome = outcome ? std::move(done) : outcome;
        halt.request_stop();
        return;
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(count, connections)) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, [&] {
      Client own{client_.options()};
      work(own);
    }));
  }
  work(client_);
  std::ranges::for_each(helpers, &std::future<void>::get);
  return outcome;
}

Result<> S3Session::put(Client& client, const ObjectName& name, const Content& content,
                        const std::stop_token& stop) {
  const S3::Call call{.name = name,
                      .headers = {{"content-type", content_type_of(name.key)}},
                      .request = {.method = "PUT", .body = &content}};
  return ask_on(client, call, {}, stop).map(ignore);
}

}  // namespace tidepool::remote
