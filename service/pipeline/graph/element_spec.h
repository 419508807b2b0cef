#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <tidepool/pipeline/errors.h>

#include "gst-plugin/support/handles.h"

namespace tidepool::pipeline {

/// Starts GStreamer, once. Call it before anything else that uses GStreamer.
[[nodiscard]] Result<> initialise();

/// An element to be made. No text from a user ever goes into one.
struct ElementSpec {
  struct Property {
    std::string name;
    /// In GStreamer's notation for the property's type.
    std::string value;
    /// The video setting that it comes from, if any.
    std::string setting;
  };

  enum class Role { other, decoder, encoder };

  std::string factory;
  std::vector<Property> properties;
  Role role = Role::other;
  /// Called with the element once it is in a graph, to add the repairs that it needs.
  std::function<void(GstElement*)> prepare;

  ElementSpec& set(std::string name, std::string value, std::string setting = {});
  ElementSpec& set(std::string name, std::uint64_t value, std::string setting = {});
};

/// Fails with `engine_unavailable` when the element is not installed, and with `unsupported_setting` when it
/// lacks a property or does not take its value.
[[nodiscard]] Result<gst::Owned<GstElement>> make_element(const ElementSpec& spec);

[[nodiscard]] bool is_installed(const std::string& factory);
/// Whether an element of this factory takes some of `caps`, however the stream is packaged.
[[nodiscard]] bool accepts(const std::string& factory, const std::string& caps);

}  // namespace tidepool::pipeline
