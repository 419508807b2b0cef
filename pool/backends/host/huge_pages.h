#pragma once

#include <functional>

namespace tidepool::host {

/// Calls `allocate`, and withdraws the requests for transparent huge pages that were made meanwhile. It is
/// for a library that asks for them in buffers of which it uses only the start, where one byte makes 2 MiB
/// resident. Memory that other threads map during the call may lose its huge pages too, which is harmless.
void without_huge_pages(const std::function<void()>& allocate);

}  // namespace tidepool::host
