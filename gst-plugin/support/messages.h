#pragma once

#include <optional>
#include <string>

#include <gst/gst.h>
#include <tidepool/pool/error.h>

namespace tidepool::gst {

/// Posts an error on the bus. Its details, a structure named `tidepool`, carry `code`, `retryable` and
/// `field`, and for a shortfall `domain`, `needed-bytes` and `available-bytes`.
void post_error(GstElement* element, const Error& error);

/// Posts the error and returns `GST_FLOW_ERROR`. `element` is a GstElement or one of its subclasses.
inline GstFlowReturn post_flow_error(gpointer element, const Error& error) {
  post_error(GST_ELEMENT_CAST(element), error);
  return GST_FLOW_ERROR;
}

/// Posts a warning whose details carry `code`.
void post_warning(GstElement* element, const std::string& code, const std::string& text);

/// Posts a warning with the same details as `post_error`.
void post_warning(GstElement* element, const Error& warning);

/// The code of the warning that a pool posts when it starts to wait for its floor.
inline constexpr const char* waiting_for_memory = "waiting_for_memory";

/// Parses a message that the functions above posted. Empty for any other message.
[[nodiscard]] std::optional<Error> parse_report(GstMessage* message);

}  // namespace tidepool::gst
