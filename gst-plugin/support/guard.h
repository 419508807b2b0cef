#pragma once

#include <exception>
#include <type_traits>
#include <utility>

#include <glib.h>

namespace tidepool::gst {

/// Runs the body of a C callback, and logs any exception instead of letting it unwind into C.
template <class Body>
void guarded(Body&& body) noexcept {
  try {
    std::forward<Body>(body)();
  } catch (const std::exception& error) {
    g_critical("tidepool: %s", error.what());
  } catch (...) {
    g_critical("tidepool: unknown exception");
  }
}

/// The same for a callback with a result. Returns `on_failure` if the body throws.
template <class Body>
std::invoke_result_t<Body> guarded(std::invoke_result_t<Body> on_failure, Body&& body) noexcept {
  guarded([&] { on_failure = std::forward<Body>(body)(); });
  return on_failure;
}

}  // namespace tidepool::gst
