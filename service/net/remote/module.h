#pragma once

#include "service/net/remote/access.h"
#include "service/pipeline/storage/remote.h"

// The clients are a module that is loaded only for a job that has an address, so that no other pays for
// libcurl.
namespace tidepool::remote {

struct Opening {
  Access access;
  /// Called on any thread, several times a second, while a request lasts or waits to be tried again.
  std::function<void()> on_activity;
  /// What comes of it. It fails as `Gate::open` does.
  Result<std::shared_ptr<pipeline::Remote>> remote;
};

inline constexpr const char* module_file = "libtidepool-remote.so";
/// Rename it whenever `Opening` or `Remote` changes: a running service keeps its program across an upgrade.
inline constexpr const char* module_entry = "tidepool_open_remote_2";

}  // namespace tidepool::remote

extern "C" [[gnu::visibility("default")]] void tidepool_open_remote_2(tidepool::remote::Opening& opening);
