#pragma once

#include <cstdint>
#include <optional>

#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// What the kernel could give to new allocations now without swapping.
[[nodiscard]] Bytes available_memory();

/// The most that this process has had resident, as the kernel observed it.
[[nodiscard]] std::optional<Bytes> peak_resident_memory();

/// The CPUs that this thread may run on; codecs size their thread pools by it.
[[nodiscard]] std::uint32_t usable_cpus();

}  // namespace tidepool::host
