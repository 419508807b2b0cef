#include "api/http/files/link_signer.h"

#include <algorithm>

#include <boost/algorithm/hex.hpp>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "api/http/problem.h"

// A signature is `1.EXPIRY.SUBJECT.MAC`. The 1 is the format's version, and the expiry is in seconds since
// 1970. The subject is `f` for a file or `s` for a series, the path, a null and the folder. The last two
// parts are in base64url.
namespace tidepool::http {
namespace {

constexpr std::string_view link_version = "1.";

const unsigned char* unsigned_bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string to_base64url(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), unsigned_bytes(bytes),
                  static_cast<int>(bytes.size()));
  text.resize((bytes.size() * 4 + 2) / 3);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

/// Only for what `to_base64url` has written.
std::string from_base64url(std::string text) {
  const std::size_t size = text.size() * 3 / 4;
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.resize((text.size() + 3) / 4 * 4, '=');
  std::string bytes(text.size(), '\0');
  EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), unsigned_bytes(text),
                  static_cast<int>(text.size()));
  bytes.resize(size);
  return bytes;
}

std::string hmac_sha256_of(std::string_view key, std::string_view text) {
  std::string mac(SHA256_DIGEST_LENGTH, '\0');
  // It fails only when memory runs out. Going on would give every link the same signature.
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), unsigned_bytes(text), text.size(),
           reinterpret_cast<unsigned char*>(mac.data()), nullptr) == nullptr) {
    throw std::bad_alloc{};
  }
  return mac;
}

std::string with_link_mac(std::string_view claims, const std::string& secret, const std::string& token) {
  return fmt::format("{}.{}", claims, to_base64url(hmac_sha256_of(hmac_sha256_of(secret, token), claims)));
}

/// `claims` has been verified, so it is well formed.
LinkGrant grant_in(std::string_view claims) {
  claims.remove_prefix(link_version.size());
  const std::size_t dot = claims.find('.');
  const std::string subject = from_base64url(std::string{claims.substr(dot + 1)});
  const std::chrono::seconds expiry{store::to_integer(claims.substr(0, dot)).value_or(0)};
  const std::size_t null = subject.find('\0');
  return {std::chrono::sys_seconds{expiry}, subject.substr(1, null - 1), subject.starts_with('s'),
          subject.substr(null + 1)};
}

}  // namespace

LinkSigner::LinkSigner(store::Database& database, std::vector<std::string> tokens)
    : database_(database), tokens_(std::move(tokens)) {}

Result<std::string> LinkSigner::secret() {
  if (const std::scoped_lock lock{mutex_}; !secret_.empty()) {
    return secret_;
  }
  std::string proposal(SHA256_DIGEST_LENGTH, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(proposal.data()), SHA256_DIGEST_LENGTH) != 1) {
    return fail(errc::internal, "OpenSSL has no random bytes");
  }
  return database_.link_secret(boost::algorithm::hex_lower(proposal)).map([&](const store::Rows& rows) {
    const std::scoped_lock lock{mutex_};
    return secret_ = rows.at(0).at(0);
  });
}

Result<std::string> LinkSigner::sign(const LinkGrant& grant, const std::string& token) {
  const std::string subject =
      (grant.is_series ? 's' : 'f') + grant.path.native() + '\0' + grant.folder.native();
  const std::string claims = fmt::format("{}{}.{}", link_version, grant.expires_at.time_since_epoch().count(),
                                         to_base64url(subject));
  return secret().map(
      [&](const std::string& key) { return with_link_mac(claims, key, tokens_.empty() ? "" : token); });
}

Result<LinkGrant> LinkSigner::verify(std::string_view signature, std::chrono::sys_seconds now) {
  return secret().and_then([&](const std::string& key) -> Result<LinkGrant> {
    const std::string_view claims = signature.substr(0, signature.rfind('.'));
    const auto is_signed_with = [&](const std::string& token) {
      const std::string expected = with_link_mac(claims, key, token);
      return expected.size() == signature.size() &&
             CRYPTO_memcmp(expected.data(), signature.data(), expected.size()) == 0;
    };
    bool is_signed = tokens_.empty() && is_signed_with("");
    for (const std::string& token : tokens_) {
      is_signed |= !token.empty() && is_signed_with(token);
    }
    if (!is_signed || !claims.starts_with(link_version)) {
      return fail(errc::link_invalid, "this service did not sign the link, or its token has been withdrawn");
    }
    LinkGrant grant = grant_in(claims);
    if (now >= grant.expires_at) {
      return fail(errc::link_expired, "the link has expired");
    }
    return grant;
  });
}

}  // namespace tidepool::http
