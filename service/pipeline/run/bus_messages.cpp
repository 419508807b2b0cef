#include "service/pipeline/run/bus_messages.h"

#include <fmt/format.h>

#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/libav.h"
#include "gst-plugin/support/messages.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/graph/graph.h"

namespace tidepool::pipeline {
namespace {

GstElement* source_of(GstMessage* message) {
  return GST_IS_ELEMENT(GST_MESSAGE_SRC(message)) ? GST_ELEMENT(GST_MESSAGE_SRC(message)) : nullptr;
}

}  // namespace

Error interpret_error(GstMessage* message) {
  if (auto own = gst::parse_report(message)) {
    // An element gives only the name of a setting, so make that a JSON pointer into the job.
    if (!own->field.empty() && !own->field.starts_with('/')) {
      own->field = video_field(own->field);
    }
    // A job has one code for the failure of any element.
    if (own->is(errc::codec_failed)) {
      own->code = errc::transcode_failed.code;
    }
    return std::move(*own);
  }
  GError* raw = nullptr;
  gst_message_parse_error(message, &raw, nullptr);
  const auto cause = gst::adopt(raw);
  GstElement* source = source_of(message);
  const std::string text = fmt::format("{}: {}", source == nullptr ? "GStreamer" : gst::factory_of(source),
                                       describe_message(message));
  const bool about_data = cause->domain == GST_STREAM_ERROR && cause->code != GST_STREAM_ERROR_FAILED;
  if (about_data && source != nullptr &&
      (gst::is_classed(source, "Parser") || gst::is_classed(source, "Decoder"))) {
    return fail(errc::input_corrupt, "the input is damaged. " + text, "/input").value();
  }
  return fail(errc::transcode_failed, text).value();
}

std::optional<Warning> interpret_warning(GstMessage* message) {
  if (auto own = gst::parse_report(message)) {
    return Warning{std::move(own->code), std::move(own->message)};
  }
  GstElement* source = source_of(message);
  if (source != nullptr && gst::is_classed(source, "Decoder")) {
    return Warning{warning::decode_errors, fmt::format("parts of the input are damaged. {}: {}",
                                                       gst::factory_of(source), describe_message(message))};
  }
  return std::nullopt;
}

}  // namespace tidepool::pipeline
