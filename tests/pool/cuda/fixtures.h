#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>

#include <gtest/gtest.h>
#include <tidepool/pool/budget.h>

namespace tidepool {

inline void PrintTo(Bytes bytes, std::ostream* out) { *out << bytes.count() << " bytes"; }

namespace test {

/// The value, or the end of the test.
template <class T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error{result.error().code + ": " + result.error().message};
  }
  if constexpr (!std::is_void_v<T>) {
    return std::move(*result);
  }
}

/// The error's code, or `ok`.
template <class T>
std::string outcome(const Result<T>& result) {
  return result ? "ok" : result.error().code;
}

/// A budget with one holder.
struct Purse {
  explicit Purse(Bytes limit = gib(1)) : budget(Limits{limit, limit}) {}

  [[nodiscard]] Bytes charged() const { return budget.snapshot().allocated[Domain::host()]; }
  [[nodiscard]] Bytes peak() const { return budget.snapshot().peak_allocated[Domain::host()]; }

  Budget budget;
  Reservation reservation = must(budget.reserve({.holder = "test"}));
};

}  // namespace test
}  // namespace tidepool
