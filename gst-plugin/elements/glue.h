#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gst-plugin/support/guard.h"
#include "gst-plugin/support/handles.h"
#include "gst-plugin/support/video_handles.h"

// The GObject boilerplate that the elements share.
namespace tidepool::gst {

/// The instance structure of an element: the base class's `Base`, and one C++ object that implements it.
template <class Base, class State>
struct ElementInstance {
  Base base;
  State* state;

  static State& of(gpointer element) { return *static_cast<ElementInstance*>(element)->state; }

  /// Call it from `instance_init`. That cannot report a failure, so running out of memory aborts, as it does
  /// in GObject.
  template <class... Arguments>
  static void create(GTypeInstance* instance, Arguments... arguments) noexcept {
    auto* self = reinterpret_cast<ElementInstance*>(instance);
    self->state = new State{&self->base, arguments...};  // NOLINT(bugprone-unhandled-exception-at-new)
  }

  /// The `instance_init` for a `State` that takes no further arguments.
  static void init(GTypeInstance* instance, gpointer /*type_class*/) noexcept { create(instance); }

  /// `ParentType` returns the type of the base class.
  template <GType (*ParentType)()>
  static void finalize(GObject* object) {
    delete &of(object);
    G_OBJECT_CLASS(g_type_class_peek(ParentType()))->finalize(object);
  }

  /// A virtual function that calls a method. A method that returns nothing counts as successful.
  template <auto Method, class Element, class... Arguments>
  static gboolean forward(Element* element, Arguments... arguments) {
    return guarded(FALSE, [&]() -> gboolean {
      if constexpr (std::is_void_v<std::invoke_result_t<decltype(Method), State&, Arguments...>>) {
        (of(element).*Method)(arguments...);
        return TRUE;
      } else {
        return (of(element).*Method)(arguments...) ? TRUE : FALSE;
      }
    });
  }

  template <auto Method, class Element, class... Arguments>
  static GstFlowReturn forward_flow(Element* element, Arguments... arguments) {
    return guarded(GST_FLOW_ERROR, [&] { return (of(element).*Method)(arguments...); });
  }

  /// A codec's `handle_frame`, which passes ownership of the frame to a method.
  template <auto Method>
  static GstFlowReturn forward_frame(Base* element, GstVideoCodecFrame* frame) {
    return guarded(GST_FLOW_ERROR, [&] { return (of(element).*Method)(CodecFrame{frame}); });
  }

  /// Registers the element with rank NONE, so that it is never autoplugged. The type is created on the first
  /// call. GStreamer names instances after `type_name`, without its `Gst`.
  ///
  /// If several elements share one implementation, `variant` tells them apart; see `variant_of`.
  static bool register_element(GstPlugin* plugin, const char* name, const char* type_name, GType parent,
                               GClassInitFunc init_class, GInstanceInitFunc init_instance,
                               const void* variant = nullptr) {
    GType type = g_type_from_name(type_name);
    if (type == G_TYPE_INVALID) {
      GTypeQuery sizes;
      g_type_query(parent, &sizes);
      type = g_type_register_static_simple(parent, type_name, sizes.class_size, init_class,
                                           sizeof(ElementInstance), init_instance, GTypeFlags{});
      g_type_set_qdata(type, variant_quark(), const_cast<void*>(variant));
    }
    return gst_element_register(plugin, name, GST_RANK_NONE, type) != FALSE;
  }

  template <class Variant>
  static const Variant& variant_of(gpointer type_class) {
    return *static_cast<const Variant*>(g_type_get_qdata(G_TYPE_FROM_CLASS(type_class), variant_quark()));
  }

  static GQuark variant_quark() { return g_quark_from_string("tidepool-variant"); }
};

inline constexpr auto set_before_start =
    static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY);

/// An integer property that is stored in a member of `Settings`: either `optional` or `plain`.
template <class Settings>
struct IntProperty {
  const char* name;
  const char* blurb;
  /// For an optional member, this value means that it is empty.
  gint min;
  gint max;
  std::optional<std::uint32_t> Settings::* optional = nullptr;
  std::uint32_t Settings::* plain = nullptr;

  [[nodiscard]] gint read(const Settings& settings) const {
    const std::optional<std::uint32_t> value = plain != nullptr ? settings.*plain : settings.*optional;
    return value ? static_cast<gint>(*value) : min;
  }

  void write(Settings& settings, gint value) const {
    if (plain != nullptr) {
      settings.*plain = value;
    } else {
      settings.*optional = value == min ? std::nullopt : std::optional<std::uint32_t>{value};
    }
  }

  void install(GObjectClass* object_class, guint id, const char* nick = nullptr) const {
    g_object_class_install_property(
        object_class, id, g_param_spec_int(name, nick, blurb, min, max, read({}), set_before_start));
  }
};

/// Adds the pad templates `sink` and `src` to a class, and sets its metadata.
inline void describe_class(gpointer type_class, const std::string& input, const std::string& output,
                           const char* title, const char* classification, const char* purpose) {
  auto* element_class = static_cast<GstElementClass*>(type_class);
  const auto add = [&](const char* name, GstPadDirection direction, const std::string& caps) {
    gst_element_class_add_pad_template(element_class,
                                       gst_pad_template_new(name, direction, GST_PAD_ALWAYS,
                                                            adopt(gst_caps_from_string(caps.c_str())).get()));
  };
  add("sink", GST_PAD_SINK, input);
  add("src", GST_PAD_SRC, output);
  gst_element_class_set_static_metadata(element_class, title, classification, purpose,
                                        "The Tidepool project");
}

/// The result of a `transform_caps`: `caps` intersected with `filter`, which may be null.
[[nodiscard]] inline GstCaps* filtered_caps(Owned<GstCaps> caps, GstCaps* filter) {
  return filter == nullptr ? caps.release()
                           : gst_caps_intersect_full(filter, caps.get(), GST_CAPS_INTERSECT_FIRST);
}

/// The same, after applying `change` to a copy of each structure.
template <class Change>
[[nodiscard]] GstCaps* changed_caps(const GstCaps* caps, GstCaps* filter, const Change& change) {
  auto all = adopt(gst_caps_copy(caps));
  for (guint i = 0; i < gst_caps_get_size(all.get()); ++i) {
    change(gst_caps_get_structure(all.get(), i));
  }
  return filtered_caps(std::move(all), filter);
}

}  // namespace tidepool::gst
