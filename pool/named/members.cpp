#include "pool/named/members.h"

#include <algorithm>
#include <utility>

namespace tidepool::detail {
namespace {

void lower(std::optional<Bytes>& limit, int& from, std::optional<Bytes> stated, int process) {
  if (stated && (!limit || *stated < *limit)) {
    limit = stated;
    from = process;
  }
}

}  // namespace

Result<Members> Members::join(const std::string& name) {
  return Board::join(name).and_then([](std::unique_ptr<Board> board) {
    Members members;
    members.board_ = std::move(board);
    return members.refresh().map([&] { return std::move(members); });
  });
}

Result<> Members::post(const Statement& statement) { return board_->post(encode(statement)); }

Result<> Members::refresh() {
  auto posts = board_ ? board_->read_others() : std::vector<std::string>{};
  if (!posts) {
    return fail(posts.error());
  }
  if (*posts != posts_) {
    std::vector<Statement> statements;
    for (const std::string& post : *posts) {
      auto statement = decode(post);
      if (!statement) {
        return unusable(board_->path(), "it is damaged");
      }
      statements.push_back(std::move(*statement));
    }
    posts_ = std::move(*posts);
    others_ = std::move(statements);
  }
  return {};
}

std::optional<Limits> Members::automatic() const {
  return others_.empty() ? std::nullopt : std::optional{others_.front().automatic};
}

LimitsInForce Members::limits(StatedLimits own, Limits own_automatic) const {
  StatedLimits smallest = own;
  Limits automatic = own_automatic;
  LimitsInForce in_force;
  for (const Statement& other : others_) {
    lower(smallest.host, in_force.host_from, other.stated.host, other.process);
    lower(smallest.device, in_force.device_from, other.stated.device, other.process);
    automatic = {std::min(automatic.host, other.automatic.host),
                 std::min(automatic.device, other.automatic.device)};
  }
  in_force.limits = {smallest.host.value_or(automatic.host), smallest.device.value_or(automatic.device)};
  return in_force;
}

std::vector<Holding> Members::holdings(Holding::Time now) const {
  std::vector<Holding> all;
  for (const Statement& other : others_) {
    all.insert(all.end(), other.holdings.begin(), other.holdings.end());
  }
  for (Holding& holding : all) {
    if (holding.waits_for && now - holding.waits_for->renewed > Holding::Request::lapses) {
      holding.waits_for.reset();
    }
  }
  return all;
}

}  // namespace tidepool::detail
