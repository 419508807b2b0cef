// GStreamer's va plugin finds devices through gudev, which reads sysfs in ways that redirecting paths does
// not reach. The plugin asks a device only for its name and its file, so a plain GObject can pose as one.
//
// GLib is looked up at run time, to keep it out of preloaded programs that do not use it.
#include <cstddef>
#include <string_view>

#include <dlfcn.h>

#include "tests/support/render-node/export.h"
#include "tests/support/render-node/paths.h"

namespace render_node {
namespace {

constexpr const char* kGlib = "libglib-2.0.so.0";
constexpr const char* kGobject = "libgobject-2.0.so.0";
constexpr const char* kGudev = "libgudev-1.0.so.0";

// Looks in a named library, because RTLD_NEXT does not see one that a plugin loaded. The library stays
// loaded.
template <typename Function>
Function* lookup(const char* library, const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen(library, RTLD_LAZY), name));
}

// Keeps one reference for ever, so that no real device can come to have its address.
void* emulated_device() {
  using GType = size_t;
  static void* const device = [] {
    const GType plain_object = lookup<GType()>(kGobject, "g_object_get_type")();
    return lookup<void*(GType, const char*, ...)>(kGobject, "g_object_new")(plain_object, nullptr);
  }();
  return device;
}

const char* device_property(const char* getter, void* device, const char* emulated_value) {
  return device == emulated_device() ? emulated_value : lookup<const char*(void*)>(kGudev, getter)(device);
}

}  // namespace

/// Returns a GList. The caller owns it and a reference to each device in it.
RENDER_NODE_EXPORT void* g_udev_client_query_by_subsystem(void* client, const char* subsystem) {
  if (subsystem == nullptr || std::string_view(subsystem) != "drm") {
    return lookup<void*(void*, const char*)>(kGudev, "g_udev_client_query_by_subsystem")(client, subsystem);
  }
  void* reference = lookup<void*(void*)>(kGobject, "g_object_ref")(emulated_device());
  return lookup<void*(void*, void*)>(kGlib, "g_list_prepend")(nullptr, reference);
}

RENDER_NODE_EXPORT const char* g_udev_device_get_device_file(void* device) {
  return device_property("g_udev_device_get_device_file", device, kNodePath);
}

RENDER_NODE_EXPORT const char* g_udev_device_get_name(void* device) {
  return device_property("g_udev_device_get_name", device, kNodeName);
}

}  // namespace render_node
