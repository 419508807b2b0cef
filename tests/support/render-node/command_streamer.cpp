#include "tests/support/render-node/command_streamer.h"

#include <optional>
#include <vector>

#include "tests/support/render-node/command.h"
#include "tests/support/render-node/general_registers.h"
#include "tests/support/render-node/video_engine.h"

namespace render_node {
namespace {

// This is far more than any frame takes. The limit replaces the kernel's hang check.
constexpr int kMaxCommands = 2'000'000;

// A nested batch that a GPU kernel or the HuC should have filled stays zeroed, without even an end command.
// This many consecutive no-ops are treated as the end of such a batch.
constexpr int kBlankBatchNoops = 256;

// These bits of an offset identify the emulated registers, whichever engine they belong to.
constexpr uint32_t kRegisterOffsetMask = 0xffc;

enum class PostSync : uint32_t { kWriteImmediate = 1, kWriteTimestamp = 3 };
enum class Comparison : uint32_t { kGreater, kGreaterOrEqual, kLess, kLessOrEqual, kEqual, kNotEqual };
enum class AtomicOperation : uint32_t {
  kAnd = 1,
  kOr = 2,
  kXor = 3,
  kMove = 4,
  kIncrement = 5,
  kDecrement = 6,
  kAdd = 7,
  kSubtract = 8,
  kCompareAndWrite = 0xe,
};

bool holds(Comparison comparison, uint32_t left, uint32_t right) {
  switch (comparison) {
    case Comparison::kGreater:
      return left > right;
    case Comparison::kGreaterOrEqual:
      return left >= right;
    case Comparison::kLess:
      return left < right;
    case Comparison::kLessOrEqual:
      return left <= right;
    case Comparison::kEqual:
      return left == right;
    case Comparison::kNotEqual:
      return left != right;
  }
  return false;
}

uint64_t apply(AtomicOperation operation, uint64_t current, uint64_t operand, uint64_t replacement) {
  switch (operation) {
    case AtomicOperation::kAnd:
      return current & operand;
    case AtomicOperation::kOr:
      return current | operand;
    case AtomicOperation::kXor:
      return current ^ operand;
    case AtomicOperation::kMove:
      return operand;
    case AtomicOperation::kIncrement:
      return current + 1;
    case AtomicOperation::kDecrement:
      return current - 1;
    case AtomicOperation::kAdd:
      return current + operand;
    case AtomicOperation::kSubtract:
      return current - operand;
    case AtomicOperation::kCompareAndWrite:
      return current == operand ? replacement : current;
  }
  return current;
}

class CommandStreamer {
 public:
  CommandStreamer(AddressSpace& memory, uint64_t start, uint64_t& timestamp)
      : memory_(memory), timestamp_(timestamp), video_(memory), positions_{start} {}

  bool finished() const { return positions_.empty(); }

  void step() {
    const std::optional<Command> command = Command::decode(memory_.from(positions_.back()));
    noops_ = command && command->opcode() == Opcode::kNoop ? noops_ + 1 : 0;
    if (!command || (noops_ > kBlankBatchNoops && positions_.size() > 1)) {
      leave_batch();
      return;
    }
    positions_.back() += command->size_bytes();
    execute(*command);
  }

 private:
  void execute(const Command& command) {
    switch (command.opcode()) {
      case Opcode::kBatchBufferStart:
        enter_batch(command);
        break;
      case Opcode::kBatchBufferEnd:
        leave_batch();
        break;
      case Opcode::kConditionalBatchBufferEnd:
        end_unless_condition_holds(command);
        break;
      case Opcode::kStoreDataImm:
        memory_.write(command.qword(1), std::as_bytes(command.dwords_from(3)));
        break;
      case Opcode::kCopyMemMem:
        memory_.write32(command.qword(1), memory_.read32(command.qword(3)));
        break;
      case Opcode::kStoreRegisterMem:
        memory_.write32(command.qword(2), read_register(command.dword(1)));
        break;
      case Opcode::kLoadRegisterMem:
        write_register(command.dword(1), memory_.read32(command.qword(2)));
        break;
      case Opcode::kLoadRegisterReg:
        write_register(command.dword(2), read_register(command.dword(1)));
        break;
      case Opcode::kLoadRegisterImm:
        for (auto pairs = command.dwords_from(1); pairs.size() >= 2; pairs = pairs.subspan(2)) {
          write_register(pairs[0], pairs[1]);
        }
        break;
      case Opcode::kMath:
        registers_.calculate(command.dwords_from(1));
        break;
      case Opcode::kAtomic:
        atomic(command);
        break;
      case Opcode::kFlushDw:
        flush(command);
        break;
      case Opcode::kPipeControl:
        pipe_control(command);
        break;
      default:
        video_.execute(command);
        break;
    }
  }

