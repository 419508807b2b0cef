#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tidepool::cluster {

/// Something that has happened to a node, for its log.
struct Notice {
  std::string_view event;
  std::string message;
  /// Empty if it concerns no job.
  std::string job_id;
};

using OnNotice = std::function<void(const Notice&)>;

}  // namespace tidepool::cluster
