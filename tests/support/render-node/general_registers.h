#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace render_node {

/// An engine's sixteen 64-bit general-purpose registers, and the arithmetic unit that works on them.
class GeneralRegisters {
 public:
  uint64_t operator[](size_t index) const { return values_.at(index); }

  /// The half register at the engine-relative `offset`, or nothing if that is not one of these.
  std::optional<uint32_t> read(uint32_t offset) const;

  /// Does nothing if `offset` is not one of these.
  void write(uint32_t offset, uint32_t value);

  /// Runs the instructions of an MI_MATH command.
  void calculate(std::span<const uint32_t> instructions);

 private:
  std::array<uint64_t, 16> values_{};
};

}  // namespace render_node
