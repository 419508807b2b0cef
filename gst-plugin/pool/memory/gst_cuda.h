#pragma once

#include <memory>

#include <gst/video/video.h>

#include "gst-plugin/support/handles.h"
#include "gst-plugin/support/versions.h"

namespace tidepool::gst {

/// Calls into GStreamer's CUDA library. Its headers need the CUDA toolkit and its API is unstable, so the few
/// functions are looked up at run time, in the copy that a CUDA element has already loaded.
class GstCuda {
 public:
  /// The type of GStreamer's CUDA context query, and the name of the answer's field that holds the
  /// GstCudaContext.
  static constexpr const char* context_type = "gst.cuda.context";

  /// Returns null until the process has loaded the library. Thread-safe.
  [[nodiscard]] static const GstCuda* loaded();

  /// The CUcontext of a GstCudaContext.
  [[nodiscard]] void* handle_of(GstObject* context) const { return get_handle_(context); }
  /// The GType of GstCudaBufferPool.
  [[nodiscard]] GType pool_type() const { return pool_type_(); }
  /// Sets the context of a new instance of a GstCudaBufferPool subtype.
  static void set_context(GstBufferPool* pool, GstObject* context);
  /// A GstCudaStream.
  using Stream = std::shared_ptr<GstMiniObject>;
  /// Returns the stream that a pool's producer writes on. Null means the default stream, which 1.22 always
  /// uses.
  [[nodiscard]] Stream stream_in(GstStructure* config) const;
  /// Allocates a buffer with one CUDAMemory and a video meta. Destroying it returns the memory to the driver.
  /// Returns null if the allocation fails.
  [[nodiscard]] Owned<GstBuffer> allocate(GstObject* context, const Stream& stream,
                                          const GstVideoInfo& format) const;

 private:
  GstCuda() = default;

  void* (*get_handle_)(GstObject*) = nullptr;
  GType (*pool_type_)() = nullptr;
  /// In GStreamer 1.22 only the first of these is set, and from 1.24 only the other two.
  versions::CudaAllocate* allocate_ = nullptr;
  versions::CudaAllocateOnStream* allocate_on_stream_ = nullptr;
  versions::GetCudaStream* get_stream_ = nullptr;
};

}  // namespace tidepool::gst
