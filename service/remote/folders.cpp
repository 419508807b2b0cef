#include "service/remote/folders.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/remote/xml.h"

namespace tidepool::remote {
namespace {

/// The most that S3 removes in one call.
constexpr std::size_t most_at_once = 1000;

/// Those that are directly in the folder.
Result<std::vector<std::string>> keys_in(S3Session& session, const ObjectName& folder) {
  S3::Call list{
      .name = {folder.bucket},
      .query = {{"list-type", "2"}, {"prefix", folder.key + '/'}, {"delimiter", "/"}, {"max-keys", "500"}},
      .request = {.most_kept = mib(2)}};
  std::vector<std::string> keys;
  for (bool more = true; more;) {
    const Result<Reply> page = session.ask(list);
    if (!page) {
      return fail(page.error());
    }
    for (const std::string& key : xml_texts(page->body, "ListBucketResult/Contents/Key")) {
      // Whatever the server lists, nothing outside the folder is named.
      keys.push_back(folder.key + '/' + key.substr(key.rfind('/') + 1));
    }
    const std::string next = xml_text(page->body, "ListBucketResult/NextContinuationToken");
    more = !next.empty() && std::exchange(list.query["continuation-token"], next) != next;
  }
  return keys;
}

Result<> remove_keys(S3Session& session, const std::string& bucket, std::span<const std::string> keys) {
  std::string objects;
  for (const std::string& key : keys) {
    objects += fmt::format("<Object>{}</Object>", xml_element("Key", key));
  }
  const Content body{fmt::format("<Delete><Quiet>true</Quiet>{}</Delete>", objects)};
  const S3::Call call{
      .name = {bucket},
      .query = {{"delete", ""}},
      .headers = {{"content-md5", md5_in_base64(body.text)}, {"content-type", "application/xml"}},
      .request = {.method = "POST", .body = &body}};
  return session.ask(call).map(ignore);
}

}  // namespace

Result<> fill_folder(S3Session& session, const ObjectName& folder,
                     std::span<const pipeline::Remote::File> files, const std::stop_token& stop) {
  const auto send = [&](Client& client, std::size_t index, const std::stop_token& halt) {
    return session.put(client, {folder.bucket, folder.key + '/' + files[index].name}, files[index].content,
                       halt);
  };
  return session.in_parallel(files.size(), send, stop);
}

Result<> remove_files(S3Session& session, const ObjectName& folder,
                      const std::function<bool(std::string_view name)>& is_doomed) {
  return keys_in(session, folder).and_then([&](std::vector<std::string> keys) {
    std::erase_if(keys, [&](std::string_view key) { return !is_doomed(key.substr(folder.key.size() + 1)); });
    // The playlists go first, so that none is left that lacks its files.
    std::ranges::partition(keys, [](const std::string& key) { return key.ends_with(".m3u8"); });
    Result<> removed;
    for (std::size_t first = 0; removed && first < keys.size(); first += most_at_once) {
      removed = remove_keys(session, folder.bucket,
                            std::span{keys}.subspan(first, std::min(most_at_once, keys.size() - first)));
    }
    return removed;
  });
}

}  // namespace tidepool::remote
