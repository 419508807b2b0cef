#include "service/queue/request_hash.h"

#include <array>
#include <new>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/sha.h>

namespace tidepool::store {

std::string request_hash(std::string_view request) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  // It fails only for want of memory. Going on would give all requests one hash.
  if (SHA256(reinterpret_cast<const unsigned char*>(request.data()), request.size(), digest.data()) ==
      nullptr) {
    throw std::bad_alloc{};
  }
  return fmt::format("sha256:{:02x}", fmt::join(digest, ""));
}

}  // namespace tidepool::store
