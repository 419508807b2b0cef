#pragma once

#include <algorithm>

#include <fmt/format.h>
#include <tidepool/pipeline/errors.h>

#include "pool/backends/host/system.h"

// Limits the memory of a probe. What a header needs is unknown until it is read, so a probe starts with room
// for an ordinary file, and is repeated with more if it asks for more.
namespace tidepool::pipeline {

/// The size of a process that has loaded the codec libraries and has not opened a file yet.
inline constexpr Bytes probe_process_bytes = mib(48);
/// This is enough for the index of a three-hour film, or for one decoded picture at 1080p.
inline constexpr Bytes usual_probe_room = mib(32);
/// No probe gets more, whatever the budget.
inline constexpr Bytes largest_probe_room = gib(1);

/// A probe fails with this when it needs more room, and the error's shortfall gives the least that it needs.
/// Users never see it.
inline constexpr ErrorKind probe_needs_room{"probe_needs_room"};

struct ProbeLimit {
  /// What the probe may allocate for the input: its index, cover art and tags, and a decoded picture.
  Bytes room = usual_probe_room;
  /// True if the process does nothing else, so that the kernel can enforce the room. Otherwise only the sizes
  /// that the header states are checked against it.
  bool owns_process = false;
};

/// Calls `probe` with the usual room, and again with more for as long as it fails with `probe_needs_room`.
/// `probe` must reserve the memory itself. The room is bounded by `host_limit` and by the machine's available
/// memory.
template <class Probe>
[[nodiscard]] auto with_probe_room(Bytes host_limit, const Probe& probe) -> decltype(probe(Bytes{})) {
  for (Bytes room = usual_probe_room;;) {
    auto outcome = probe(room);
    if (outcome || !outcome.error().is(probe_needs_room)) {
      return outcome;
    }
    const Bytes needed = std::max(outcome.error().shortfall->needed, room + Bytes{1});
    const Bytes whole = (probe_process_bytes + needed).rounded_up(mib(1));
    const std::string what = fmt::format("{} needs at least {} bytes ({}) of host memory",
                                         outcome.error().message, whole.count(), to_string(whole));
    if (needed > largest_probe_room) {
      return fail(errc::input_unsupported,
                  fmt::format("{}, and no probe may take more than {}", what,
                              to_string(probe_process_bytes + largest_probe_room)),
                  "/input");
    }
    const Bytes limit = std::min(host_limit, host::available_memory());
    if (probe_process_bytes + needed > limit) {
      auto refused = fail(limit == host_limit ? errc::budget_too_small : errc::out_of_memory,
                          fmt::format("{}, but {} {} bytes ({})", what,
                                      limit == host_limit ? "the budget is" : "the machine or its cgroup has",
                                      limit.count(), to_string(limit)),
                          "/input");
      refused.value().shortfall = Shortfall{"host", whole, limit};
      return refused;
    }
    // A probe whose allocation the kernel refused cannot say how much it lacked, so its room is doubled.
    const Bytes next = needed == room + Bytes{1} ? room * 2 : needed + usual_probe_room / 2;
    room = std::min({next, limit - probe_process_bytes, largest_probe_room});
  }
}

}  // namespace tidepool::pipeline
