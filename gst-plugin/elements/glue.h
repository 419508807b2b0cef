#pragma once

#include <string>

#include "gst-plugin/support/guard.h"
#include "gst-plugin/support/handles.h"

namespace tidepool::gst {

/// An element whose base class has instances of `Base`, and whose behaviour is in one C++ object.
template <class Base, class State>
struct ElementInstance {
  Base base;
  State* state;

  static State& of(gpointer element) { return *static_cast<ElementInstance*>(element)->state; }

  /// Call it from `instance_init`. GObject has no way to fail there, and aborts as well when memory runs out.
  template <class... Arguments>
  static void create(GTypeInstance* instance, Arguments... arguments) noexcept {
    auto* self = reinterpret_cast<ElementInstance*>(instance);
    self->state = new State{&self->base, arguments...};  // NOLINT(bugprone-unhandled-exception-at-new)
  }

  /// `ParentType` gives the base class.
  template <GType (*ParentType)()>
  static void finalize(GObject* object) {
    delete &of(object);
    G_OBJECT_CLASS(g_type_class_peek(ParentType()))->finalize(object);
  }

  /// A virtual function that calls a method, whose `bool` or lack of a result says whether it succeeded.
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
};

inline constexpr auto set_before_start =
    static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS | GST_PARAM_MUTABLE_READY);

/// Gives a class the pads `sink` and `src`, and its description.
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

/// Registers an element with no rank, so that no program picks it unasked. Its type is made the first time.
/// GStreamer names instances after the type, less its `Gst`.
inline bool register_unranked(GstPlugin* plugin, const char* element, const char* type_name, GType parent,
                              const GTypeInfo& info) {
  GType type = g_type_from_name(type_name);
  type = type != G_TYPE_INVALID ? type : g_type_register_static(parent, type_name, &info, GTypeFlags{});
  return gst_element_register(plugin, element, GST_RANK_NONE, type) != FALSE;
}

}  // namespace tidepool::gst
