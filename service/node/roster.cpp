#include "service/node/roster.h"

#include <algorithm>

#include "service/queue/errors.h"

namespace tidepool::cluster {

Result<Peers> Roster::read() {
  return queue_.members().map([&](const std::vector<jobs::ClusterMember>& members) {
    Peers peers;
    std::ranges::transform(members, std::back_inserter(peers), Peer::of);
    const std::scoped_lock lock{mutex_};
    read_at_ = clock_.now();
    return peers_ = std::move(peers);
  });
}

Peers Roster::recent(std::chrono::milliseconds age) {
  {
    const std::scoped_lock lock{mutex_};
    if (read_at_ && clock_.now() - *read_at_ < age) {
      return peers_;
    }
  }
  Result<Peers> peers = read();
  return peers ? std::move(*peers) : last();
}

Peers Roster::last() const {
  const std::scoped_lock lock{mutex_};
  return peers_;
}

Result<Peer> Roster::set_drained(const std::string& name, bool drained) {
  return queue_.set_drained(name, drained)
      .and_then([&] { return read(); })
      .and_then([&](Peers peers) -> Result<Peer> {
        const auto found = std::ranges::find(peers, name, &Peer::name);
        if (found == peers.end()) {
          return fail(errc::node_not_found, "node " + name + " has just left");
        }
        return std::move(*found);
      });
}

}  // namespace tidepool::cluster
