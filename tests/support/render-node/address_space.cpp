#include "tests/support/render-node/address_space.h"

#include <algorithm>
#include <cstring>
#include <iterator>

namespace render_node {
namespace {

// Addresses arrive sign-extended to 64 bits.
constexpr uint64_t kAddressMask = (AddressSpace::kSize - 1) & ~uint64_t{3};

}  // namespace

void AddressSpace::bind(uint64_t address, GemObject& object) { objects_[address & kAddressMask] = &object; }

std::span<std::byte> AddressSpace::from(uint64_t address) const {
  address &= kAddressMask;
  const auto above = objects_.upper_bound(address);
  if (above == objects_.begin()) {
    return {};
  }
  const auto& [start, object] = *std::prev(above);
  const std::span<std::byte> contents = object->bytes();
  return contents.subspan(std::min<uint64_t>(address - start, contents.size()));
}

uint32_t AddressSpace::read32(uint64_t address) const {
  uint32_t value = 0;
  if (const auto source = from(address); source.size() >= sizeof value) {
    std::memcpy(&value, source.data(), sizeof value);
  }
  return value;
}

uint64_t AddressSpace::read64(uint64_t address) const {
  return read32(address) | uint64_t{read32(address + sizeof(uint32_t))} << 32;
}

void AddressSpace::write(uint64_t address, std::span<const std::byte> data) {
  const auto target = from(address);
  std::copy_n(data.begin(), std::min(data.size(), target.size()), target.begin());
}

}  // namespace render_node
