#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tests/support/render-node/address_space.h"
#include "tests/support/render-node/command.h"

namespace render_node {

/// The AVP unit, which encodes AV1 a tile at a time. The driver does not learn a frame's size from a
/// register, as it does for the other codecs. It adds up a record that the unit writes for each tile, and
/// fails the frame if one is empty.
class Av1Encoder {
 public:
  /// Borrows `memory`.
  explicit Av1Encoder(AddressSpace& memory) : memory_(memory) {}

  /// Ignores any command that has no visible effect.
  void execute(const Command& command);

 private:
  void begin_tile(const Command& tile_coding);
  void write_tile();

  AddressSpace& memory_;
  uint64_t output_address_ = 0;
  uint64_t record_address_ = 0;
  std::vector<std::byte> frame_;
  size_t tile_start_ = 0;
  bool in_tile_ = false;
  bool ends_tile_group_ = false;
};

}  // namespace render_node
