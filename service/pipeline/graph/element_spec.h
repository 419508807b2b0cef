#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <tidepool/pipeline/errors.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::pipeline {

/// Starts GStreamer, once. Call it before anything else that uses GStreamer.
[[nodiscard]] Result<> initialise();

struct ElementProperty {
  std::string name;
  /// In GStreamer's notation for the property's type.
  std::string value;
  /// The job's video setting that the value comes from, if any. An error names it as the field at fault.
  std::string setting;
};

enum class ElementRole { other, decoder, encoder };

/// The description of a GStreamer element. It never contains text from a user.
struct ElementSpec {
  std::string factory;
  std::vector<ElementProperty> properties;
  ElementRole role = ElementRole::other;
  /// Called with the element once it is in a graph, to add the workarounds that it needs.
  std::function<void(GstElement*)> prepare;

  ElementSpec& set(std::string name, std::string value, std::string setting = {});
  ElementSpec& set(std::string name, std::uint64_t value, std::string setting = {});
  /// Leaves the property at the element's default if `value` is empty.
  ElementSpec& set_if(std::string name, std::optional<std::uint32_t> value, std::string setting);
};

/// Fails with `engine_unavailable` when the element is not installed, and with `unsupported_setting` when it
/// lacks a property or does not take its value.
[[nodiscard]] Result<gst::Owned<GstElement>> make_element(const ElementSpec& spec);

[[nodiscard]] bool is_installed(const std::string& factory);
/// Whether an element of this factory can take `caps`, ignoring their stream format and alignment.
[[nodiscard]] bool accepts(const std::string& factory, const std::string& caps);

}  // namespace tidepool::pipeline
