#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tests/support/render-node/command.h"

namespace render_node {

/// This byte replaces coded picture data. No run of it can be mistaken for a start code.
inline constexpr std::byte kFiller{0x55};

/// The header that a *_PAK_INSERT_OBJECT command carries. The rest of a partial byte is set, as CABAC
/// alignment requires.
std::vector<std::byte> inserted_bytes(const Command& command);

/// Builds what an encoder outputs for one frame: the real headers that the driver supplies, with filler where
/// the slice data belongs. Parsers and muxers accept it; a decoder will not.
class CodedFrame {
 public:
  /// Appends the header bits of an MFX_ or HCP_PAK_INSERT_OBJECT command.
  void insert(const Command& command);

  /// Writes a length into the 16 bits at `bit_offset`, where VP9's uncompressed header ends in the size of
  /// the compressed one. Parsers reject the zero that the driver leaves there.
  void state_vp9_header_size(size_t bit_offset);

  /// Ends the frame, and may be repeated. The bytes are valid until the next change.
  std::span<const std::byte> finish();

 private:
  void append_escaped(std::span<const std::byte> data);

  std::vector<std::byte> bytes_;
};

}  // namespace render_node
