#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <tidepool/pool/bytes.h>
#include <tl/expected.hpp>

namespace tidepool {

/// One kind of failure. Codes are stable; messages are not. Each layer declares its kinds in `errc`, and
/// later versions may add more.
struct ErrorKind {
  std::string_view code;
  /// The same request may succeed later.
  bool retryable = false;
};

namespace errc {
/// The request cannot fit the limit, whatever others release.
inline constexpr ErrorKind budget_too_small{"budget_too_small"};
/// The request fits the limit, but others hold the memory now.
inline constexpr ErrorKind budget_busy{"budget_busy", true};
/// The request waited for holders that were waiting for its own memory. It fails so that they can continue.
inline constexpr ErrorKind budget_deadlock{"budget_deadlock", true};
/// A holder uses more than its plan and the budget has no room for the excess, so it must stop.
inline constexpr ErrorKind over_budget{"over_budget", true};
/// A named budget cannot be opened or written.
inline constexpr ErrorKind budget_unavailable{"budget_unavailable"};
/// A size does not fit in 64 bits.
inline constexpr ErrorKind size_overflow{"size_overflow"};
/// The kernel or a driver refused an allocation that the budget allowed.
inline constexpr ErrorKind out_of_memory{"out_of_memory", true};
/// The setting is valid, but the engine or the GPU cannot honour it.
inline constexpr ErrorKind unsupported_setting{"unsupported_setting"};
/// The engine, or a codec or an element that it needs, is not in this build or not on this machine.
inline constexpr ErrorKind engine_unavailable{"engine_unavailable"};
/// There is no such GPU, or its driver is missing or too old.
inline constexpr ErrorKind device_unavailable{"device_unavailable"};
/// In turn: the GPU accepted no work for a long time, did not finish its work, or failed in another way.
inline constexpr ErrorKind gpu_busy{"gpu_busy", true};
inline constexpr ErrorKind gpu_hang{"gpu_hang", true};
inline constexpr ErrorKind gpu_failed{"gpu_failed", true};
/// A GPU codec reached the end of the stream without putting out the frames that it was given.
inline constexpr ErrorKind frames_lost{"frames_lost", true};
/// The caller asked for the work or the wait to stop.
inline constexpr ErrorKind cancelled{"cancelled"};
/// The fault is in Tidepool or its environment, not in the request.
inline constexpr ErrorKind internal{"internal", true};
}  // namespace errc

/// The details of an error that is caused by a lack of memory.
struct Shortfall {
  /// As `Domain::name` gives it.
  std::string domain;
  Bytes needed;
  Bytes available;
};

struct Error {
  /// The `code` of an `ErrorKind`.
  std::string code;
  /// A description for display. Its wording may change.
  std::string message;
  bool retryable = false;
  /// JSON pointer to the field of a job that is at fault; empty when none is.
  std::string field;
  std::optional<Shortfall> shortfall;

  [[nodiscard]] bool is(const ErrorKind& kind) const { return code == kind.code; }
};

/// A value or an `Error`. Test it before using `*` or `->`; `error()` has the failure. Tidepool throws
/// nothing of its own, though `std::bad_alloc` may pass through it.
template <class T = void>
using Result = tl::expected<T, Error>;

/// These convert to a failed `Result` of any type.
[[nodiscard]] inline tl::unexpected<Error> fail(Error error) { return tl::unexpected{std::move(error)}; }

[[nodiscard]] inline tl::unexpected<Error> fail(const ErrorKind& kind, std::string message,
                                                std::string field = {}) {
  return fail(Error{std::string{kind.code}, std::move(message), kind.retryable, std::move(field), {}});
}

}  // namespace tidepool
