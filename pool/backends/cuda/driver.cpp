#include "pool/backends/cuda/driver.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace tidepool::cuda {
namespace {

const ErrorKind& kind_of(CUresult code) {
  if (code == status::out_of_memory) {
    return errc::out_of_memory;
  }
  if (code == status::no_device || code == status::invalid_device || code == status::devices_unavailable) {
    return errc::device_unavailable;
  }
  return code == CUDA_ERROR_LAUNCH_TIMEOUT ? errc::gpu_hang : errc::gpu_failed;
}

std::string explain(const Driver* cu, CUresult code, std::string_view call) {
  const char* name = nullptr;
  const char* text = nullptr;
  if (cu != nullptr && cu->error_name.function(code, &name) == CUDA_SUCCESS &&
      cu->error_string.function(code, &text) == CUDA_SUCCESS) {
    return fmt::format("{} failed: {} ({})", call, text, name);
  }
  return fmt::format("{} failed with status {}", call, static_cast<int>(code));
}

Result<Driver> load() {
  Driver cu;
  const auto bound = DriverLibrary::open(driver_library).and_then([&](const DriverLibrary& library) {
    return library.bind(cu.init, cu.error_name, cu.error_string, cu.device_count, cu.device_get,
                        cu.device_name, cu.device_uuid, cu.device_attribute, cu.device_total_memory,
                        cu.device_can_access_peer, cu.primary_retain, cu.primary_release, cu.context_create,
                        cu.context_destroy, cu.context_push, cu.context_pop, cu.context_device,
                        cu.context_set_limit, cu.context_enable_peer, cu.stream_create, cu.stream_destroy,
                        cu.stream_synchronize, cu.memory_allocate, cu.memory_free, cu.memory_info,
                        cu.memory_range, cu.host_register, cu.host_unregister, cu.pointer_attribute,
                        cu.copy_2d, cu.copy_peer);
  });
  if (!bound) {
    return fail(bound.error());
  }
  if (const CUresult code = cu.init.function(0); code != CUDA_SUCCESS) {
    return fail(errc::device_unavailable, "no NVIDIA GPU can be used: " + explain(&cu, code, cu.init.name));
  }
  return cu;
}

}  // namespace

Result<DriverLibrary> DriverLibrary::open(const std::string& name) {
  std::string why;
  for (const char* folder : {"", "/usr/local/nvidia/lib64/", "/usr/local/nvidia/lib/"}) {
    if (void* handle = ::dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL)) {
      return DriverLibrary{name, handle};
    }
    if (const char* error = ::dlerror(); error != nullptr && why.empty()) {
      why = error;
    }
  }
  return fail(
      errc::device_unavailable,
      fmt::format("NVIDIA's driver is not installed, or {} is not on the library path ({})", name, why));
}

bool DriverLibrary::is_loaded(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr && ::dlclose(handle) == 0;
}

Result<void*> DriverLibrary::find(const char* symbol) const {
  if (void* found = ::dlsym(handle_, symbol)) {
    return found;
  }
  return fail(errc::device_unavailable,
              fmt::format("NVIDIA's driver is too old: {} has no {}", name_, symbol));
}

Result<const Driver*> driver() {
  // This is never destroyed, because frames may be freed while the process exits.
  static const auto& loaded = *new Result<Driver>{load()};
  return loaded.map([](const Driver& cu) { return &cu; });
}

Result<> check(CUresult code, std::string_view call) {
  if (code == CUDA_SUCCESS) {
    return {};
  }
  return fail(kind_of(code), explain(driver().value_or(nullptr), code, call));
}

}  // namespace tidepool::cuda
