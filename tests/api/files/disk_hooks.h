#pragma once

#include <functional>

namespace tidepool::test {

/// The system calls of an upload that a test can delay or fail.
enum class DiskCall { create_unnamed, flush, link, rename_without_replacing };

/// It runs before the call, on the caller's thread, and returns an error number to fail the call with, or 0.
using DiskHook = std::function<int(DiskCall)>;

void set_disk_hook(DiskHook hook);

}  // namespace tidepool::test
