#include "tests/support/render-node/ioctls.h"

#include <algorithm>
#include <cerrno>
#include <span>

#include <fcntl.h>
#include <libdrm/i915_drm.h>

#include "tests/support/render-node/address_space.h"
#include "tests/support/render-node/command_streamer.h"
#include "tests/support/render-node/queries.h"

namespace render_node {
namespace {

// An object's offset for mmap() on the node is its handle, shifted by this much.
constexpr int kMapOffsetShift = 32;

// Requests are told apart by number alone. Extended forms share it and only append to the argument.
constexpr unsigned long number(unsigned long request) { return _IOC_NR(request); }

// The class of the first region that the request lists. The kernel places the object there if it has room.
uint16_t preferred_memory(const drm_i915_gem_create_ext& args) {
  for (const auto* extension = reinterpret_cast<const i915_user_extension*>(args.extensions);
       extension != nullptr;
       extension = reinterpret_cast<const i915_user_extension*>(extension->next_extension)) {
    const auto* list = reinterpret_cast<const drm_i915_gem_create_ext_memory_regions*>(extension);
    if (extension->name == I915_GEM_CREATE_EXT_MEMORY_REGIONS && list->num_regions > 0) {
      return reinterpret_cast<const drm_i915_gem_memory_class_instance*>(list->regions)->memory_class;
    }
  }
  return I915_MEMORY_CLASS_SYSTEM;
}

// One request in progress. Its handlers return zero or an errno value.
class Request {
 public:
  Request(KernelState& kernel, HandleTable& handles, const Ioctl& call)
      : kernel_(kernel), handles_(handles), call_(call) {}

  IoctlResult handle() {
    const int error = dispatch();
    return {.error = error, .block_until = block_until_};
  }

 private:
  using Object = std::shared_ptr<GemObject>;

  template <typename Argument>
  Argument& argument() const {
    return *static_cast<Argument*>(call_.argument);
  }

  // Calls a handler whose argument names an object.
  template <typename Argument>
  int on_object(int (Request::*handler)(const Object&, Argument&)) {
    const Object object = handles_.find(argument<Argument>().handle);
    return object ? (this->*handler)(object, argument<Argument>()) : ENOENT;
  }

  int dispatch() {
    const GpuProfile& gpu = kernel_.settings.gpu;
    switch (number(call_.request)) {
      case number(DRM_IOCTL_VERSION):
        return get_version(argument<drm_version>());
      case number(DRM_IOCTL_I915_GETPARAM):
        return get_parameter(gpu, argument<drm_i915_getparam>());
      case number(DRM_IOCTL_I915_QUERY):
        return answer_query(gpu, argument<drm_i915_query>());
      case number(DRM_IOCTL_I915_GEM_GET_APERTURE):
        return get_aperture(argument<drm_i915_gem_get_aperture>());
      case number(DRM_IOCTL_I915_GET_RESET_STATS):
        return get_reset_statistics(argument<drm_i915_reset_stats>());
      case number(DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM):
        return get_context_parameter(gpu, argument<drm_i915_gem_context_param>());

      // Every batch brings its own addresses and runs at once, so contexts need nothing but a number.
      case number(DRM_IOCTL_I915_GEM_CONTEXT_CREATE):
        argument<drm_i915_gem_context_create>().ctx_id = ++kernel_.last_context_id;
        return 0;
      case number(DRM_IOCTL_I915_GEM_VM_CREATE):
        argument<drm_i915_gem_vm_control>().vm_id = ++kernel_.last_context_id;
        return 0;
      case number(DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM):
      case number(DRM_IOCTL_I915_GEM_CONTEXT_DESTROY):
      case number(DRM_IOCTL_I915_GEM_VM_DESTROY):
      case number(DRM_IOCTL_I915_GEM_SW_FINISH):
        return 0;

      // System and device memory are one heap here.
      case number(DRM_IOCTL_I915_GEM_CREATE):
        return create(argument<drm_i915_gem_create>(), I915_MEMORY_CLASS_SYSTEM);
      case number(DRM_IOCTL_I915_GEM_CREATE_EXT):
        return create(argument<drm_i915_gem_create>(), preferred_memory(argument<drm_i915_gem_create_ext>()));
      case number(DRM_IOCTL_I915_GEM_USERPTR):
        return wrap_user_memory(argument<drm_i915_gem_userptr>());
      case number(DRM_IOCTL_GEM_CLOSE):
        return handles_.remove(argument<drm_gem_close>().handle) ? 0 : EINVAL;
      case number(DRM_IOCTL_I915_GEM_MADVISE):
        return on_object(&Request::advise);
      case number(DRM_IOCTL_I915_GEM_MMAP_GTT):
        return on_object(&Request::get_map_offset);
      case number(DRM_IOCTL_I915_GEM_SET_TILING):
        return on_object(&Request::set_tiling);
      case number(DRM_IOCTL_I915_GEM_GET_TILING):
        return on_object(&Request::get_tiling);
      case number(DRM_IOCTL_PRIME_HANDLE_TO_FD):
        return on_object(&Request::export_dma_buf);
      case number(DRM_IOCTL_PRIME_FD_TO_HANDLE):
        return import_dma_buf(argument<drm_prime_handle>());

      case number(DRM_IOCTL_I915_GEM_EXECBUFFER2):
        return submit(argument<drm_i915_gem_execbuffer2>());
      case number(DRM_IOCTL_I915_GEM_BUSY):
        return on_object(&Request::is_busy);
      case number(DRM_IOCTL_I915_GEM_SET_DOMAIN):
        return on_object(&Request::set_domain);
      case number(DRM_IOCTL_I915_GEM_WAIT):
        return wait(argument<drm_i915_gem_wait>());
      default:
        return EINVAL;
    }
  }

