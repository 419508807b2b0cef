#include "api/http/peer_user.h"

#include <cstdint>
#include <cstring>
#include <fstream>
#include <limits>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "pool/unique_fd.h"

namespace tidepool::http {
namespace {

/// The index of `lo` in every network namespace. Giving it lets a lookup also find a socket that is bound to
/// `lo`.
constexpr std::uint32_t loopback_interface = 1;

void copy_endpoint(const sockaddr_storage& from, __be32* address, __be16& port) {
  if (from.ss_family == AF_INET) {
    const auto& endpoint = reinterpret_cast<const sockaddr_in&>(from);
    std::memcpy(address, &endpoint.sin_addr, sizeof endpoint.sin_addr);
    port = endpoint.sin_port;
  } else {
    const auto& endpoint = reinterpret_cast<const sockaddr_in6&>(from);
    std::memcpy(address, &endpoint.sin6_addr, sizeof endpoint.sin6_addr);
    port = endpoint.sin6_port;
  }
}

/// Builds a query for the other end of a connection, which has this socket's two addresses swapped. The
/// kernel finds it whether each end is an IPv4 socket or an IPv6 socket with mapped addresses.
std::optional<inet_diag_req_v2> query_for_peer(int socket) {
  sockaddr_storage own{};
  sockaddr_storage peer{};
  socklen_t own_size = sizeof own;
  socklen_t peer_size = sizeof peer;
  if (::getsockname(socket, reinterpret_cast<sockaddr*>(&own), &own_size) != 0 ||
      ::getpeername(socket, reinterpret_cast<sockaddr*>(&peer), &peer_size) != 0) {
    return std::nullopt;
  }
  inet_diag_req_v2 query{
      .sdiag_family = static_cast<std::uint8_t>(own.ss_family),
      .sdiag_protocol = IPPROTO_TCP,
      .id = {.idiag_if = loopback_interface, .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}};
  copy_endpoint(peer, query.id.idiag_src, query.id.idiag_sport);
  copy_endpoint(own, query.id.idiag_dst, query.id.idiag_dport);
  return query;
}

/// See sock_diag(7). The kernel has queued its reply by the time that `send` returns.
std::optional<inet_diag_msg> look_up(const inet_diag_req_v2& query) {
  const struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST}, query};
  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const UniqueFd kernel{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG)};
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) < 0 ||
      ::recv(kernel.get(), &reply, sizeof reply, 0) != sizeof reply ||
      reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  return reply.body;
}

/// The overflow id, which the kernel reports for any user who is not mapped into this user namespace. Empty
/// if all users are mapped, because that id, usually `nobody`'s, then belongs to a real user.
std::optional<uid_t> id_of_unmapped_users() {
  std::uint64_t mapped = 0;
  std::ifstream ranges{"/proc/self/uid_map"};
  for (std::uint64_t inside = 0, outside = 0, count = 0; ranges >> inside >> outside >> count;) {
    mapped += count;
  }
  if (mapped == std::numeric_limits<uid_t>::max()) {
    return std::nullopt;
  }
  constexpr uid_t usual = 65534;
  uid_t overflow = 0;
  return std::ifstream{"/proc/sys/kernel/overflowuid"} >> overflow ? overflow : usual;
}

}  // namespace

std::optional<uid_t> peer_user(int socket) {
  const std::optional<inet_diag_req_v2> query = query_for_peer(socket);
  const std::optional<inet_diag_msg> peer = query ? look_up(*query) : std::nullopt;
  // A closed socket has no inode, and in TIME_WAIT it is reported as root's. If the socket is gone
  // altogether, the kernel reports whichever socket listens on its port.
  if (!peer || peer->idiag_inode == 0 || peer->idiag_state == TCP_LISTEN) {
    return std::nullopt;
  }
  // A namespace's user map can be written only once, so the result can be cached.
  static const std::optional<uid_t> unmapped = id_of_unmapped_users();
  return peer->idiag_uid == unmapped ? std::nullopt : std::optional{peer->idiag_uid};
}

}  // namespace tidepool::http