  void enter_batch(const Command& command) {
    const bool returns_here = bit(command.header(), 22);
    if (!returns_here) {
      positions_.pop_back();
    }
    positions_.push_back(command.qword(1));
  }

  void leave_batch() {
    positions_.pop_back();
    noops_ = 0;
  }

  // An encoder uses this command and the atomics to skip unneeded passes, and still count each frame once.
  void end_unless_condition_holds(const Command& command) {
    const bool mask_follows_value = bit(command.header(), 19);
    const bool ends_this_level_only = bit(command.header(), 18);
    const uint64_t address = command.qword(2);
    const uint32_t mask = mask_follows_value ? memory_.read32(address + sizeof(uint32_t)) : UINT32_MAX;
    if (holds(Comparison{bits(command.header(), 14, 12)}, memory_.read32(address) & mask, command.dword(1))) {
      return;
    }
    if (ends_this_level_only) {
      leave_batch();
    } else {
      positions_.clear();
    }
  }

  void atomic(const Command& command) {
    constexpr size_t kOperandRegister = 0;
    constexpr size_t kReplacementRegister = 4;
    const AtomicOperation operation{bits(command.header(), 12, 8)};
    const bool is_64_bit = bit(command.header(), 13);
    const bool operand_is_inline = bit(command.header(), 18);
    const uint64_t address = command.qword(1);
    const uint64_t operand = operand_is_inline ? command.dword(3) : registers_[kOperandRegister];
    const uint64_t replacement = registers_[kReplacementRegister];
    if (is_64_bit) {
      memory_.write64(address, apply(operation, memory_.read64(address), operand, replacement));
    } else {
      const uint64_t result = apply(operation, memory_.read32(address), operand & UINT32_MAX, replacement);
      memory_.write32(address, static_cast<uint32_t>(result));
    }
  }

  void flush(const Command& command) {
    constexpr uint64_t kFlagBits = 7;
    if (PostSync{bits(command.header(), 15, 14)} == PostSync::kWriteImmediate) {
      memory_.write(command.qword(1) & ~kFlagBits, std::as_bytes(command.dwords_from(3)));
    }
  }

  void pipe_control(const Command& command) {
    switch (PostSync{bits(command.dword(1), 15, 14)}) {
      case PostSync::kWriteImmediate:
        memory_.write64(command.qword(2), command.qword(4));
        break;
      case PostSync::kWriteTimestamp:
        // Motion search and lookahead run as C-for-Media tasks, which are finished once this is written.
        memory_.write64(command.qword(2), ++timestamp_);
        break;
    }
  }

  uint32_t read_register(uint32_t offset) {
    const std::optional<uint32_t> general = registers_.read(offset & kRegisterOffsetMask);
    return general ? *general : video_.read_register(offset & kRegisterOffsetMask);
  }

  void write_register(uint32_t offset, uint32_t value) {
    registers_.write(offset & kRegisterOffsetMask, value);
  }

  AddressSpace& memory_;
  uint64_t& timestamp_;
  GeneralRegisters registers_;
  VideoEngine video_;
  std::vector<uint64_t> positions_;  // The next command at each level of nesting, innermost last.
  int noops_ = 0;
};

}  // namespace

bool run_batch(AddressSpace& memory, uint64_t start, uint64_t& timestamp) {
  CommandStreamer streamer(memory, start, timestamp);
  for (int count = 0; count < kMaxCommands && !streamer.finished(); ++count) {
    streamer.step();
  }
  return streamer.finished();
}

}  // namespace render_node
