#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// What the kernel could give to new allocations now without swapping, within the limits of this process's
/// cgroups.
[[nodiscard]] Bytes available_memory();

/// What this process has resident now, apart from shared memory, as which a GPU's mapped surfaces appear.
[[nodiscard]] Bytes resident_memory();
/// The same with each page divided among the processes that share it. This walks the page tables, so it is
/// slow.
[[nodiscard]] std::optional<Bytes> proportional_memory();

/// The most that this process has had resident, as the kernel observed it.
[[nodiscard]] std::optional<Bytes> peak_resident_memory();

/// What the kernel has moved of this process's memory to swap.
[[nodiscard]] Bytes swapped_memory();

/// What this process has allocated that is private and writable, whether or not it is resident.
[[nodiscard]] std::optional<Bytes> private_memory();

/// What this process has locked with `mlock`.
[[nodiscard]] Bytes locked_memory();

/// Whether the kernel gives transparent huge pages to memory that has not asked for them.
[[nodiscard]] bool huge_pages_everywhere();

/// How long this process's threads have run, together.
[[nodiscard]] std::chrono::nanoseconds processor_time();

/// The CPUs that this thread may run on, or fewer if its cgroups' quota keeps fewer busy. Codecs size their
/// thread pools by it.
[[nodiscard]] std::uint32_t usable_cpus();
/// The machine's, whoever may use them.
[[nodiscard]] std::uint32_t online_cpus();

}  // namespace tidepool::host
