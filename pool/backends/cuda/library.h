#pragma once

#include <string>
#include <utility>

#include <tidepool/pool/error.h>

namespace tidepool::cuda {

/// One of NVIDIA's shared libraries. It is never unloaded, since the driver leaves threads running.
class Library {
 public:
  /// Looks where the dynamic loader does, then where container platforms mount the driver. Fails with
  /// `device_unavailable`.
  [[nodiscard]] static Result<Library> open(const std::string& name);
  /// Whether anything in this process has loaded it.
  [[nodiscard]] static bool is_loaded(const std::string& name);

  /// Sets the `function` of each call to the symbol that its `name` names. Fails with `device_unavailable`
  /// at the first that is missing.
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
  Library(std::string name, void* handle) : name_(std::move(name)), handle_(handle) {}
  [[nodiscard]] Result<void*> find(const char* symbol) const;

  std::string name_;
  void* handle_;
};

}  // namespace tidepool::cuda
