#include <array>

#include "gst-plugin/elements/elements.h"
#include "gst-plugin/elements/glue.h"
#include "gst-plugin/pool/pool_element.h"

namespace tidepool::gst {
namespace {

enum PoolProperty : guint { budget = 1, budget_name, wait_timeout, stats, first_override };

constexpr gint max_frames = 100'000;

using Override = IntProperty<FrameCountOverrides>;

constexpr std::array overrides{
    Override{"downstream-frames", "Frames that downstream keeps (-1 = read its settings)", -1, max_frames,
             &FrameCountOverrides::downstream},
    Override{"upstream-frames", "Frames that the producer keeps (-1 = read the stream)", -1, max_frames,
             &FrameCountOverrides::producer},
    Override{"headroom-frames", "Frames above the floor, for queues (-1 = read the queues)", -1, max_frames,
             &FrameCountOverrides::headroom},
};

using Self = ElementInstance<GstElement, PoolElement>;

GstElementClass* parent_class() { return static_cast<GstElementClass*>(g_type_class_peek(GST_TYPE_ELEMENT)); }

std::string to_text(const GValue* value, const char* if_null) {
  const char* text = g_value_get_string(value);
  return text == nullptr ? if_null : text;
}

void write(PoolSettings& settings, guint id, const GValue* value) {
  switch (id) {
    case budget_name:
      settings.budget_name = to_text(value, "");
      break;
    case wait_timeout:
      settings.wait_timeout = std::chrono::seconds{g_value_get_uint(value)};
      break;
    default:
      overrides.at(id - first_override).write(settings.overrides, g_value_get_int(value));
  }
}

void read(const PoolElement& state, guint id, GValue* value) {
  const PoolSettings settings = state.settings.read();
  switch (id) {
    case budget:
      g_value_set_string(value, settings.budget.c_str());
      break;
    case budget_name:
      g_value_set_string(value, settings.budget_name.empty() ? nullptr : settings.budget_name.c_str());
      break;
    case wait_timeout:
      g_value_set_uint(value, static_cast<guint>(settings.wait_timeout.count()));
      break;
    case stats:
      g_value_take_boxed(value, state.stats().to_structure().release());
      break;
    default:
      g_value_set_int(value, overrides.at(id - first_override).read(settings.overrides));
  }
}

void install_properties(GObjectClass* object_class) {
  constexpr auto flags = set_before_start;
  g_object_class_install_property(
      object_class, budget,
      g_param_spec_string(
          "budget", "Budget", "The most memory for pooled frames: a size such as 512MiB, or auto", "auto",
          static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_PLAYING)));
  g_object_class_install_property(
      object_class, budget_name,
      g_param_spec_string("budget-name", "Budget name",
                          "Share the budget of this name with the user's other pipelines and processes",
                          nullptr, flags));
  g_object_class_install_property(
      object_class, wait_timeout,
      g_param_spec_uint("wait-timeout", "Wait timeout", "Seconds to wait for memory that others hold", 0,
                        G_MAXUINT, static_cast<guint>(PoolSettings{}.wait_timeout.count()), flags));
  for (guint id = first_override;
       const char* nick : {"Downstream frames", "Upstream frames", "Headroom frames"}) {
    overrides.at(id - first_override).install(object_class, id, nick);
    ++id;
  }
  g_object_class_install_property(object_class, stats,
                                  g_param_spec_boxed("stats", "Statistics", "Needs, frames and bytes",
                                                     GST_TYPE_STRUCTURE, G_PARAM_READABLE));
}

GstStateChangeReturn change_state(GstElement* element, GstStateChange transition) {
  return guarded(GST_STATE_CHANGE_FAILURE, [&] {
    if (transition == GST_STATE_CHANGE_READY_TO_PAUSED && !Self::of(element).start()) {
      return GST_STATE_CHANGE_FAILURE;
    }
    // Stop before the base class deactivates the pads, because that waits for the streaming thread, which may
    // be blocked in the pool.
    if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
      Self::of(element).stop();
    }
    return parent_class()->change_state(element, transition);
  });
}

void init_class(gpointer type_class, gpointer /*data*/) {
  auto* object_class = static_cast<GObjectClass*>(type_class);
  object_class->set_property = [](GObject* object, guint id, const GValue* value, GParamSpec* /*spec*/) {
    guarded([&] {
      if (id == budget) {
        Self::of(object).set_budget(to_text(value, "auto"));
      } else {
        Self::of(object).settings.update([&](auto& settings) { write(settings, id, value); });
      }
    });
  };
  object_class->get_property = [](GObject* object, guint id, GValue* value, GParamSpec* /*spec*/) {
    guarded([&] { read(Self::of(object), id, value); });
  };
  object_class->finalize = Self::finalize<gst_element_get_type>;
  install_properties(object_class);

  auto* element_class = static_cast<GstElementClass*>(type_class);
  element_class->change_state = change_state;
  describe_class(type_class, "video/x-raw(ANY)", "video/x-raw(ANY)", "Adaptive pool", "Generic/Video",
                 "Supplies upstream with as many frames as the pipeline needs, within a memory budget");
}

GstPad* add_pad(GstElement* element, const char* name) {
  GstPad* pad = gst_pad_new_from_template(
      gst_element_class_get_pad_template(GST_ELEMENT_GET_CLASS(element), name), name);
  GST_PAD_SET_PROXY_CAPS(pad);
  GST_PAD_SET_PROXY_ALLOCATION(pad);
  gst_element_add_pad(element, pad);
  return pad;
}

void init_instance(GTypeInstance* instance, gpointer /*type_class*/) noexcept {
  GstElement* element = GST_ELEMENT_CAST(instance);
  GstPad* input = add_pad(element, "sink");
  GstPad* output = add_pad(element, "src");
  Self::create(instance, input, output);
  gst_pad_set_chain_function(input, [](GstPad* /*pad*/, GstObject* parent, GstBuffer* buffer) {
    return guarded(GST_FLOW_ERROR, [&] { return Self::of(parent).chain(adopt(buffer)); });
  });
  gst_pad_set_event_function(input, [](GstPad* pad, GstObject* parent, GstEvent* event) {
    guarded([&] { Self::of(parent).on_event(event); });
    return gst_pad_event_default(pad, parent, event);
  });
  gst_pad_set_query_function(input, [](GstPad* pad, GstObject* parent, GstQuery* query) -> gboolean {
    if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION) {
      return gst_pad_query_default(pad, parent, query);
    }
    return guarded(false, [&] { return Self::of(parent).answer_allocation_query(query); }) ? TRUE : FALSE;
  });
}

}  // namespace

bool register_adaptive_pool(GstPlugin* plugin) {
  return Self::register_element(plugin, "adaptivepool", "GstAdaptivePool", GST_TYPE_ELEMENT, init_class,
                                init_instance);
}

}  // namespace tidepool::gst
