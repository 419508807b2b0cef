#include "pool/backends/cuda/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

namespace tidepool::cuda {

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

}  // namespace tidepool::cuda
