#include "gst-plugin/pool/memory/gst_cuda.h"

#include <mutex>
#include <optional>

#include <dlfcn.h>

namespace tidepool::gst {
namespace {

struct CloseLibrary {
  void operator()(void* library) const { ::dlclose(library); }
};

template <class Function>
bool look_up(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(::dlsym(library, name));
  return function != nullptr;
}

}  // namespace

const GstCuda* GstCuda::loaded() {
  static std::mutex mutex;
  static std::optional<GstCuda> found;
  const std::scoped_lock lock{mutex};
  if (found) {
    return &*found;
  }
  const std::unique_ptr<void, CloseLibrary> library{
      ::dlopen("libgstcuda-1.0.so.0", RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE)};
  if (!library) {
    return nullptr;
  }
  GstCuda calls;
  const bool has_streams = look_up(library.get(), versions::cuda_stream_getter, calls.get_stream_);
  if (look_up(library.get(), "gst_cuda_context_get_handle", calls.get_handle_) &&
      look_up(library.get(), "gst_cuda_buffer_pool_get_type", calls.pool_type_) &&
      (has_streams ? look_up(library.get(), "gst_cuda_allocator_alloc", calls.allocate_on_stream_)
                   : look_up(library.get(), "gst_cuda_allocator_alloc", calls.allocate_))) {
    return &found.emplace(calls);
  }
  return nullptr;
}

// GstCudaBufferPool's `dispose` drops this reference.
void GstCuda::set_context(GstBufferPool* pool, GstObject* context) {
  reinterpret_cast<versions::GstCudaPoolPrefix*>(pool)->context = retain(context).release();
}

GstCuda::Stream GstCuda::stream_in(GstStructure* config) const {
  GstMiniObject* stream = get_stream_ == nullptr ? nullptr : get_stream_(config);
  return stream == nullptr ? nullptr : Stream{stream, gst_mini_object_unref};
}

// This bypasses GstCudaBufferPool, because from 1.24 its allocator caches released memory instead of freeing
// it.
Owned<GstBuffer> GstCuda::allocate(GstObject* context, const Stream& stream,
                                   const GstVideoInfo& format) const {
  const auto allocator = adopt(gst_allocator_find("gst.cuda.memory"));
  if (!allocator) {
    return nullptr;
  }
  auto memory =
      adopt(allocate_ != nullptr ? allocate_(allocator.get(), context, &format)
                                 : allocate_on_stream_(allocator.get(), context, stream.get(), &format));
  if (!memory) {
    return nullptr;
  }
  GstVideoInfo layout = reinterpret_cast<versions::GstCudaMemoryPrefix*>(memory.get())->info;
  auto buffer = adopt(gst_buffer_new());
  gst_buffer_append_memory(buffer.get(), memory.release());
  gst_buffer_add_video_meta_full(buffer.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_INFO_FORMAT(&format),
                                 format.width, format.height, GST_VIDEO_INFO_N_PLANES(&format), layout.offset,
                                 layout.stride);
  return buffer;
}

}  // namespace tidepool::gst
