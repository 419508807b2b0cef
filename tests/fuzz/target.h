#pragma once

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <fmt/format.h>
#include <tidepool/pool/error.h>

namespace tidepool::test {

/// Each target defines this. It gives one input to a parser, and checks what must hold for any input.
void fuzz(std::string_view input);

/// Aborts, as libFuzzer expects, unless the property holds. `seen` is printed with it.
inline void require(bool holds, std::string_view property, std::string_view seen = {}) {
  if (!holds) {
    fmt::print(stderr, "this does not hold: {}\n{}\n", property, seen);
    std::abort();
  }
}

/// Bad input is never the product's fault, and sending it again cannot help.
inline void require_clear_refusal(const Error& error) {
  require(!error.code.empty() && !error.message.empty(), "a refusal has a code and a message", error.code);
  require(!error.is(errc::internal) && !error.retryable, "a refusal blames the input", error.message);
}

}  // namespace tidepool::test
