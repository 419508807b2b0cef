#include "tests/support/render-node/video_engine.h"

namespace render_node {
namespace {

// Where the *_IND_OBJ_BASE_ADDR_STATE commands keep the address of the coded buffer.
constexpr size_t kMfxOutputDword = 21;
constexpr size_t kHcpOutputDword = 9;

constexpr size_t kHucFirmwareDword = 4;
constexpr uint32_t kHevcRateControlFirmware = 9;
constexpr uint32_t kHevcLowDelayRateControlFirmware = 10;
constexpr size_t kHucInputBatchRegion = 3;
constexpr size_t kHucOutputBatchRegion = 5;

constexpr uint32_t kHucStatus2 = 0x3b0;
constexpr uint32_t kHucFirmwareLoaded = 0x40;
constexpr uint32_t kFrameBytes = 0x8a0;
constexpr uint32_t kFrameBytesWithoutHeaders = 0x8a4;
constexpr uint32_t kSliceBytes = 0x8d0;

uint64_t huc_region_address(const Command& virtual_addr_state, size_t region) {
  constexpr size_t kDwordsPerRegion = 3;
  return virtual_addr_state.qword(1 + kDwordsPerRegion * region);
}

}  // namespace

void VideoEngine::execute(const Command& command) {
  switch (command.opcode()) {
    case Opcode::kMfxIndObjBaseAddrState:
      begin_frame(command.qword(kMfxOutputDword));
      break;
    case Opcode::kHcpIndObjBaseAddrState:
      begin_frame(command.qword(kHcpOutputDword));
      break;
    case Opcode::kMfxPakInsertObject:
    case Opcode::kHcpPakInsertObject:
      frame_.insert(command);
      break;
    case Opcode::kHucImemState:
      huc_firmware_ = bits(command.dword(kHucFirmwareDword), 7, 0);
      break;
    case Opcode::kHucVirtualAddrState:
      huc_input_batch_ = huc_region_address(command, kHucInputBatchRegion);
      huc_output_batch_ = huc_region_address(command, kHucOutputBatchRegion);
      break;
    case Opcode::kHucStart:
      run_huc();
      break;
    default:
      break;
  }
}

uint32_t VideoEngine::read_register(uint32_t offset) {
  switch (offset) {
    case kHucStatus2:
      return kHucFirmwareLoaded;
    case kFrameBytes:
    case kFrameBytesWithoutHeaders:
    case kSliceBytes: {
      const auto coded = frame_.finish();
      memory_.write(output_address_, coded);
      return static_cast<uint32_t>(coded.size());
    }
    default:
      return 0;  // To the driver: no error, and no need for another pass.
  }
}

void VideoEngine::begin_frame(uint64_t output_address) {
  frame_ = {};
  output_address_ = output_address;
}

// HEVC rate control edits the batch that holds the frame's headers, and the encoder runs the edited copy.
// Copying it unedited is enough for the headers to arrive.
void VideoEngine::run_huc() {
  if (huc_firmware_ == kHevcRateControlFirmware || huc_firmware_ == kHevcLowDelayRateControlFirmware) {
    memory_.write(huc_output_batch_, memory_.from(huc_input_batch_));
  }
}

}  // namespace render_node
