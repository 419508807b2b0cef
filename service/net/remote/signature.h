#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include <tidepool/pool/error.h>

#include "service/net/remote/access.h"

struct evp_md_ctx_st;

// AWS Signature Version 4, as S3 takes it. libcurl has a signer, but before 8.x that does not sort the query
// or normalise the key's percent-encoding.
//
// Running rclone instead would add a process to each job's memory, and would not leave an upload open for
// another node to complete or abort.
//
// Tidepool signs requests itself because Debian 12 has no AWS SDK. The tests check the signer against
// Amazon's published examples, and imitate Amazon's and Google's documented replies with a relay in front of
// SeaweedFS.
namespace tidepool::remote {

using Fields = std::map<std::string, std::string>;

/// Percent-encodes a key, except for its slashes.
[[nodiscard]] std::string encoded_path(const std::string& path);
/// Sorted and escaped, which is how it is both signed and sent.
[[nodiscard]] std::string canonical_query(const Fields& query);

/// An incremental hash. It throws `std::bad_alloc` as `new` does.
class Digest {
 public:
  /// SHA-256.
  Digest();
  /// Empty where OpenSSL is set up to refuse MD5.
  [[nodiscard]] static std::optional<Digest> md5();

  Digest& add(std::string_view data);
  /// Call one of these two, once.
  [[nodiscard]] std::string hex();
  [[nodiscard]] std::string base64();

 private:
  [[nodiscard]] std::string finish();

  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

struct Signable {
  std::string method;
  /// Already escaped.
  std::string path;
  Fields query;
  /// By their names in lower case, `host` among them.
  Fields headers;
  std::string payload_hash;
};

/// The request's headers, with those that sign it.
[[nodiscard]] Fields signed_headers(Signable request, const Credentials& credentials,
                                    const std::string& region, std::chrono::system_clock::time_point time);

}  // namespace tidepool::remote
