#include "tests/support/render-node/general_registers.h"

#include <algorithm>

#include "tests/support/render-node/command.h"

namespace render_node {
namespace {

constexpr uint32_t kFirstOffset = 0x600;
constexpr uint32_t kEndOffset = 0x680;
constexpr uint64_t kAllOnes = ~uint64_t{0};

enum class Operation : uint32_t {
  kLoad = 0x080,
  kLoadInverted = 0x480,
  kLoadZeros = 0x081,
  kLoadOnes = 0x481,
  kAdd = 0x100,
  kSubtract = 0x101,
  kAnd = 0x102,
  kOr = 0x103,
  kXor = 0x104,
  kStore = 0x180,
  kStoreInverted = 0x580,
};

// Instructions number the general registers from zero, and the unit's own from 0x20, in one space.
constexpr size_t kSourceA = 0x20;
constexpr size_t kSourceB = 0x21;
constexpr size_t kAccumulator = 0x31;
constexpr size_t kZeroFlag = 0x32;
constexpr size_t kCarryFlag = 0x33;
using Operands = std::array<uint64_t, 0x40>;

void set_result(Operands& operands, uint64_t result, bool carry = false) {
  operands[kAccumulator] = result;
  operands[kZeroFlag] = result == 0 ? kAllOnes : 0;
  operands[kCarryFlag] = carry ? kAllOnes : 0;
}

void execute(uint32_t instruction, Operands& operands) {
  uint64_t& target = operands[bits(instruction, 19, 10) % operands.size()];
  const uint64_t source = operands[bits(instruction, 9, 0) % operands.size()];
  const uint64_t a = operands[kSourceA];
  const uint64_t b = operands[kSourceB];
  switch (Operation{bits(instruction, 31, 20)}) {
    case Operation::kLoad:
    case Operation::kStore:
      target = source;
      break;
    case Operation::kLoadInverted:
    case Operation::kStoreInverted:
      target = ~source;
      break;
    case Operation::kLoadZeros:
      target = 0;
      break;
    case Operation::kLoadOnes:
      target = kAllOnes;
      break;
    case Operation::kAdd:
      set_result(operands, a + b, a + b < a);
      break;
    case Operation::kSubtract:
      set_result(operands, a - b, a < b);
      break;
    case Operation::kAnd:
      set_result(operands, a & b);
      break;
    case Operation::kOr:
      set_result(operands, a | b);
      break;
    case Operation::kXor:
      set_result(operands, a ^ b);
      break;
  }
}

bool is_general(uint32_t offset) { return offset >= kFirstOffset && offset < kEndOffset; }
size_t index_of(uint32_t offset) { return (offset - kFirstOffset) / sizeof(uint64_t); }
int shift_of(uint32_t offset) { return offset % sizeof(uint64_t) == 0 ? 0 : 32; }

}  // namespace

std::optional<uint32_t> GeneralRegisters::read(uint32_t offset) const {
  if (!is_general(offset)) {
    return std::nullopt;
  }
  return static_cast<uint32_t>(values_[index_of(offset)] >> shift_of(offset));
}

void GeneralRegisters::write(uint32_t offset, uint32_t value) {
  if (is_general(offset)) {
    uint64_t& whole = values_[index_of(offset)];
    whole &= ~(uint64_t{UINT32_MAX} << shift_of(offset));
    whole |= uint64_t{value} << shift_of(offset);
  }
}

void GeneralRegisters::calculate(std::span<const uint32_t> instructions) {
  Operands operands{};
  std::ranges::copy(values_, operands.begin());
  for (const uint32_t instruction : instructions) {
    execute(instruction, operands);
  }
  std::copy_n(operands.begin(), values_.size(), values_.begin());
}

}  // namespace render_node
