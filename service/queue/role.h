#pragma once

#include <array>
#include <span>
#include <string_view>

namespace tidepool::cluster {

/// An `api` node runs no jobs, and a `worker` node serves no requests about jobs.
enum class NodeRole { all, api, worker };

[[nodiscard]] inline std::span<const std::string_view> names_of(NodeRole /*unused*/) {
  static constexpr std::array<std::string_view, 3> names{"all", "api", "worker"};
  return names;
}

}  // namespace tidepool::cluster
