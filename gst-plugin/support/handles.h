#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <gst/gst.h>

namespace tidepool::gst {

namespace detail {
struct HandleRelease {
  template <class T>
  void operator()(T* handle) const {
    if constexpr (std::is_same_v<T, GstStructure>) {
      gst_structure_free(handle);
    } else if constexpr (std::is_same_v<T, GstIterator>) {
      gst_iterator_free(handle);
    } else if constexpr (std::is_same_v<T, GError>) {
      g_error_free(handle);
    } else if constexpr (std::is_same_v<T, char>) {
      g_free(handle);
    } else if constexpr (is_mini_object<T>) {
      gst_mini_object_unref(GST_MINI_OBJECT_CAST(handle));
    } else {
      gst_object_unref(handle);
    }
  }

  template <class T, class... Types>
  static constexpr bool is_any = (std::is_same_v<T, Types> || ...);
  template <class T>
  static constexpr bool is_mini_object = is_any<T, GstBuffer, GstCaps, GstContext, GstEvent, GstMemory,
                                                GstMessage, GstQuery, GstSample, GstTagList>;
};
}  // namespace detail

/// Owns a GStreamer or GLib object, or one reference to it.
template <class T>
using Owned = std::unique_ptr<T, detail::HandleRelease>;

/// Takes ownership of a reference that the caller already owns (transfer full).
template <class T>
[[nodiscard]] Owned<T> adopt(T* handle) {
  return Owned<T>{handle};
}

/// Adds a reference to a borrowed object (transfer none).
template <class T>
[[nodiscard]] Owned<T> retain(T* handle) {
  if (handle != nullptr) {
    if constexpr (detail::HandleRelease::is_mini_object<T>) {
      gst_mini_object_ref(GST_MINI_OBJECT_CAST(handle));
    } else {
      gst_object_ref(handle);
    }
  }
  return Owned<T>{handle};
}

/// Sinks the floating reference of a new object.
template <class T>
[[nodiscard]] Owned<T> sink(T* object) {
  return Owned<T>{object == nullptr ? nullptr : static_cast<T*>(gst_object_ref_sink(object))};
}

/// Copies and frees a string that the caller owns. Null gives an empty string.
[[nodiscard]] inline std::string take_string(char* text) {
  const Owned<char> owned{text};
  return text == nullptr ? std::string{} : std::string{text};
}

/// Returns the `T` that is attached to a GObject under `key`, creating it on first use. Thread-safe.
template <class T>
[[nodiscard]] std::shared_ptr<T> attached(gpointer object, GQuark key) {
  using Shared = std::shared_ptr<T>;
  auto fresh = std::make_unique<Shared>(std::make_shared<T>());
  if (g_object_replace_qdata(
          G_OBJECT(object), key, nullptr, fresh.get(),
          [](gpointer shared) { delete static_cast<Shared*>(shared); }, nullptr) != FALSE) {
    return *fresh.release();
  }
  return *static_cast<Shared*>(g_object_get_qdata(G_OBJECT(object), key));
}

/// RAII for a GValue.
class OwnedValue {
 public:
  OwnedValue() = default;
  explicit OwnedValue(GType type) { g_value_init(&value_, type); }
  OwnedValue(OwnedValue&& other) noexcept : value_(std::exchange(other.value_, GValue{})) {}
  OwnedValue& operator=(OwnedValue&&) = delete;
  ~OwnedValue() { g_value_unset(&value_); }

  [[nodiscard]] GValue* get() { return &value_; }
  [[nodiscard]] const GValue* get() const { return &value_; }

 private:
  GValue value_{};
};

/// Refers to an element without keeping it alive. Thread-safe.
class WeakElement {
 public:
  explicit WeakElement(GstElement* element) { g_weak_ref_init(&ref_, element); }
  WeakElement(const WeakElement&) = delete;
  WeakElement& operator=(const WeakElement&) = delete;
  ~WeakElement() { g_weak_ref_clear(&ref_); }

  /// Returns null if the element has been destroyed.
  [[nodiscard]] Owned<GstElement> lock() const {
    return adopt(static_cast<GstElement*>(g_weak_ref_get(&ref_)));
  }

 private:
  mutable GWeakRef ref_{};
};

}  // namespace tidepool::gst
