#pragma once

#include <optional>
#include <string>

#include <gst/gst.h>
#include <tidepool/pool/error.h>

namespace tidepool::gst {

/// Posts an error on the bus. Its details, a structure named `tidepool`, carry `code`, `retryable` and
/// `field`, and for a shortfall `domain`, `needed-bytes` and `available-bytes`.
void post_error(GstElement* element, const Error& error);

/// Posts a warning whose details carry `code`.
void post_warning(GstElement* element, const std::string& code, const std::string& text);

/// With all the details that an error has.
void post_warning(GstElement* element, const Error& warning);

/// The code of the warning that a pool has begun to wait for its floor.
inline constexpr const char* waiting_for_memory = "waiting_for_memory";

/// Reads back what the functions above posted. Empty for any other message.
[[nodiscard]] std::optional<Error> parse_report(GstMessage* message);

}  // namespace tidepool::gst
