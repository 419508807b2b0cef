#include "service/pipeline/graph/graph.h"

#include <fmt/format.h>

#include "gst-plugin/support/guard.h"
#include "gst-plugin/support/introspect.h"
#include "gst-plugin/support/libav.h"
#include "gst-plugin/support/messages.h"
#include "service/pipeline/fields.h"

namespace tidepool::pipeline {
namespace {

GstElement* source_of(GstMessage* message) {
  return GST_IS_ELEMENT(GST_MESSAGE_SRC(message)) ? GST_ELEMENT(GST_MESSAGE_SRC(message)) : nullptr;
}

}  // namespace

Graph::Graph()
    : pipeline_(gst::sink(gst_pipeline_new(nullptr))),
      bus_(gst::adopt(gst_element_get_bus(pipeline_.get()))) {}

Graph::~Graph() { stop(); }

Result<std::vector<GstElement*>> Graph::add(std::span<const ElementSpec> chain) const {
  return add_chain(get(), chain);
}

Result<std::vector<GstElement*>> add_chain(GstElement* bin, std::span<const ElementSpec> chain) {
  std::vector<GstElement*> elements;
  for (const ElementSpec& spec : chain) {
    const auto element = make_element(spec);
    if (!element) {
      return fail(element.error());
    }
    gst_bin_add(GST_BIN(bin), element->get());
    if (spec.prepare) {
      spec.prepare(element->get());
    }
    if (auto linked = elements.empty() ? Result<>{} : link(elements.back(), element->get()); !linked) {
      return fail(std::move(linked.error()));
    }
    elements.push_back(element->get());
  }
  return elements;
}

void Graph::play() const {
  if (gst_element_set_state(get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    // The element at fault has usually posted a better message, which is then read first.
    abort(fail(errc::transcode_failed, "the pipeline did not start").value());
  }
}

void Graph::stop() const { gst_element_set_state(get(), GST_STATE_NULL); }

gst::Owned<GstMessage> Graph::next_message(std::chrono::milliseconds timeout) const {
  constexpr auto wanted =
      static_cast<GstMessageType>(GST_MESSAGE_ERROR | GST_MESSAGE_WARNING | GST_MESSAGE_EOS);
  return gst::adopt(gst_bus_timed_pop_filtered(bus_.get(), timeout.count() * GST_MSECOND, wanted));
}

void Graph::abort(const Error& error) const { gst::post_error(get(), error); }

void Graph::announce_end() const { gst_bus_post(bus_.get(), gst_message_new_eos(GST_OBJECT(get()))); }

Result<> link(GstElement* from, GstElement* to) {
  if (gst_element_link(from, to) == FALSE) {
    return fail(errc::transcode_failed, fmt::format("{} and {} have no format in common",
                                                    gst::factory_of(from), gst::factory_of(to)));
  }
  return {};
}

void add_probe(GstElement* element, const char* pad, unsigned type,
               std::function<GstPadProbeReturn(GstPad*, GstPadProbeInfo&)> callback) {
  using Callback = decltype(callback);
  gst_pad_add_probe(
      gst::adopt(gst_element_get_static_pad(element, pad)).get(), static_cast<GstPadProbeType>(type),
      [](GstPad* probed, GstPadProbeInfo* info, gpointer data) {
        const auto result = gst::guarded(std::nullopt, [&]() -> std::optional<GstPadProbeReturn> {
          return (*static_cast<Callback*>(data))(probed, *info);
        });
        if (result) {
          return *result;
        }
        gst::guarded([&] {
          gst::post_error(
              GST_PAD_PARENT(probed),
              fail(errc::out_of_memory, "an allocation was refused while a frame was processed").value());
        });
        return (info->type & GST_PAD_PROBE_TYPE_BUFFER) != 0 ? GST_PAD_PROBE_DROP : GST_PAD_PROBE_OK;
      },
      new Callback{std::move(callback)}, [](gpointer data) { delete static_cast<Callback*>(data); });
}

GstSegment segment_of(GstPad* pad) {
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  if (const auto event = gst::adopt(gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0))) {
    gst_event_copy_segment(event.get(), &segment);
  }
  return segment;
}

std::string describe_message(GstMessage* message) {
  GError* raw_error = nullptr;
  char* raw_debug = nullptr;
  (GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(
      message, &raw_error, &raw_debug);
  const auto error = gst::adopt(raw_error);
  const std::string debug = gst::take_string(raw_debug);
  std::string text = error->message;
  if (text.ends_with('.')) {
    text.pop_back();
  }
  // The first line of the debug text names a source file and a function; the second is the explanation.
  if (const std::size_t line = debug.find('\n'); line != std::string::npos) {
    text += " (" + debug.substr(line + 1, debug.find('\n', line + 1) - line - 1) + ")";
  }
  return text;
}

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
