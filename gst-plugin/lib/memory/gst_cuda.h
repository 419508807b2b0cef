#pragma once

#include <gst/video/video.h>

#include "gst-plugin/lib/handles.h"

namespace tidepool::gst {

/// GStreamer's CUDA library. Its headers need the CUDA toolkit and its interface is unstable, so the few
/// calls are looked up in the copy that a CUDA element has loaded, and what is known of it is confined to
/// this class.
class GstCuda {
 public:
  /// The type of GStreamer's context query, and the field of its answer that has the GstCudaContext.
  static constexpr const char* context_type = "gst.cuda.context";
  static constexpr const char* caps_feature = "memory:CUDAMemory";

  /// Null while the process has not loaded the library. Thread-safe.
  [[nodiscard]] static const GstCuda* loaded();

  /// The CUcontext of a GstCudaContext.
  [[nodiscard]] void* handle_of(GstObject* context) const { return get_handle_(context); }
  /// GstCudaBufferPool. The CUDA elements ignore a pool of any other type.
  [[nodiscard]] GType pool_type() const { return pool_type_(); }
  /// For a new instance of a subtype of that pool.
  static void set_context(GstBufferPool* pool, GstObject* context);
  /// One CUDAMemory with its video meta, which the driver gets back when it is destroyed. Null if the driver
  /// refuses.
  [[nodiscard]] Owned<GstBuffer> allocate(GstObject* context, const GstVideoInfo& format) const;

 private:
  GstCuda() = default;

  void* (*get_handle_)(GstObject*) = nullptr;
  GType (*pool_type_)() = nullptr;
  /// One of these is set: GStreamer 1.24 gave the function a stream.
  GstMemory* (*allocate_)(GstAllocator*, GstObject*, const GstVideoInfo*) = nullptr;
  GstMemory* (*allocate_on_stream_)(GstAllocator*, GstObject*, void*, const GstVideoInfo*) = nullptr;
};

}  // namespace tidepool::gst
