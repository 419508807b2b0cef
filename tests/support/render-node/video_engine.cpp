#include "tests/support/render-node/video_engine.h"

namespace render_node {
namespace {

// Where the *_IND_OBJ_BASE_ADDR_STATE commands keep the address of the coded buffer.
constexpr size_t kMfxOutputDword = 21;
constexpr size_t kHcpOutputDword = 9;

constexpr size_t kHucFirmwareDword = 4;
constexpr size_t kVp9HeaderSizeBitDword = 32;

// A batch that a HuC firmware reads from one of its regions, and writes to another once it has edited it.
struct EditedBatch {
  uint32_t firmware;
  size_t from_region;
  size_t to_region;
};

constexpr std::array kEditedBatches{
    EditedBatch{9, 3, 5},   // HEVC rate control: the headers.
    EditedBatch{10, 3, 5},  // The same at low delay.
    EditedBatch{12, 3, 6},  // VP9 rate control: the picture's state.
    EditedBatch{13, 7, 6},  // VP9 probabilities: the picture's state,
    EditedBatch{13, 8, 4},  // and the uncompressed header.
    EditedBatch{19, 8, 9},  // AV1 rate control: the frame header.
};

constexpr uint32_t kHucStatus2 = 0x3b0;
constexpr uint32_t kHucFirmwareLoaded = 0x40;
constexpr uint32_t kFrameBytes = 0x8a0;
constexpr uint32_t kFrameBytesWithoutHeaders = 0x8a4;
constexpr uint32_t kSliceBytes = 0x8d0;
constexpr uint32_t kVp9FrameBytes = 0x8e0;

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
    case Opcode::kHcpVp9PicState:
      vp9_header_size_bit_ = bits(command.dword(kVp9HeaderSizeBitDword), 15, 0);
      break;
    case Opcode::kHucImemState:
      huc_firmware_ = bits(command.dword(kHucFirmwareDword), 7, 0);
      break;
    case Opcode::kHucVirtualAddrState:
      for (size_t region = 0; region < huc_regions_.size(); ++region) {
        huc_regions_.at(region) = huc_region_address(command, region);
      }
      break;
    case Opcode::kHucStart:
      run_huc();
      break;
    default:
      av1_.execute(command);
      break;
  }
}

uint32_t VideoEngine::read_register(uint32_t offset) {
  switch (offset) {
    case kHucStatus2:
      return kHucFirmwareLoaded;
    case kVp9FrameBytes:
      frame_.state_vp9_header_size(vp9_header_size_bit_);
      [[fallthrough]];
    case kFrameBytes:
    case kFrameBytesWithoutHeaders:
    case kSliceBytes: {
      const auto coded = frame_.finish();
      memory_.write(output_address_, coded);
      return static_cast<uint32_t>(coded.size());
    }
    default:
      return 0;  // To the driver, zero means no error and no further pass.
  }
}

void VideoEngine::begin_frame(uint64_t output_address) {
  frame_ = {};
  output_address_ = output_address;
}

// The encoder runs the edited copy. Copying the batch unedited is enough for the headers to arrive.
void VideoEngine::run_huc() {
  for (const EditedBatch& batch : kEditedBatches) {
    if (batch.firmware == huc_firmware_ &&
        huc_regions_.at(batch.from_region) != huc_regions_.at(batch.to_region)) {
      memory_.write(huc_regions_.at(batch.to_region), memory_.from(huc_regions_.at(batch.from_region)));
    }
  }
}

}  // namespace render_node
