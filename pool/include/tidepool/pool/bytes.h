#pragma once

#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool {

/// A size in bytes whose arithmetic cannot wrap.
///
/// A sum or product that does not fit becomes `Bytes::overflow()` and stays so through all later arithmetic,
/// so one check after a calculation covers every step. Plans and budgets refuse that value. A difference
/// stops at zero.
class Bytes {
 public:
  constexpr Bytes() = default;
  constexpr explicit Bytes(std::uint64_t count) : count_(count) {}

  static constexpr Bytes overflow() { return Bytes{std::numeric_limits<std::uint64_t>::max()}; }

  [[nodiscard]] constexpr std::uint64_t count() const { return count_; }
  [[nodiscard]] constexpr bool overflowed() const { return *this == overflow(); }

  /// Rounds up to a multiple of `unit`, which must not be zero.
  [[nodiscard]] constexpr Bytes rounded_up(Bytes unit) const {
    const std::uint64_t rest = count_ % unit.count_;
    return rest == 0 ? *this : *this + Bytes{unit.count_ - rest};
  }

  friend constexpr Bytes operator+(Bytes a, Bytes b) {
    std::uint64_t sum = 0;
    return __builtin_add_overflow(a.count_, b.count_, &sum) ? overflow() : Bytes{sum};
  }
  friend constexpr Bytes operator-(Bytes a, Bytes b) {
    return a.overflowed() ? a : Bytes{a > b ? a.count_ - b.count_ : 0};
  }
  friend constexpr Bytes operator*(Bytes a, std::uint64_t factor) {
    std::uint64_t product = 0;
    return a.overflowed() || __builtin_mul_overflow(a.count_, factor, &product) ? overflow() : Bytes{product};
  }
  /// `divisor` must not be zero.
  friend constexpr Bytes operator/(Bytes a, std::uint64_t divisor) {
    return a.overflowed() ? a : Bytes{a.count_ / divisor};
  }
  constexpr Bytes& operator+=(Bytes other) { return *this = *this + other; }
  constexpr bool operator==(const Bytes&) const = default;
  constexpr auto operator<=>(const Bytes&) const = default;

 private:
  std::uint64_t count_ = 0;
};

constexpr Bytes kib(std::uint64_t count) { return Bytes{count} * 1024; }
constexpr Bytes mib(std::uint64_t count) { return kib(count) * 1024; }
constexpr Bytes gib(std::uint64_t count) { return mib(count) * 1024; }

/// Reads `1048576`, `512MiB`, `2G` or `1.5 gb`. `K`, `M`, `G` and `T`, alone or with `iB`, are powers of
/// 1024; with `B` they are powers of 1000. Letter case is ignored. Empty for anything else, or a size too
/// large.
[[nodiscard]] std::optional<Bytes> parse_bytes(std::string_view text);

/// Formats a size for display: `512 B`, `28.0 MiB`, `1.25 GiB`.
[[nodiscard]] std::string to_string(Bytes bytes);

}  // namespace tidepool
