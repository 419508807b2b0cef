#pragma once

#include <array>
#include <cstdint>

#include "tests/support/render-node/address_space.h"
#include "tests/support/render-node/av1_encoder.h"
#include "tests/support/render-node/coded_frame.h"
#include "tests/support/render-node/command.h"

namespace render_node {

/// The fixed-function units, for the length of one batch: MFX (H.264), HCP (HEVC and VP9), AVP (AV1) and the
/// HuC microcontroller. They do just enough for the driver to believe that a frame was encoded. Decoding
/// needs nothing.
class VideoEngine {
 public:
  /// Borrows `memory`.
  explicit VideoEngine(AddressSpace& memory) : memory_(memory), av1_(memory) {}

  /// Ignores any command that has no visible effect.
  void execute(const Command& command);

  /// The status register at the engine-relative `offset`. Asking for the frame's size writes the frame out.
  uint32_t read_register(uint32_t offset);

 private:
  void begin_frame(uint64_t output_address);
  void run_huc();

  AddressSpace& memory_;
  Av1Encoder av1_;
  CodedFrame frame_;
  uint64_t output_address_ = 0;
  uint32_t vp9_header_size_bit_ = 0;
  uint32_t huc_firmware_ = 0;
  std::array<uint64_t, 16> huc_regions_{};
};

}  // namespace render_node