  int create(drm_i915_gem_create& args, uint16_t memory_class) {
    if (args.size == 0) {
      return EINVAL;
    }
    const Object object = kernel_.heap.allocate(args.size, call_.holder);
    if (!object) {
      return ENOMEM;
    }
    object->memory_class = memory_class;
    args.size = object->size();
    args.handle = handles_.add(object);
    return 0;
  }

  int wrap_user_memory(drm_i915_gem_userptr& args) {
    const std::span memory(reinterpret_cast<std::byte*>(args.user_ptr), args.user_size);
    args.handle = handles_.add(std::make_shared<GemObject>(memory));
    return 0;
  }

  int advise(const Object& object, drm_i915_gem_madvise& args) {
    if (args.madv == I915_MADV_DONTNEED) {
      kernel_.heap.enter_cache(object);
    } else {
      kernel_.heap.leave_cache(object, call_.holder);
    }
    args.retained = object->purged() ? 0 : 1;
    return 0;
  }

  int get_map_offset(const Object& /*object*/, drm_i915_gem_mmap_gtt& args) {
    args.offset = uint64_t{args.handle} << kMapOffsetShift;
    return 0;
  }

  int set_tiling(const Object& object, drm_i915_gem_set_tiling& args) {
    object->tiling_mode = args.tiling_mode;
    args.swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
    return 0;
  }

  int get_tiling(const Object& object, drm_i915_gem_get_tiling& args) {
    args.tiling_mode = object->tiling_mode;
    args.swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
    args.phys_swizzle_mode = I915_BIT_6_SWIZZLE_NONE;
    return 0;
  }

  // A copy of the memfd serves as the dma-buf: it can be mapped, and lseek() gives its size.
  int export_dma_buf(const Object& object, drm_prime_handle& args) {
    const std::optional<FileId> id = anonymous_file_id(object->storage_fd());
    if (!id) {
      return EINVAL;
    }
    args.fd = fcntl(object->storage_fd(), (args.flags & DRM_CLOEXEC) != 0 ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
    if (args.fd < 0) {
      return errno;
    }
    object->exported = true;
    kernel_.exported.emplace(*id, object);
    return 0;
  }

  int import_dma_buf(drm_prime_handle& args) {
    const std::optional<FileId> id = anonymous_file_id(args.fd);
    if (!id || !kernel_.exported.contains(*id)) {
      return EINVAL;
    }
    args.handle = handles_.find_or_add(kernel_.exported.at(*id));
    return 0;
  }

  // The batch runs now. Its objects then look busy for as long as a GPU with one queue would have taken.
  int submit(const drm_i915_gem_execbuffer2& args) {
    const std::span entries(reinterpret_cast<const drm_i915_gem_exec_object2*>(args.buffers_ptr),
                            args.buffer_count);
    if (entries.empty() || (args.flags & I915_EXEC_FENCE_OUT) != 0) {
      return EINVAL;
    }
    const Clock::time_point done_at =
        std::max(kernel_.gpu_idle_at, Clock::now()) + kernel_.settings.batch_time;
    AddressSpace memory;
    for (const auto& entry : entries) {
      const Object object = handles_.find(entry.handle);
      if (!object) {
        return ENOENT;
      }
      if ((entry.flags & EXEC_OBJECT_PINNED) == 0) {
        return EINVAL;  // From Gen12 on, the driver chooses every address and needs no relocation.
      }
      memory.bind(entry.offset, *object);
      object->busy_until = done_at;
    }
    kernel_.gpu_idle_at = done_at;
    ++kernel_.batches;
    const auto& batch = (args.flags & I915_EXEC_BATCH_FIRST) != 0 ? entries.front() : entries.back();
    return run_batch(memory, batch.offset + args.batch_start_offset, kernel_.gpu_timestamp) ? 0 : EIO;
  }

  int is_busy(const Object& object, drm_i915_gem_busy& args) {
    args.busy = object->busy_until > Clock::now() ? 1 : 0;
    return 0;
  }

  int set_domain(const Object& object, drm_i915_gem_set_domain& /*args*/) {
    block_until_ = object->busy_until;
    return 0;
  }

  int wait(const drm_i915_gem_wait& args) {
    const Object object = handles_.find(args.bo_handle);
    if (!object) {
      return ENOENT;
    }
    const Clock::time_point now = Clock::now();
    const std::chrono::nanoseconds timeout(args.timeout_ns);  // Negative for none.
    const bool times_out = timeout.count() >= 0 && timeout < object->busy_until - now;
    block_until_ = times_out ? now + timeout : object->busy_until;
    return times_out ? ETIME : 0;
  }

  KernelState& kernel_;
  HandleTable& handles_;
  const Ioctl& call_;
  std::optional<Clock::time_point> block_until_;
};

}  // namespace

bool is_drm_request(unsigned long request) { return _IOC_TYPE(request) == DRM_IOCTL_BASE; }

bool acquires_memory(unsigned long request) {
  return number(request) == number(DRM_IOCTL_I915_GEM_CREATE) ||
         number(request) == number(DRM_IOCTL_I915_GEM_CREATE_EXT) ||
         number(request) == number(DRM_IOCTL_I915_GEM_MADVISE);
}

IoctlResult handle_ioctl(KernelState& kernel, HandleTable& handles, const Ioctl& call) {
  return Request(kernel, handles, call).handle();
}

std::shared_ptr<GemObject> object_at_map_offset(const HandleTable& handles, uint64_t offset) {
  const auto handle = static_cast<uint32_t>(offset >> kMapOffsetShift);
  return offset == uint64_t{handle} << kMapOffsetShift ? handles.find(handle) : nullptr;
}

}  // namespace render_node
