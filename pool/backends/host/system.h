#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include <tidepool/pool/bytes.h>

namespace tidepool::host {

/// The memory available for new allocations without swapping, within the limits of this process's cgroups.
[[nodiscard]] Bytes available_memory();

/// This process's resident memory without shared memory, which is where mapped GPU surfaces are counted.
[[nodiscard]] Bytes resident_memory();
/// Like `resident_memory`, with each page divided among the processes that share it (PSS). This walks the
/// page tables, so it is slow.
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

/// The CPU time of all of this process's threads.
[[nodiscard]] std::chrono::nanoseconds processor_time();

/// The number of CPUs in this thread's affinity mask, or its cgroups' quota if that is smaller. Codecs size
/// their thread pools by it.
[[nodiscard]] std::uint32_t usable_cpus();
/// The number of online CPUs, regardless of affinity and quotas.
[[nodiscard]] std::uint32_t online_cpus();

}  // namespace tidepool::host
