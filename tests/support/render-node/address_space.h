#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "tests/support/render-node/gem.h"

namespace render_node {

/// Memory as one batch sees it: the objects submitted with it, where the driver pinned them. As on a GPU's
/// scratch page, stray reads give zero and stray writes are lost.
class AddressSpace {
 public:
  static constexpr uint64_t kSize = uint64_t{1} << 48;

  /// Borrows `object`.
  void bind(uint64_t address, GemObject& object);

  /// The bytes from `address` to the end of the object there; empty if there is none. The two low bits of an
  /// address are ignored, because commands keep flags in them.
  std::span<std::byte> from(uint64_t address) const;

  uint32_t read32(uint64_t address) const;
  uint64_t read64(uint64_t address) const;

  /// Writes as much of `data` as fits in the object at `address`.
  void write(uint64_t address, std::span<const std::byte> data);
  void write32(uint64_t address, uint32_t value) { write(address, std::as_bytes(std::span(&value, 1))); }
  void write64(uint64_t address, uint64_t value) { write(address, std::as_bytes(std::span(&value, 1))); }

 private:
  std::map<uint64_t, GemObject*> objects_;
};

}  // namespace render_node
