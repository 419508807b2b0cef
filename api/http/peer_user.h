#pragma once

#include <optional>

#include <sys/types.h>

namespace tidepool::http {

/// The user who owns the other end of a connected TCP socket. Empty if the kernel cannot tell: the peer is on
/// another machine or in another network namespace, has closed its socket, or has no id in this process's
/// user namespace. It does not block.
[[nodiscard]] std::optional<uid_t> peer_user(int socket);

}  // namespace tidepool::http
