#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tidepool/pool/domain.h>
#include <tidepool/pool/error.h>

namespace tidepool {

/// Why a stage holds memory. Later versions may add reasons.
namespace reason {
inline constexpr const char* references = "references";
inline constexpr const char* reordering = "reordering";
inline constexpr const char* lookahead = "lookahead";
inline constexpr const char* async_depth = "async_depth";
inline constexpr const char* threads = "threads";
inline constexpr const char* queue = "queue";
/// The frame is being written, or is on its way from one stage to the next.
inline constexpr const char* in_flight = "in_flight";
/// The stage asks for the frames without giving a reason.
inline constexpr const char* declared = "declared";
/// The user gave the number.
inline constexpr const char* configured = "configured";
/// The pool grew by these frames before the stage stopped starving.
inline constexpr const char* learned = "learned";
/// Memory that a codec, a driver or the process holds outside the pools.
inline constexpr const char* codec = "codec";
inline constexpr const char* driver = "driver";
inline constexpr const char* process = "process";
/// A GPU encoder's reconstructed pictures, its bitstream buffers, and freed memory that its driver caches.
inline constexpr const char* reconstruction = "reconstruction";
inline constexpr const char* coded_buffers = "coded_buffers";
inline constexpr const char* driver_cache = "driver_cache";
/// What earlier jobs used beyond the other terms, and the safety margin that applies until one was measured.
inline constexpr const char* measured = "measured";
inline constexpr const char* margin = "margin";
}  // namespace reason

/// A setting that saves one frame each time that it is lowered by one.
struct Lever {
  std::string setting;
  /// The current value, and the value below which nothing more is saved.
  std::uint32_t value = 0;
  std::uint32_t least = 0;
};

/// Frames that one stage holds, for one reason.
struct Need {
  std::string stage;
  /// A constant from `reason`, or a word of your own.
  std::string reason;
  std::uint32_t frames = 0;
  std::optional<Lever> lever;
};

[[nodiscard]] std::uint64_t total_frames(std::span<const Need> needs);

/// One pool of equal frames, and the needs of every stage that holds them.
struct PoolNeeds {
  Domain domain;
  /// What one frame really costs, padding and the driver's rounding included.
  Bytes frame_bytes;
  /// Without these frames the pipeline stalls.
  std::vector<Need> floor;
  /// These frames only improve throughput.
  std::vector<Need> headroom;
};

/// Memory that a stage allocates itself, outside any pool.
struct Overhead {
  Domain domain;
  std::string stage;
  std::string reason;
  Bytes bytes;
};

/// One line of a plan.
struct Term {
  enum class Kind { floor, headroom, overhead };

  Domain domain;
  Kind kind = Kind::floor;
  std::string stage;
  std::string reason;
  /// Zero for an overhead.
  std::uint32_t frames = 0;
  /// The size of all the term's frames together.
  Bytes bytes;
};

/// The memory of a pipeline, term by term.
struct Plan {
  std::vector<Term> terms;

  /// The sum of the terms of one kind.
  [[nodiscard]] Demand sum(Term::Kind kind) const;
  /// The pools' floors plus the overheads. With less memory the job stalls.
  [[nodiscard]] Demand floor() const;
  /// The most that the job will use: the floor and the headroom.
  [[nodiscard]] Demand total() const;
};

/// A pure function. Fails with `size_overflow` when a term or a sum is too large to represent.
[[nodiscard]] Result<Plan> make_plan(std::span<const PoolNeeds> pools,
                                     std::span<const Overhead> overheads = {});

/// Formats needs for a message: `x264enc0 lookahead 60, x264enc0 in flight 1`.
[[nodiscard]] std::string describe(std::span<const Need> needs);

/// The highest value of a lever that brings a pool's floor within `available`, as `x264enc0 rc-lookahead=19`.
/// Empty when no single lever is enough.
[[nodiscard]] std::optional<std::string> setting_that_fits(const PoolNeeds& pool, Bytes available);

}  // namespace tidepool
