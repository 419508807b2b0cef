#include "tests/support/render-node/coded_frame.h"

#include <algorithm>
#include <climits>

namespace render_node {
namespace {

constexpr size_t kSliceDataBytes = 16;
constexpr size_t kMinimumFrameBytes = 4096;
constexpr std::byte kEmulationPrevention{0x03};

}  // namespace

std::vector<std::byte> inserted_bytes(const Command& command) {
  const auto payload = command.dwords_from(2);
  if (payload.empty()) {
    return {};
  }
  const uint32_t bits_in_last_dword = bits(command.dword(1), 13, 8);
  constexpr uint32_t kDwordBits = 32;
  const uint32_t unused_bits =
      bits_in_last_dword == 0 ? 0 : kDwordBits - std::min(bits_in_last_dword, kDwordBits);
  const auto used = std::as_bytes(payload).first(payload.size_bytes() - unused_bits / CHAR_BIT);
  std::vector header(used.begin(), used.end());
  header.back() |= static_cast<std::byte>((1U << unused_bits % CHAR_BIT) - 1);
  return header;
}

void CodedFrame::insert(const Command& command) {
  const std::vector<std::byte> header = inserted_bytes(command);
  if (header.empty()) {
    return;
  }
  const uint32_t control = command.dword(1);
  const bool precedes_slice_data = bit(control, 2);
  const bool needs_escaping = bit(control, 3);
  const size_t start_code_bytes = bits(control, 7, 4);

  const auto verbatim =
      std::span(header).first(needs_escaping ? std::min(start_code_bytes, header.size()) : header.size());
  bytes_.insert(bytes_.end(), verbatim.begin(), verbatim.end());
  append_escaped(std::span(header).subspan(verbatim.size()));
  if (precedes_slice_data) {
    bytes_.resize(bytes_.size() + kSliceDataBytes, kFiller);
  }
}

void CodedFrame::state_vp9_header_size(size_t bit_offset) {
  constexpr size_t kFieldBits = 16;
  // Setting the field's lowest bit is enough to make the size non-zero.
  const size_t last_bit = bit_offset + kFieldBits - 1;
  if (last_bit / CHAR_BIT < bytes_.size()) {
    bytes_[last_bit / CHAR_BIT] |= std::byte{0x80} >> last_bit % CHAR_BIT;
  }
}

std::span<const std::byte> CodedFrame::finish() {
  bytes_.resize(std::max(bytes_.size(), kMinimumFrameBytes), kFiller);
  return bytes_;
}

void CodedFrame::append_escaped(std::span<const std::byte> data) {
  int zeros = 0;
  for (const std::byte next : data) {
    if (zeros == 2 && next <= kEmulationPrevention) {
      bytes_.push_back(kEmulationPrevention);
      zeros = 0;
    }
    bytes_.push_back(next);
    zeros = next == std::byte{0} ? zeros + 1 : 0;
  }
}

}  // namespace render_node
