#pragma once

#include <array>
#include <span>
#include <string_view>

namespace tidepool::cluster {

/// An `api` node runs no jobs, and a `worker` answers for none.
enum class Role { all, api, worker };

[[nodiscard]] inline std::span<const std::string_view> names_of(Role /*unused*/) {
  static constexpr std::array<std::string_view, 3> names{"all", "api", "worker"};
  return names;
}

}  // namespace tidepool::cluster
