#include "service/queue/hashes.h"

#include <array>
#include <new>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

namespace tidepool::store {
namespace {

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string sha256_hex(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // It fails only when memory runs out. Going on would give every text the same hash.
  if (SHA256(bytes_of(text), text.size(), digest.data()) == nullptr) {
    throw std::bad_alloc{};
  }
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace

std::string to_hex(std::string_view bytes) {
  return fmt::format("{:02x}", fmt::join(bytes_of(bytes), bytes_of(bytes) + bytes.size(), ""));
}

std::string request_hash(std::string_view request) { return "sha256:" + sha256_hex(request); }

std::string path_hashes(const std::vector<std::string>& outputs) {
  std::vector<std::string> entries;
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    const std::string_view path = outputs[index];
    for (std::size_t length = 1; length <= path.size(); ++length) {
      if (const bool whole = length == path.size(); whole || path[length] == '/') {
        entries.push_back(fmt::format(R"(["{}",{:d},{}])", sha256_hex(path.substr(0, length)), whole, index));
      }
    }
  }
  return fmt::format("[{}]", fmt::join(entries, ","));
}

}  // namespace tidepool::store
