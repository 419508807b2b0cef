#include "service/net/remote/s3_folders.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/net/remote/xml.h"

namespace tidepool::remote {
namespace {

/// How many keys one request lists or deletes, and room for a reply that names them all.
constexpr std::size_t most_at_once = 500;
constexpr Bytes longest_reply = mib(2);

/// Sends one DeleteObjects request, and returns the keys that it did not delete. That is all of them where
/// the server lacks the call: Google's storage answers it with a 400.
Result<std::vector<std::string>> delete_together(S3Session& session, const std::string& bucket,
                                                 std::span<const std::string> keys) {
  std::string objects;
  for (const std::string& key : keys) {
    objects += fmt::format("<Object>{}</Object>", xml_element("Key", key));
  }
  const Content body{fmt::format("<Delete><Quiet>true</Quiet>{}</Delete>", objects)};
  const S3Request call{.name = {bucket},
                       .query = {{"delete", ""}},
                       .headers = {{"content-type", "application/xml"}},
                       .method = "POST",
                       .body = &body,
                       .body_limit = longest_reply};
  return session.send(call, {400, 405, 501}).map([&](const TransferReply& reply) {
    // The status is 200 even if no key was deleted. Only the body tells, and only if it can be understood.
    const std::vector<std::string> failed = xml_texts(reply.body, "DeleteResult/Error/Key");
    const bool is_understood = !xml_texts(reply.body, "DeleteResult").empty() &&
                               failed.size() == xml_texts(reply.body, "DeleteResult/Error").size() &&
                               std::ranges::all_of(failed, [&](const std::string& key) {
                                 return std::ranges::count(keys, key) > 0;
                               });
    return is_understood ? failed : std::vector<std::string>{keys.begin(), keys.end()};
  });
}

/// A key that DeleteObjects leaves gets a DELETE of its own, which is retried and refused like any other.
Result<> remove_keys(S3Session& session, const std::string& bucket, std::span<const std::string> keys) {
  return delete_together(session, bucket, keys).and_then([&](const std::vector<std::string>& left) {
    const auto remove = [&](RetryingClient& client, std::size_t index, const std::stop_token& cancel) {
      const S3Request call{.name = {bucket, left[index]}, .method = "DELETE"};
      return session.send_on(client, call, {404}, cancel).map(ignore);
    };
    return session.in_parallel(left.size(), remove, {});
  });
}

}  // namespace

Result<> list_keys(S3Session& session, const ObjectName& prefix,
                   const std::function<Result<>(std::span<const std::string> keys)>& visit,
                   const std::stop_token& stop) {
  S3Request list{.name = {prefix.bucket},
                 .query = {{"list-type", "2"},
                           {"prefix", prefix.key},
                           {"delimiter", "/"},
                           {"max-keys", std::to_string(most_at_once)}},
                 .body_limit = longest_reply};
  Result<> visited;
  for (bool more = true; more && visited;) {
    const Result<TransferReply> page = session.send(list, {}, stop);
    if (!page) {
      return fail(page.error());
    }
    std::vector<std::string> keys = xml_texts(page->body, "ListBucketResult/Contents/Key");
    for (std::string& key : keys) {
      // The key is rebuilt from its last part, so that a faulty listing cannot name anything outside the
      // folder.
      key = prefix.sibling(key.substr(key.rfind('/') + 1)).key;
    }
    visited = visit(keys);
    const std::string next = xml_text(page->body, "ListBucketResult/NextContinuationToken");
    more = !next.empty() && std::exchange(list.query["continuation-token"], next) != next;
  }
  return visited;
}

Result<> delete_keys(S3Session& session, const std::string& bucket, std::size_t count,
                     const std::function<std::string(std::size_t index)>& key_at) {
  Result<> removed;
  for (std::size_t next = 0; removed && next < count;) {
    std::vector<std::string> keys(std::min(most_at_once, count - next));
    std::ranges::generate(keys, [&] { return key_at(next++); });
    removed = remove_keys(session, bucket, keys);
  }
  return removed;
}

Result<> upload_folder(S3Session& session, const ObjectName& folder, const pipeline::PackageFormat& format,
                       std::span<const pipeline::PackageFile> files, const std::stop_token& stop) {
  const auto upload = [&](std::span<const pipeline::PackageFile> some) {
    const auto put = [&](RetryingClient& client, std::size_t index, const std::stop_token& cancel) {
      const auto& [name, content, type] = some[index];
      return session.put(client, {folder.bucket, folder.key + '/' + name}, content, type, cancel);
    };
    return session.in_parallel(some.size(), put, stop);
  };
  const auto playlists = std::ranges::find_if(files, [&](const pipeline::PackageFile& file) {
    return file.name.ends_with(format.playlist_extension);
  });
  return upload({files.begin(), playlists}).and_then([&] { return upload({playlists, files.end()}); });
}

Result<> delete_folder(S3Session& session, const ObjectName& folder, const pipeline::PackageFormat& format) {
  std::vector<std::string> keys;
  const auto collect = [&](std::span<const std::string> page) {
    std::ranges::copy_if(page, std::back_inserter(keys), [&](std::string_view key) {
      return format.writes_file(key.substr(folder.key.size() + 1));
    });
    return Result<>{};
  };
  return list_keys(session, {folder.bucket, folder.key + '/'}, collect).and_then([&] {
    std::ranges::partition(keys,
                           [&](const std::string& key) { return key.ends_with(format.playlist_extension); });
    return delete_keys(session, folder.bucket, keys.size(), [&](std::size_t index) { return keys[index]; });
  });
}

}  // namespace tidepool::remote
