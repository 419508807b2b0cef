// The encoding of Gen12 GPU commands. Names follow Intel's, less the MI_ prefix.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace render_node {

/// Bits `high` down to `low` of `word`, the way Intel's manuals name a field.
constexpr uint32_t bits(uint32_t word, int high, int low) { return word >> low & ~0U >> (31 - high + low); }
constexpr bool bit(uint32_t word, int position) { return bits(word, position, position) != 0; }

/// The commands that the emulator acts on, or must know in order to step over. Others keep their numbers.
enum class Opcode : uint32_t {
  // Memory interface: header bits 31 to 23.
  kNoop = 0x00,
  kBatchBufferEnd = 0x0a,
  kMath = 0x1a,
  kStoreDataImm = 0x20,
  kLoadRegisterImm = 0x22,
  kStoreRegisterMem = 0x24,
  kFlushDw = 0x26,
  kLoadRegisterMem = 0x29,
  kLoadRegisterReg = 0x2a,
  kCopyMemMem = 0x2e,
  kAtomic = 0x2f,
  kBatchBufferStart = 0x31,
  kConditionalBatchBufferEnd = 0x36,

  // Pipelines: header bits 31 to 16.
  kMfxIndObjBaseAddrState = 0x7003,
  kMfxPakInsertObject = 0x7048,
  kVdencWalkerState = 0x7087,
  kGpgpuWalker = 0x7105,
  kAvpPipeBufAddrState = 0x7182,
  kAvpIndObjBaseAddrState = 0x7183,
  kAvpTileCoding = 0x7195,
  kAvpPakInsertObject = 0x71a2,
  kComputeWalker = 0x7202,
  kHcpIndObjBaseAddrState = 0x7383,
  kHcpPakInsertObject = 0x73a2,
  kHcpVp9PicState = 0x73b0,
  kHucImemState = 0x7581,
  kHucVirtualAddrState = 0x7584,
  kHucStart = 0x75a1,
  kPipeControl = 0x7a00,
};

/// A view of one command in a batch: a header dword and its operands.
class Command {
 public:
  /// Decodes the command at the start of `memory`, which is dword-aligned. Empty if it is truncated or
  /// invalid.
  static std::optional<Command> decode(std::span<const std::byte> memory);

  Opcode opcode() const;
  uint32_t header() const { return dwords_.front(); }
  size_t size_bytes() const { return dwords_.size_bytes(); }

  /// The header is dword 0. Dwords past the end read as zero.
  uint32_t dword(size_t index) const { return index < dwords_.size() ? dwords_[index] : 0; }

  /// The address or value in dwords `index` and `index + 1`.
  uint64_t qword(size_t index) const { return dword(index) | uint64_t{dword(index + 1)} << 32; }

  std::span<const uint32_t> dwords_from(size_t index) const {
    return index < dwords_.size() ? dwords_.subspan(index) : std::span<const uint32_t>();
  }

 private:
  explicit Command(std::span<const uint32_t> dwords) : dwords_(dwords) {}

  std::span<const uint32_t> dwords_;
};

}  // namespace render_node
