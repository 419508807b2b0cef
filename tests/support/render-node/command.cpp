#include "tests/support/render-node/command.h"

namespace render_node {
namespace {

enum class Client : uint32_t { kMemoryInterface = 0, kBlitter = 2, kPipeline = 3 };
enum class Pipeline : uint32_t { kSingleDword = 1, kMedia = 2 };

// Memory-interface commands below this one are a header alone.
constexpr Opcode kFirstWithOperands{0x10};

Client client_of(uint32_t header) { return Client{bits(header, 31, 29)}; }

Opcode opcode_of(uint32_t header) {
  return Opcode{bits(header, 31, client_of(header) == Client::kMemoryInterface ? 23 : 16)};
}

// A header ends in the command's length less two, in a field whose width depends on the command.
size_t stated_length(uint32_t header, int width) { return bits(header, width - 1, 0) + 2; }

size_t memory_interface_length(uint32_t header) {
  switch (const Opcode opcode = opcode_of(header)) {
    case Opcode::kStoreDataImm:
      return stated_length(header, 10);
    case Opcode::kFlushDw:
      return stated_length(header, 6);
    default:
      return opcode < kFirstWithOperands ? 1 : stated_length(header, 8);
  }
}

size_t pipeline_length(uint32_t header) {
  const Pipeline pipeline{bits(header, 28, 27)};
  if (pipeline == Pipeline::kSingleDword) {
    return 1;
  }
  const Opcode opcode = opcode_of(header);
  const bool is_walker = opcode == Opcode::kGpgpuWalker || opcode == Opcode::kComputeWalker;
  return stated_length(header, pipeline == Pipeline::kMedia && !is_walker ? 12 : 8);
}

std::optional<size_t> length_in_dwords(uint32_t header) {
  switch (client_of(header)) {
    case Client::kMemoryInterface:
      return memory_interface_length(header);
    case Client::kBlitter:
      return stated_length(header, 8);
    case Client::kPipeline:
      return pipeline_length(header);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Command> Command::decode(std::span<const std::byte> memory) {
  const std::span dwords(reinterpret_cast<const uint32_t*>(memory.data()), memory.size() / sizeof(uint32_t));
  const auto length = dwords.empty() ? std::nullopt : length_in_dwords(dwords.front());
  if (!length || *length > dwords.size()) {
    return std::nullopt;
  }
  return Command(dwords.first(*length));
}

Opcode Command::opcode() const { return opcode_of(header()); }

}  // namespace render_node
