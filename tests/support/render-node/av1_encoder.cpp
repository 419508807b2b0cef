#include "tests/support/render-node/av1_encoder.h"

#include <array>

#include "tests/support/render-node/coded_frame.h"

namespace render_node {
namespace {

// Where AVP_IND_OBJ_BASE_ADDR_STATE and AVP_PIPE_BUF_ADDR_STATE keep their addresses.
constexpr size_t kAvpOutputDword = 1;
constexpr size_t kTileRecordDword = 194;

// The fields of a tile's record: its length with any headers in front of it, and without.
constexpr uint64_t kTileLengthOffset = 8;
constexpr uint64_t kTileDataLengthOffset = 12;

constexpr uint32_t kTileDataBytes = 4096;

}  // namespace

void Av1Encoder::execute(const Command& command) {
  switch (command.opcode()) {
    case Opcode::kAvpPipeBufAddrState:
      record_address_ = command.qword(kTileRecordDword);
      break;
    case Opcode::kAvpIndObjBaseAddrState:
      output_address_ = command.qword(kAvpOutputDword);
      break;
    case Opcode::kAvpTileCoding:
      begin_tile(command);
      break;
    case Opcode::kAvpPakInsertObject: {
      const std::vector<std::byte> header = inserted_bytes(command);
      frame_.insert(frame_.end(), header.begin(), header.end());
      break;
    }
    // The other encoders have this command too, and a decoder's tiles have none.
    case Opcode::kVdencWalkerState:
      if (in_tile_) {
        write_tile();
      }
      break;
    default:
      break;
  }
}

void Av1Encoder::begin_tile(const Command& tile_coding) {
  const bool starts_frame = bits(tile_coding.dword(1), 11, 0) == 0;
  if (starts_frame) {
    frame_.clear();
  }
  tile_start_ = frame_.size();
  ends_tile_group_ = bit(tile_coding.dword(4), 28);
  in_tile_ = true;
}

void Av1Encoder::write_tile() {
  if (!ends_tile_group_) {
    const std::array tile_size_minus_1{kTileDataBytes - 1};
    const auto field = std::as_bytes(std::span(tile_size_minus_1));
    frame_.insert(frame_.end(), field.begin(), field.end());
  }
  frame_.resize(frame_.size() + kTileDataBytes, kFiller);
  memory_.write(output_address_, frame_);
  memory_.write32(record_address_ + kTileLengthOffset, static_cast<uint32_t>(frame_.size() - tile_start_));
  memory_.write32(record_address_ + kTileDataLengthOffset, kTileDataBytes);
  in_tile_ = false;
}

}  // namespace render_node
