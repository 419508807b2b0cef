#include "service/net/remote/signature.h"

#include <array>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/chrono.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "service/net/url.h"

namespace tidepool::remote {
namespace {

using Buffer = std::array<unsigned char, EVP_MAX_MD_SIZE>;

std::string in_hex(std::string_view bytes) {
  return fmt::format(
      "{:02x}", fmt::join(std::span{reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size()}, ""));
}

/// With the algorithms that every build has, OpenSSL fails only when it runs out of memory.
void expect(bool succeeded) {
  if (!succeeded) {
    throw std::bad_alloc{};
  }
}

std::string hmac(const std::string& key, std::string_view data) {
  Buffer mac{};
  unsigned size = 0;
  expect(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
              reinterpret_cast<const unsigned char*>(data.data()), data.size(), mac.data(),
              &size) != nullptr);
  return {mac.begin(), mac.begin() + size};
}

}  // namespace

std::string encoded_path(const std::string& path) {
  return boost::algorithm::replace_all_copy(net::percent_encoded(path), "%2F", "/");
}

std::string canonical_query(const Fields& query) {
  std::string text;
  for (const auto& [name, value] : query) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "&", net::percent_encoded(name),
                        net::percent_encoded(value));
  }
  return text;
}

Digest::Digest() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  expect(context_ && EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1);
}

std::optional<Digest> Digest::md5() {
  Digest digest;
  if (EVP_DigestInit_ex(digest.context_.get(), EVP_md5(), nullptr) != 1) {
    return std::nullopt;
  }
  return digest;
}

Digest& Digest::add(std::string_view data) {
  expect(EVP_DigestUpdate(context_.get(), data.data(), data.size()) == 1);
  return *this;
}

std::string Digest::finish() {
  Buffer sum{};
  unsigned size = 0;
  expect(EVP_DigestFinal_ex(context_.get(), sum.data(), &size) == 1);
  return {sum.begin(), sum.begin() + size};
}

std::string Digest::hex() { return in_hex(finish()); }

std::string Digest::base64() {
  const std::string sum = finish();
  Buffer encoded{};
  const int size = EVP_EncodeBlock(encoded.data(), reinterpret_cast<const unsigned char*>(sum.data()),
                                   static_cast<int>(sum.size()));
  return {encoded.begin(), encoded.begin() + size};
}

Fields signed_headers(Signable request, const Credentials& credentials, const std::string& region,
                      std::chrono::system_clock::time_point time) {
  const std::string stamp =
      fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(std::chrono::system_clock::to_time_t(time)));
  const std::string day = stamp.substr(0, stamp.find('T'));
  Fields& headers = request.headers;
  headers["x-amz-date"] = stamp;
  headers["x-amz-content-sha256"] = request.payload_hash;
  if (!credentials.session_token.empty()) {
    headers["x-amz-security-token"] = credentials.session_token;
  }
  std::string lines;
  std::string names;
  for (const auto& [name, value] : headers) {
    lines += fmt::format("{}:{}\n", name, value);
    names += fmt::format("{}{}", names.empty() ? "" : ";", name);
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, request.path, canonical_query(request.query),
                  lines, names, request.payload_hash);
  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  const std::string key =
      hmac(hmac(hmac(hmac("AWS4" + credentials.secret_access_key, day), region), "s3"), "aws4_request");
  const std::string subject =
      fmt::format("AWS4-HMAC-SHA256\n{}\n{}\n{}", stamp, scope, Digest{}.add(canonical).hex());
  headers["authorization"] = fmt::format("AWS4-HMAC-SHA256 Credential={}/{}, SignedHeaders={}, Signature={}",
                                         credentials.access_key_id, scope, names, in_hex(hmac(key, subject)));
  return std::move(request.headers);
}

}  // namespace tidepool::remote
