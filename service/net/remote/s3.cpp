#include "service/net/remote/s3.h"

#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include "service/net/remote/xml.h"

namespace tidepool::remote {
namespace {

/// A key of 1024 bytes takes three times that when it is escaped.
constexpr Url::Use object_url{"the object's URL", "", 8192};

/// These let the server refuse a body that was damaged in transit.
struct Checksums {
  std::string sha256;
  /// Empty if it is not sent.
  std::string md5;
};

/// DeleteObjects requires `Content-MD5`, and so does every object and part in a bucket with Object Lock.
bool needs_md5(const S3Request& call) { return call.method == "PUT" || call.query.contains("delete"); }

Result<Checksums> checksums_of(const S3Request& call, const RetryingClient& client,
                               const std::stop_token& stop) {
  const Content* body = call.body;
  Digest sha256;
  std::optional<Digest> md5 = needs_md5(call) ? Digest::md5() : std::nullopt;
  std::string part(body == nullptr ? 0 : kib(64).count(), '\0');
  for (Bytes done; body != nullptr && done < body->size();) {
    const Result<std::size_t> got =
        stop.stop_requested() ? fail(errc::cancelled, "cancelled") : read_content(*body, done, part);
    if (!got) {
      return fail(got.error());
    }
    sha256.add({part.data(), *got});
    if (md5) {
      md5->add({part.data(), *got});
    }
    done += Bytes{*got};
    client.options().on_activity();
  }
  return Checksums{sha256.hex(), md5 ? md5->base64() : ""};
}

/// S3 reports some transient faults with a 400 or a 409, and for a long call even with a 200.
Result<TransferReply> check_error_document(TransferReply reply, const S3Request& call) {
  constexpr std::array transient{"RequestTimeout", "ConditionalRequestConflict", "OperationAborted",
                                 "InternalError",  "ServiceUnavailable",         "SlowDown"};
  const std::string code = !reply.succeeded() || call.method == "POST" ? error_code(reply) : "";
  if (std::ranges::count(transient, code) > 0) {
    return fail(errc::remote_unavailable, fmt::format("the server answered {} {}", reply.status, code));
  }
  if (reply.succeeded() && !code.empty()) {
    return fail(s3_refusal(reply));
  }
  return reply;
}

/// A certificate for `*.HOST` does not cover a bucket whose name has a dot.
bool fits_in_host(const std::string& bucket) {
  return bucket.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}

}  // namespace

S3::S3(const AccessSettings& access)
    : endpoint_(access.s3_endpoint),
      region_(access.s3_region),
      addressing_(access.s3_addressing),
      credentials_(access.credentials) {
  if (endpoint_.empty()) {
    endpoint_ =
        fmt::format("https://s3.{}.amazonaws.com{}", region_, region_.starts_with("cn-") ? ".cn" : "");
  } else if (addressing_ == Addressing::automatic) {
    addressing_ = Addressing::path;
  }
  if (endpoint_.ends_with('/')) {
    endpoint_.pop_back();
  }
}

std::string S3::url_of(const ObjectName& name) const {
  const std::string key = encoded_path(name.key);
  if (addressing_ == Addressing::path ||
      (addressing_ == Addressing::automatic && !fits_in_host(name.bucket))) {
    return fmt::format("{}/{}{}{}", endpoint_, name.bucket, key.empty() ? "" : "/", key);
  }
  return std::string{endpoint_}.insert(endpoint_.find("//") + 2, name.bucket + '.') + '/' + key;
}

Result<TransferReply> S3::send(RetryingClient& client, const S3Request& call,
                               const std::stop_token& stop) const {
  const std::string address = url_of(call.name);
  const Result<Url> url =
      Url::parse(address + (call.query.empty() ? "" : "?") + canonical_query(call.query), object_url);
  if (!url) {
    return fail(errc::remote_refused,
                url.error().message + "; see the settings s3_endpoint and s3_addressing");
  }
  const Result<Checksums> sums = checksums_of(call, client, stop);
  if (!sums) {
    return fail(sums.error());
  }
  Fields headers = call.headers;
  headers["host"] = url->authority();
  if (!sums->md5.empty()) {
    headers["content-md5"] = sums->md5;
  }
  if (!credentials_.access_key_id.empty()) {
    const std::string path = address.substr(address.find('/', address.find("//") + 2));
    headers = signed_headers({call.method, path, call.query, std::move(headers), sums->sha256}, credentials_,
                             region_, std::chrono::system_clock::now());
  }
  net::TransferRequest request{.method = call.method, .sink = call.sink, .body_limit = call.body_limit};
  if (call.body != nullptr) {
    request.body = {call.body->size(), std::bind_front(read_content, std::cref(*call.body))};
  }
  for (const auto& [name, value] : headers) {
    request.headers.push_back(fmt::format("{}: {}", name, value));
  }
  return client.send(*url, std::move(request), stop).and_then([&](TransferReply reply) {
    return check_error_document(std::move(reply), call);
  });
}

std::string error_code(const TransferReply& reply) {
  constexpr std::size_t longest = 48;
  const std::string code = xml_text(reply.body, "Error/Code");
  const bool is_word =
      std::ranges::all_of(code, [](unsigned char letter) { return std::isalnum(letter) != 0; });
  return is_word && code.size() <= longest ? code : "";
}

Error s3_refusal(const TransferReply& reply) {
  const std::string code = error_code(reply);
  Error error = refusal(reply.status, code);
  if ((reply.status >= 300 && reply.status < 400) || code == "AuthorizationHeaderMalformed") {
    error.message += "; see the settings s3_region and s3_endpoint";
  } else if (code.empty()) {
    // The server is not S3, so even its 404 says nothing about the object.
    error.message =
        fmt::format("the server answered {}, but not as S3 does; see the setting s3_endpoint", reply.status);
  } else if (code == "AccessDenied" || code == "SignatureDoesNotMatch" || code == "InvalidAccessKeyId") {
    error.message += "; the key is that of the settings s3_access_key_id and s3_secret_access_key";
  }
  return error;
}

}  // namespace tidepool::remote
