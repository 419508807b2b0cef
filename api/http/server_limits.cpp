#include "api/http/server_limits.h"

#include <algorithm>
#include <limits>

#include <sys/resource.h>

namespace tidepool::http {
namespace {

/// File descriptors set aside for the store, the workers' channels, the budget and webhook calls.
constexpr std::size_t other_files = 256;

}  // namespace

ServerLimits within_open_files(ServerLimits limits, std::size_t open_files) {
  const std::size_t kept = std::min(other_files, open_files / 2) + refused_connections;
  limits.connections = std::min(limits.connections, open_files > kept ? open_files - kept : 1);
  limits.streams = std::min(limits.streams, limits.connections / 2);
  return limits;
}

std::size_t raise_open_file_limit(const ServerLimits& limits) {
  rlimit now{};
  if (::getrlimit(RLIMIT_NOFILE, &now) != 0) {
    return std::numeric_limits<std::size_t>::max();
  }
  const rlim_t needed = std::min(limits.connections, now.rlim_max) + refused_connections + other_files;
  const rlimit raised{std::min(needed, now.rlim_max), now.rlim_max};
  return raised.rlim_cur > now.rlim_cur && ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur
                                                                                    : now.rlim_cur;
}

}  // namespace tidepool::http
