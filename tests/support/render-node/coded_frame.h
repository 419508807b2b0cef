#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tests/support/render-node/command.h"

namespace render_node {

/// Builds what an encoder outputs for one frame: the real headers that the driver supplies, with filler where
/// the slice data belongs. Parsers and muxers accept it; a decoder will not.
class CodedFrame {
 public:
  /// Appends the header bits of an MFX_ or HCP_PAK_INSERT_OBJECT command.
  void insert(const Command& command);

  /// Ends the frame, and may be repeated. The bytes are valid until the next change.
  std::span<const std::byte> finish();

 private:
  void append_escaped(std::span<const std::byte> data);

  std::vector<std::byte> bytes_;
};

}  // namespace render_node
