#pragma once

#include <memory>

#include <gst/video/video.h>

#include "gst-plugin/support/handles.h"
#include "gst-plugin/support/versions.h"

namespace tidepool::gst {

/// GStreamer's CUDA library. Its headers need the CUDA toolkit and its interface is unstable, so the few
/// calls are looked up in the copy that a CUDA element has loaded.
class GstCuda {
 public:
  /// The type of GStreamer's context query, and the field of its answer that has the GstCudaContext.
  static constexpr const char* context_type = "gst.cuda.context";

  /// Null while the process has not loaded the library. Thread-safe.
  [[nodiscard]] static const GstCuda* loaded();

  /// The CUcontext of a GstCudaContext.
  [[nodiscard]] void* handle_of(GstObject* context) const { return get_handle_(context); }
  /// GstCudaBufferPool.
  [[nodiscard]] GType pool_type() const { return pool_type_(); }
  /// For a new instance of a subtype of that pool.
  static void set_context(GstBufferPool* pool, GstObject* context);
  /// A GstCudaStream.
  using Stream = std::shared_ptr<GstMiniObject>;
  /// The stream on which a pool's producer writes. Null for the default one, as always in 1.22.
  [[nodiscard]] Stream stream_in(GstStructure* config) const;
  /// One CUDAMemory with its video meta, which the driver gets back when it is destroyed. Null if the driver
  /// refuses.
  [[nodiscard]] Owned<GstBuffer> allocate(GstObject* context, const Stream& stream,
                                          const GstVideoInfo& format) const;

 private:
  GstCuda() = default;

  void* (*get_handle_)(GstObject*) = nullptr;
  GType (*pool_type_)() = nullptr;
  /// Either the first is set, or the other two are.
  versions::CudaAllocate* allocate_ = nullptr;
  versions::CudaAllocateOnStream* allocate_on_stream_ = nullptr;
  versions::GetCudaStream* get_stream_ = nullptr;
};

}  // namespace tidepool::gst
