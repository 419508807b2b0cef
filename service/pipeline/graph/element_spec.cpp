#include "service/pipeline/graph/element_spec.h"

#include <fmt/format.h>
#include <tidepool/gst/context.h>

#include "gst-plugin/support/lean_elements.h"
#include "service/pipeline/fields.h"

namespace tidepool::pipeline {
namespace {

Result<> set_property(GstElement* element, const ElementSpec& spec, const ElementProperty& property) {
  GParamSpec* declared = g_object_class_find_property(G_OBJECT_GET_CLASS(element), property.name.c_str());
  if (declared != nullptr) {
    gst::OwnedValue value{declared->value_type};
    if (gst_value_deserialize_with_pspec(value.get(), property.value.c_str(), declared) != FALSE &&
        g_param_value_validate(declared, value.get()) == FALSE) {
      g_object_set_property(G_OBJECT(element), property.name.c_str(), value.get());
      return {};
    }
  }
  const bool from_job = !property.setting.empty();
  return fail(errc::unsupported_setting,
              fmt::format("{} does not take {}={}{}", spec.factory, property.name, property.value,
                          from_job ? ", so it cannot honour " + property.setting : ""),
              from_job ? video_field(property.setting) : "");
}

/// A parser can change a stream's format and alignment, so those fields are removed before caps are compared.
gst::Owned<GstCaps> without_packaging(const std::string& text) {
  auto caps = gst::adopt(gst_caps_from_string(text.c_str()));
  if (caps && gst_caps_get_size(caps.get()) > 0) {
    GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
    if (g_str_has_prefix(gst_structure_get_name(structure), "video/") != FALSE) {
      gst_structure_remove_fields(structure, "stream-format", "alignment", nullptr);
    }
  }
  return caps;
}

}  // namespace

Result<> initialise() {
  static const Result<> outcome = []() -> Result<> {
    // GStreamer's SIGSEGV handler would replace the program's while a plugin loads.
    if (gst_is_initialized() == FALSE) {
      gst_segtrap_set_enabled(FALSE);
    }
    GError* raw = nullptr;
    if (gst_init_check(nullptr, nullptr, &raw) == FALSE) {
      const auto error = gst::adopt(raw);
      return fail(errc::internal,
                  fmt::format("GStreamer did not start: {}", error ? error->message : "no reason given"));
    }
    if (!gst::register_elements() || !gst::register_lean_elements(nullptr)) {
      return fail(errc::internal, "GStreamer refused to register Tidepool's elements");
    }
    return {};
  }();
  return outcome;
}

ElementSpec& ElementSpec::set(std::string name, std::string value, std::string setting) {
  properties.push_back({std::move(name), std::move(value), std::move(setting)});
  return *this;
}

ElementSpec& ElementSpec::set(std::string name, std::uint64_t value, std::string setting) {
  return set(std::move(name), std::to_string(value), std::move(setting));
}

ElementSpec& ElementSpec::set_if(std::string name, std::optional<std::uint32_t> value, std::string setting) {
  return value ? set(std::move(name), *value, std::move(setting)) : *this;
}

Result<gst::Owned<GstElement>> make_element(const ElementSpec& spec) {
  auto element = gst::sink(gst_element_factory_make(spec.factory.c_str(), nullptr));
  if (!element) {
    return fail(errc::engine_unavailable,
                fmt::format("the GStreamer element {} is not installed", spec.factory), "/engine");
  }
  for (const auto& property : spec.properties) {
    if (auto set = set_property(element.get(), spec, property); !set) {
      return fail(std::move(set.error()));
    }
  }
  return element;
}

bool is_installed(const std::string& factory) {
  return gst::adopt(gst_element_factory_find(factory.c_str())) != nullptr;
}

bool accepts(const std::string& factory, const std::string& caps) {
  const auto found = gst::adopt(gst_element_factory_find(factory.c_str()));
  const auto wanted = without_packaging(caps);
  return found && wanted && gst_element_factory_can_sink_any_caps(found.get(), wanted.get()) != FALSE;
}

}  // namespace tidepool::pipeline
