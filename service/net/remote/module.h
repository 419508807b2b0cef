#pragma once

#include "service/net/remote/access.h"
#include "service/pipeline/storage/root.h"

// The remote stores are a module that is loaded only for a job that has a URL, so that other jobs do not pay
// for libcurl's memory.
namespace tidepool::remote {

struct ModuleCall {
  AccessSettings access;
  /// Called on any thread, several times a second, while a request lasts or waits to be tried again.
  std::function<void()> on_activity;
  /// The result. It fails as `AllowList::open` does.
  Result<pipeline::RemoteStores> stores;
};

inline constexpr const char* module_file = "libtidepool-remote.so";
/// Rename it whenever `ModuleCall` or the storage interface changes. A running service keeps its old program
/// across an upgrade, and must not call a module that does not match.
inline constexpr const char* module_entry = "tidepool_open_remote_4";

}  // namespace tidepool::remote

extern "C" [[gnu::visibility("default")]] void tidepool_open_remote_4(tidepool::remote::ModuleCall& call);
