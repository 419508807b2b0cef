#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

[[nodiscard]] std::string name_of(GstElement* element);
/// The name of the element's factory, such as `x264enc`. Empty if it was not made by a factory.
[[nodiscard]] std::string_view factory_of(GstElement* element);
/// The name of the element's plugin, such as `libav`.
[[nodiscard]] std::string_view plugin_of(GstElement* element);
/// Whether the element's classification, such as `Codec/Decoder/Video`, contains `word`.
[[nodiscard]] bool is_classed(GstElement* element, std::string_view word);
/// Whether the factory's name is that of an NVIDIA element, such as `nvh265dec`, `cudaupload` or `leannvdec`.
[[nodiscard]] bool is_cuda_element(GstElement* element);
/// The outermost bin around an element, or the element itself.
[[nodiscard]] Owned<GstElement> pipeline_of(GstElement* element);
/// The current caps of the element's `sink` pad. Null if it has no such pad, or no caps yet.
[[nodiscard]] Owned<GstCaps> input_caps_of(GstElement* element);
/// Whether the first structure of `caps` has a feature, such as `memory:VAMemory`. False for null.
[[nodiscard]] bool has_feature(const GstCaps* caps, const char* feature);
/// The minimum latency upstream of a sink pad. Empty if the stream is not live.
[[nodiscard]] std::optional<GstClockTime> latency_at(GstPad* input);

/// Reads an integer, boolean, enumeration or flags property. Empty if the object has no such property.
[[nodiscard]] std::optional<std::int64_t> number_property(gpointer object, const char* name);
/// Like `number_property`, but also empty if the property has its default value.
[[nodiscard]] std::optional<std::int64_t> changed_property(gpointer object, const char* name);
/// Like `number_property`, but returns zero if the property is missing or negative.
[[nodiscard]] std::uint32_t count_property(gpointer object, const char* name);
/// Reads a string property, or the nickname of an enumeration's value. Empty if there is none.
[[nodiscard]] std::string text_property(gpointer object, const char* name);

}  // namespace tidepool::gst
