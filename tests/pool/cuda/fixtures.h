#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include <gtest/gtest.h>
#include <tidepool/pool/budget.h>

#include "tests/support/service/scratch.h"

namespace tidepool {

inline void PrintTo(Bytes bytes, std::ostream* out) { *out << bytes.count() << " bytes"; }

namespace test {

/// The error's code, or `ok`.
template <class T>
std::string outcome(const Result<T>& result) {
  return result ? "ok" : result.error().code;
}

/// A budget with one holder.
struct TestBudget {
  explicit TestBudget(Bytes limit = gib(1)) : budget(Limits{limit, limit}) {}

  [[nodiscard]] Bytes charged() const { return budget.snapshot().allocated[Domain::host()]; }
  [[nodiscard]] Bytes peak() const { return budget.snapshot().peak_allocated[Domain::host()]; }

  Budget budget;
  Reservation reservation = must(budget.reserve({.holder = "test"}));
};

}  // namespace test
}  // namespace tidepool
