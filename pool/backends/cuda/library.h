#pragma once

#include <string>
#include <utility>

#include <tidepool/pool/error.h>

namespace tidepool::cuda {

/// One of NVIDIA's shared libraries. It is never unloaded, since the driver leaves threads running.
class DriverLibrary {
 public:
  /// Searches the dynamic loader's path, then the folders where container platforms mount the driver. Fails
  /// with `device_unavailable`.
  [[nodiscard]] static Result<DriverLibrary> open(const std::string& name);
  /// Whether anything in this process has loaded it.
  [[nodiscard]] static bool is_loaded(const std::string& name);

  /// Looks up each call's `name` and stores the symbol in its `function`. Fails with `device_unavailable` at
  /// the first symbol that is missing.
  template <class... Calls>
  [[nodiscard]] Result<> bind(Calls&... calls) const {
    Result<> bound;
    const auto bind_one = [&](auto& call) {
      bound = find(call.name).map(
          [&](void* symbol) { call.function = reinterpret_cast<decltype(call.function)>(symbol); });
      return bound.has_value();
    };
    return (bind_one(calls) && ...) ? Result<>{} : bound;
  }

 private:
  DriverLibrary(std::string name, void* handle) : name_(std::move(name)), handle_(handle) {}
  [[nodiscard]] Result<void*> find(const char* symbol) const;

  std::string name_;
  void* handle_;
};

}  // namespace tidepool::cuda
