#include "service/net/webhooks/caller.h"

#include <fmt/format.h>

namespace tidepool::webhooks {
namespace {

/// The status alone decides, because the rest of the reply is cut off on purpose.
Result<> outcome_of(const net::TransferReply& reply) {
  if (reply.status < 200) {
    return fail(errc::webhook_not_taken,
                reply.code == CURLE_OK ? "the reply had no status" : net::cause_of(reply.code));
  }
  if (reply.succeeded()) {
    return {};
  }
  return fail(reply.status == 410 ? errc::webhook_gone : errc::webhook_not_taken,
              fmt::format("the receiver answered {}{}", reply.status,
                          reply.status < 400 ? "; redirects are not followed" : ""));
}

net::TransferRequest request_for(Caller::Post post) {
  post.headers.emplace_back("Content-Type: application/json");
  return {.method = "POST",
          .headers = std::move(post.headers),
          .body = net::RequestBody::of(std::move(post.body)),
          .body_limit = {},
          .timeout = post.timeout,
          .keeps_connection = false};
}

}  // namespace

Caller::OpenCall::OpenCall(net::TransferLoop& loop, Post post)
    : url(std::move(post.url)), transfer(loop, url, request_for(std::move(post))) {}

Result<std::unique_ptr<Caller>> Caller::create() {
  return net::TransferLoop::create().map(
      [](net::TransferLoop loop) { return std::unique_ptr<Caller>{new Caller{std::move(loop)}}; });
}

Result<> Caller::begin(const std::string& name, const Post& post) {
  net::Transfer& transfer = calls_.try_emplace(name, loop_, post).first->second.transfer;
  if (!transfer.has_ended()) {
    return {};
  }
  Result<> refused = transfer.take_result().and_then(outcome_of);
  calls_.erase(name);
  return refused;
}

std::vector<Caller::Ended> Caller::advance(std::chrono::milliseconds wait) {
  const Result<> advanced = loop_.advance(wait);
  std::vector<Ended> ended;
  for (auto& [name, call] : calls_) {
    if (call.transfer.has_ended() || !advanced) {
      ended.push_back(
          {name, call.transfer.has_ended() ? call.transfer.take_result().and_then(outcome_of) : advanced});
    }
  }
  for (const Ended& call : ended) {
    calls_.erase(call.name);
  }
  return ended;
}

}  // namespace tidepool::webhooks
