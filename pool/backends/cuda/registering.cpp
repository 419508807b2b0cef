#include <utility>

#include <tidepool/cuda/pinned.h>

#include "pool/backends/cuda/context.h"
#include "pool/backends/cuda/pinned_ranges.h"
#include "pool/backends/cuda/pinner.h"

namespace tidepool::cuda {
namespace {

// The exact range is registered, not its whole pages. The driver refuses a copy that starts inside a
// registration and runs past its end, which would break copies of a neighbouring buffer on the last page.
Result<> register_range(const Context& context, std::span<std::byte> range) {
  return in_context(context, [&](const Driver& cu) -> Result<> {
    const CUresult code = cu.host_register.function(range.data(), range.size(), register_portable);
    auto registered = check(code, cu.host_register.name);
    if (code == status::host_memory_already_registered || code == status::invalid_value) {
      return fail(errc::invalid_memory, registered.error().message);
    }
    return registered;
  });
}

/// A destroyed context loses its registrations. This detects that without using the possibly dangling handle.
bool context_was_destroyed(const Context& context, std::byte* memory) {
  CUcontext owner = nullptr;
  const CUresult code =
      (*driver())->pointer_attribute.function(&owner, pointer_context, reinterpret_cast<CUdeviceptr>(memory));
  return code == status::invalid_value || (code == CUDA_SUCCESS && owner != context.handle());
}

void unregister(const Context& context, std::byte* memory) {
  if (context.is_kept_alive() || !context_was_destroyed(context, memory)) {
    (void)in_context(context, [&](const Driver& cu) { return cu.host_unregister(memory); });
  }
}

class RegisteringPinner final : public detail::Pinner {
 public:
  explicit RegisteringPinner(Context context) : context_(std::move(context)) {}

  Result<std::shared_ptr<void>> pin(std::span<std::byte> range, Reservation& reservation) const override {
    static auto& registered = *new PinnedRanges;  // Never destroyed: frames may be freed during exit.
    return registered.hold(
        range, reservation, [&](std::span<std::byte>) { return register_range(context_, range); },
        [context = context_, range](std::span<std::byte>) { unregister(context, range.data()); });
  }

 private:
  Context context_;
};

}  // namespace

std::shared_ptr<const detail::Pinner> registering_pinner(Context context) {
  return std::make_shared<RegisteringPinner>(std::move(context));
}

}  // namespace tidepool::cuda
