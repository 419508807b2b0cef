#pragma once

#include <cstdint>

#include "tests/support/render-node/address_space.h"
#include "tests/support/render-node/coded_frame.h"
#include "tests/support/render-node/command.h"

namespace render_node {

/// The fixed-function units, for the length of one batch: MFX (H.264), HCP (HEVC) and the HuC
/// microcontroller. They do just enough for the driver to believe that a frame was encoded. Decoding needs
/// nothing.
class VideoEngine {
 public:
  /// Borrows `memory`.
  explicit VideoEngine(AddressSpace& memory) : memory_(memory) {}

  /// Ignores any command that has no visible effect.
  void execute(const Command& command);

  /// The status register at the engine-relative `offset`. Asking for the frame's size writes the frame out.
  uint32_t read_register(uint32_t offset);

 private:
  void begin_frame(uint64_t output_address);
  void run_huc();

  AddressSpace& memory_;
  CodedFrame frame_;
  uint64_t output_address_ = 0;
  uint32_t huc_firmware_ = 0;
  uint64_t huc_input_batch_ = 0;
  uint64_t huc_output_batch_ = 0;
};

}  // namespace render_node
