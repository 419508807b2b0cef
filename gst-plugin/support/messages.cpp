#include "gst-plugin/support/messages.h"

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {
namespace {

constexpr const char* details_name = "tidepool";

Owned<GstStructure> details_of(const Error& error) {
  auto details = adopt(gst_structure_new(details_name, "code", G_TYPE_STRING, error.code.c_str(), "retryable",
                                         G_TYPE_BOOLEAN, error.retryable ? TRUE : FALSE, nullptr));
  gst_structure_set(details.get(), "field", G_TYPE_STRING, error.field.c_str(), nullptr);
  if (const auto& shortfall = error.shortfall) {
    gst_structure_set(details.get(), "domain", G_TYPE_STRING, shortfall->domain.c_str(), "needed-bytes",
                      G_TYPE_UINT64, shortfall->needed.count(), "available-bytes", G_TYPE_UINT64,
                      shortfall->available.count(), nullptr);
  }
  return details;
}

void post(GstElement* element, GstMessageType type, GstResourceError kind, const Error& error) {
  const auto reason = adopt(g_error_new_literal(GST_RESOURCE_ERROR, kind, error.message.c_str()));
  const auto make =
      type == GST_MESSAGE_ERROR ? gst_message_new_error_with_details : gst_message_new_warning_with_details;
  gst_element_post_message(
      element, make(GST_OBJECT(element), reason.get(), error.code.c_str(), details_of(error).release()));
}

}  // namespace

void post_error(GstElement* element, const Error& error) {
  const GstResourceError kind = error.retryable ? GST_RESOURCE_ERROR_BUSY : GST_RESOURCE_ERROR_NO_SPACE_LEFT;
  post(element, GST_MESSAGE_ERROR, error.shortfall ? kind : GST_RESOURCE_ERROR_FAILED, error);
}

void post_warning(GstElement* element, const std::string& code, const std::string& text) {
  post_warning(element, Error{code, text});
}

void post_warning(GstElement* element, const Error& warning) {
  post(element, GST_MESSAGE_WARNING, GST_RESOURCE_ERROR_FAILED, warning);
}

std::optional<Error> parse_report(GstMessage* message) {
  const GstStructure* details = nullptr;
  GError* raw_reason = nullptr;
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR) {
    gst_message_parse_error_details(message, &details);
    gst_message_parse_error(message, &raw_reason, nullptr);
  } else if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING) {
    gst_message_parse_warning_details(message, &details);
    gst_message_parse_warning(message, &raw_reason, nullptr);
  }
  const auto reason = adopt(raw_reason);
  if (details == nullptr || gst_structure_has_name(details, details_name) == FALSE) {
    return std::nullopt;
  }
  gboolean retryable = FALSE;
  gst_structure_get_boolean(details, "retryable", &retryable);
  Error error{gst_structure_get_string(details, "code"), reason->message, retryable != FALSE,
              gst_structure_get_string(details, "field")};
  if (const char* domain = gst_structure_get_string(details, "domain")) {
    guint64 needed = 0;
    guint64 available = 0;
    gst_structure_get_uint64(details, "needed-bytes", &needed);
    gst_structure_get_uint64(details, "available-bytes", &available);
    error.shortfall = Shortfall{domain, Bytes{needed}, Bytes{available}};
  }
  return error;
}

}  // namespace tidepool::gst
