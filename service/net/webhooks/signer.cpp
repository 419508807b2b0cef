#include "service/net/webhooks/signer.h"

#include <array>

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include "service/common/errors.h"

namespace tidepool::webhooks {
namespace {

constexpr std::string_view base64_letters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

const unsigned char* bytes_of(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

/// The padding may be left out. Empty when `text` is not base64.
std::string decode_base64(std::string_view text) {
  std::string letters{text.substr(0, text.find_last_not_of('=') + 1)};
  if (letters.find_first_not_of(base64_letters) != std::string::npos || letters.size() % 4 == 1) {
    return {};
  }
  const std::size_t size = letters.size() * 3 / 4;
  letters.resize((letters.size() + 3) / 4 * 4, '=');
  std::string decoded(letters.size(), '\0');
  const int written = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()), bytes_of(letters),
                                      static_cast<int>(letters.size()));
  // OpenSSL counts the padding as zero bytes.
  decoded.resize(written < 0 ? 0 : size);
  return decoded;
}

}  // namespace

Result<Signer> Signer::from_secret(std::string_view secret) {
  if (!secret.starts_with(encoded_prefix)) {
    return Signer{std::string{secret}};
  }
  std::string key = decode_base64(secret.substr(encoded_prefix.size()));
  if (key.empty()) {
    return fail(errc::invalid_setting, "the webhook secret starts with whsec_, but the rest is not base64");
  }
  return Signer{std::move(key)};
}

Result<std::vector<std::string>> Signer::headers(std::string_view id, jobs::Time time,
                                                 std::string_view body) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
  std::vector lines{fmt::format("webhook-id: {}", id), fmt::format("webhook-timestamp: {}", seconds)};
  if (key_.empty()) {
    return lines;
  }
  const std::string content = fmt::format("{}.{}.{}", id, seconds, body);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> mac{};
  if (HMAC(EVP_sha256(), key_.data(), static_cast<int>(key_.size()), bytes_of(content), content.size(),
           mac.data(), nullptr) == nullptr) {
    return fail(errc::internal, "OpenSSL could not sign the call");
  }
  std::array<char, 2 * mac.size()> encoded{};
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(encoded.data()), mac.data(), mac.size());
  lines.push_back(fmt::format("webhook-signature: v1,{}", encoded.data()));
  return lines;
}

}  // namespace tidepool::webhooks
