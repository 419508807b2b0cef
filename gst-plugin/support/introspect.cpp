#include "gst-plugin/support/introspect.h"

#include <algorithm>

namespace tidepool::gst {
namespace {

// This is far above any real setting, and low enough that sums of counts cannot overflow.
constexpr std::int64_t max_count = 1'000'000;

std::string_view view(const char* text) { return text == nullptr ? std::string_view{} : text; }

GParamSpec* find_property(gpointer object, const char* name) {
  GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), name);
  return spec != nullptr && (spec->flags & G_PARAM_READABLE) != 0 ? spec : nullptr;
}

OwnedValue read(gpointer object, const GParamSpec& spec) {
  OwnedValue value{spec.value_type};
  g_object_get_property(G_OBJECT(object), spec.name, value.get());
  return value;
}

std::optional<std::int64_t> as_number(const GValue* value) {
  OwnedValue number{G_TYPE_INT64};
  if (g_value_transform(value, number.get()) == FALSE) {
    return std::nullopt;
  }
  return g_value_get_int64(number.get());
}

}  // namespace

std::string name_of(GstElement* element) { return take_string(gst_object_get_name(GST_OBJECT(element))); }

std::string_view factory_of(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory == nullptr ? std::string_view{} : view(GST_OBJECT_NAME(factory));
}

std::string_view plugin_of(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory == nullptr ? std::string_view{}
                            : view(gst_plugin_feature_get_plugin_name(GST_PLUGIN_FEATURE(factory)));
}

bool is_classed(GstElement* element, std::string_view word) {
  return view(gst_element_get_metadata(element, GST_ELEMENT_METADATA_KLASS)).find(word) !=
         std::string_view::npos;
}

bool is_cuda_element(GstElement* element) {
  const std::string_view factory = factory_of(element);
  return factory.starts_with("nv") || factory.starts_with("cuda") || factory.starts_with("leannv");
}

Owned<GstElement> pipeline_of(GstElement* element) {
  Owned<GstElement> top = retain(element);
  while (auto parent = adopt(GST_ELEMENT_CAST(gst_element_get_parent(top.get())))) {
    top = std::move(parent);
  }
  return top;
}

Owned<GstCaps> input_caps_of(GstElement* element) {
  const auto input = adopt(gst_element_get_static_pad(element, "sink"));
  return input ? adopt(gst_pad_get_current_caps(input.get())) : nullptr;
}

bool has_feature(const GstCaps* caps, const char* feature) {
  return caps != nullptr && gst_caps_features_contains(gst_caps_get_features(caps, 0), feature) != FALSE;
}

std::optional<GstClockTime> latency_at(GstPad* input) {
  const auto query = adopt(gst_query_new_latency());
  gboolean live = FALSE;
  GstClockTime least = 0;
  if (gst_pad_peer_query(input, query.get()) != FALSE) {
    gst_query_parse_latency(query.get(), &live, &least, nullptr);
  }
  return live != FALSE && GST_CLOCK_TIME_IS_VALID(least) ? std::optional{least} : std::nullopt;
}

std::optional<std::int64_t> number_property(gpointer object, const char* name) {
  const GParamSpec* spec = find_property(object, name);
  return spec == nullptr ? std::nullopt : as_number(read(object, *spec).get());
}

std::optional<std::int64_t> changed_property(gpointer object, const char* name) {
  const auto value = number_property(object, name);
  if (value && value == as_number(g_param_spec_get_default_value(find_property(object, name)))) {
    return std::nullopt;
  }
  return value;
}

std::uint32_t count_property(gpointer object, const char* name) {
  return static_cast<std::uint32_t>(
      std::clamp<std::int64_t>(number_property(object, name).value_or(0), 0, max_count));
}

std::string text_property(gpointer object, const char* name) {
  GParamSpec* spec = find_property(object, name);
  if (spec == nullptr) {
    return {};
  }
  const OwnedValue value = read(object, *spec);
  if (G_IS_PARAM_SPEC_ENUM(spec)) {
    const GEnumValue* named =
        g_enum_get_value(G_PARAM_SPEC_ENUM(spec)->enum_class, g_value_get_enum(value.get()));
    return named == nullptr ? std::string{} : named->value_nick;
  }
  return std::string{G_VALUE_HOLDS_STRING(value.get()) ? view(g_value_get_string(value.get())) : ""};
}

}  // namespace tidepool::gst
