#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

[[nodiscard]] std::string name_of(GstElement* element);
/// Such as `x264enc`; empty for an element that no factory made.
[[nodiscard]] std::string_view factory_of(GstElement* element);
/// Such as `libav`.
[[nodiscard]] std::string_view plugin_of(GstElement* element);
/// Whether the element's classification, such as `Codec/Decoder/Video`, has this word.
[[nodiscard]] bool is_classed(GstElement* element, std::string_view word);
/// Whether its name is that of an element on an NVIDIA GPU, such as `nvh265dec`, `cudaupload` or `leannvdec`.
[[nodiscard]] bool is_cuda_element(GstElement* element);
/// The outermost bin around an element, or the element itself.
[[nodiscard]] Owned<GstElement> pipeline_of(GstElement* element);
/// The latency of what comes to a sink pad. Empty when that is not live.
[[nodiscard]] std::optional<GstClockTime> latency_at(GstPad* input);

/// An integer, boolean, enumeration or flags property. Empty when the object has no such property.
[[nodiscard]] std::optional<std::int64_t> number_property(gpointer object, const char* name);
/// As `number_property`, but empty too when the property has its default value.
[[nodiscard]] std::optional<std::int64_t> changed_property(gpointer object, const char* name);
/// As `number_property`, for counts: zero when the property is missing or negative.
[[nodiscard]] std::uint32_t count_property(gpointer object, const char* name);
/// A string property, or the nickname of an enumeration's value. Empty when there is none.
[[nodiscard]] std::string text_property(gpointer object, const char* name);

}  // namespace tidepool::gst
