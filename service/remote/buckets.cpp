#include "service/remote/buckets.h"

#include <algorithm>
#include <future>
#include <mutex>

#include <fmt/core.h>

#include "service/pipeline/files/errors.h"
#include "service/remote/content_type.h"
#include "service/remote/ticket.h"
#include "service/remote/xml.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

constexpr const char* mark_header = "x-amz-meta-tidepool-run";
constexpr std::size_t connections = 4;
/// Parts are read from the disk as they are sent, so their size costs no memory. S3 takes 10,000, but the
/// job's record has to hold a tag for each.
constexpr Bytes least_part = mib(16);
constexpr std::uint64_t most_parts = 1000;
/// A run waits this long after a cancel, and so does the process that clears up after it.
constexpr auto hurried_timeout = 700ms;
/// How long after asking whose an object is the answer may be acted on.
constexpr auto look_lifetime = 5s;

void ignore(const Reply& /*reply*/) {}

bool has_mark(const Reply& reply, const Parcel& parcel) { return reply.header(mark_header) == parcel.mark; }

tl::unexpected<Error> exists() {
  return fail(errc::output_exists, "it already exists; give the overwrite option, or choose another name");
}

Content completion_of(const Ticket& ticket) {
  std::string parts;
  for (std::size_t number = 1; const std::string& tag : ticket.tags) {
    parts += fmt::format("<Part><PartNumber>{}</PartNumber>{}</Part>", number++, xml_element("ETag", tag));
  }
  return {fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts)};
}

}  // namespace

Result<> Buckets::check(const Parcel& parcel, const std::stop_token& stop) {
  return look(parcel, stop)
      .and_then([&](const std::optional<Remote::Found>& found) {
        return found && !parcel.overwrite ? exists() : begin_upload(parcel, stop);
      })
      .and_then([&](const std::string& trial) {
        if (stop.stop_requested()) {
          hurry();
        }
        return abort_upload(parcel.name, trial);
      });
}

Result<std::string> Buckets::stage(const Parcel& parcel, const Content& content,
                                   const std::stop_token& stop) {
  const Bytes part_size = std::max(least_part, (content.size() / most_parts + Bytes{1}).rounded_up(mib(1)));
  Ticket ticket;
  ticket.tags.resize(
      std::max<std::uint64_t>(content.size().rounded_up(part_size).count() / part_size.count(), 1));
  const auto send_part = [&](Client& client, std::size_t index, const std::stop_token& halt) {
    const Bytes start = part_size * index;
    const Bytes length = std::min(part_size, content.size() - start);
    const Content part =
        content.file != nullptr
            ? Content{.file = content.file, .offset = content.offset + start, .length = length}
            : Content{content.text.substr(start.count(), length.count())};
    const S3::Call call{.name = parcel.name,
                        .query = {{"partNumber", std::to_string(index + 1)}, {"uploadId", ticket.upload_id}},
                        .request = {.method = "PUT", .body = &part}};
    return ask(client, call, {}, halt).map([&](const Reply& reply) {
      ticket.tags[index] = reply.header("etag");
    });
  };
  return begin_upload(parcel, stop)
      .and_then([&](const std::string& id) {
        begun_[parcel.mark] = ticket.upload_id = id;
        return put(client_, parcel.note, {id}, stop);
      })
      .and_then([&] { return in_parallel(ticket.tags.size(), send_part, stop); })
      .map([&] { return ticket.print(); });
}

Result<> Buckets::commit(const Parcel& parcel, const std::string& ticket) {
  // Not every server honours the condition, so it looks first.
  const Result<std::optional<Remote::Found>> before = look(parcel, {});
  if (!before || (*before && (*before)->is_own)) {
    return before.map([](const auto& /*own*/) {});
  }
  if (*before && !parcel.overwrite) {
    return exists();
  }
  const Ticket upload = Ticket::parse(ticket);
  const Content parts = completion_of(upload);
  const S3::Call call{.name = parcel.name,
                      .query = {{"uploadId", upload.upload_id}},
                      .headers = {{"content-type", "application/xml"}},
                      .request = {.method = "POST", .body = &parts}};
  const Result<Reply> reply =
      parcel.overwrite ? ask(client_, call, {404}, {}) : ask_if({"if-none-match", "*"}, call);
  if (!reply || (reply->succeeded() && !xml_texts(reply->body, "CompleteMultipartUploadResult").empty())) {
    return reply.map(ignore);
  }
  // An earlier try may have taken effect and lost its reply, or another node's.
  return look(parcel, {}).and_then([&](const std::optional<Remote::Found>& after) -> Result<> {
    if (after && after->is_own) {
      return {};
    }
    return reply->status == 412
               ? exists()
               : fail(errc::remote_unavailable, "its upload was aborted, or was not completed");
  });
}

Result<bool> Buckets::withdraw(const Parcel& parcel, const std::string& ticket) {
  Result<std::string> id = ticket.empty() ? begun_[parcel.mark] : Ticket::parse(ticket).upload_id;
  if (id->empty()) {
    id = get_start(parcel.note, {}).map([](const std::optional<Reply>& note) {
      return note ? note->body : "";
    });
  }
  return id.and_then([&](const std::string& found) {
    return found.empty() ? false : abort_upload(parcel.name, found).map([] { return true; });
  });
}

Result<> Buckets::forget(const Parcel& parcel) {
  return ask(client_, {.name = parcel.note, .request = {.method = "DELETE"}}, {404}, {}).map(ignore);
}

Result<std::optional<Remote::Found>> Buckets::look(const Parcel& parcel, const std::stop_token& stop) {
  return get_start(parcel.name, stop).map([&](const std::optional<Reply>& reply) {
    return reply ? std::optional{Remote::Found{has_mark(*reply, parcel), reply->body}} : std::nullopt;
  });
}

Result<> Buckets::take_back(const Parcel& parcel) {
  return client_.persist({}, [&] { return take_back_once(parcel); });
}

/// No condition of a DELETE can name the mark, and a later attempt's object may have the same tag. So each
/// try looks anew, and what it decides soon expires.
Result<> Buckets::take_back_once(const Parcel& parcel) {
  const auto expiry = std::chrono::system_clock::now() + look_lifetime;
  const Result<Reply> found =
      ask_once(client_, {.name = parcel.name, .headers = {{"range", "bytes=0-0"}}}, {404, 416}, {});
  if (!found || !has_mark(*found, parcel)) {
    return found.map(ignore);
  }
  const auto remove = [&](Fields query, Fields headers, std::initializer_list<long> expected) {
    const Request request{.method = "DELETE", .expiry = expiry};
    return ask_once(client_, {parcel.name, std::move(query), std::move(headers), request}, expected, {});
  };
  // Only a version is this object and no other. Removing one takes a right that the key may lack.
  if (const std::string version = found->header("x-amz-version-id"); !version.empty() && version != "null") {
    if (Result<> done = remove({{"versionId", version}}, {}, {404}).map(ignore);
        done || !done.error().is(errc::remote_refused)) {
      return done;
    }
  }
  const Result<Reply> reply = remove({}, {{"if-match", found->header("etag")}}, {404, 412, 501});
  return (reply && reply->status == 501 ? remove({}, {}, {404}) : reply).map(ignore);
}

Result<> Buckets::fill_folder(const ObjectName& folder, std::span<const Remote::File> files,
                              const std::stop_token& stop) {
  const auto send = [&](Client& client, std::size_t index, const std::stop_token& halt) {
    return put(client, {folder.bucket, folder.key + '/' + files[index].name}, files[index].content, halt);
  };
  return in_parallel(files.size(), send, stop);
}

Result<> Buckets::remove_files(const ObjectName& folder,
                               const std::function<bool(std::string_view name)>& is_doomed) {
  const std::string prefix = folder.key + '/';
  S3::Call list{.name = {folder.bucket},
                .query = {{"list-type", "2"}, {"prefix", prefix}, {"delimiter", "/"}, {"max-keys", "500"}},
                .request = {.most_kept = mib(2)}};
  std::vector<std::string> names;
  for (bool more = true; more;) {
    const Result<Reply> page = ask(client_, list, {}, {});
    if (!page) {
      return fail(page.error());
    }
    for (const std::string& key : xml_texts(page->body, "ListBucketResult/Contents/Key")) {
      if (std::string name = key.substr(key.rfind('/') + 1); is_doomed(name)) {
        names.push_back(std::move(name));
      }
    }
    const std::string next = xml_text(page->body, "ListBucketResult/NextContinuationToken");
    more = !next.empty() && std::exchange(list.query["continuation-token"], next) != next;
  }
  // The playlists go first, so that none is left that lacks its files.
  std::ranges::partition(names, [](const std::string& name) { return name.ends_with(".m3u8"); });
  constexpr std::size_t most_at_once = 1000;
  Result<> removed;
  for (std::size_t first = 0; removed && first < names.size(); first += most_at_once) {
    std::vector<std::string> keys;
    for (std::size_t index = first; index < std::min(first + most_at_once, names.size()); ++index) {
      keys.push_back(prefix + names[index]);
    }
    removed = remove_keys(folder.bucket, keys);
  }
  return removed;
}

void Buckets::hurry() {
  hurried_ = true;
  client_.hurry(hurried_timeout);
}

Result<Reply> Buckets::ask(Client& client, const S3::Call& call, std::initializer_list<long> expected,
                           const std::stop_token& stop) {
  return client.persist(stop, [&] { return ask_once(client, call, expected, stop); });
}

Result<Reply> Buckets::ask_once(Client& client, const S3::Call& call, std::initializer_list<long> expected,
                                const std::stop_token& stop) {
  if (given_up_) {
    return fail(errc::remote_unavailable, "the server was given up");
  }
  Result<Reply> reply = s3_.send(client, call, stop);
  if (hurried_ && !reply) {
    given_up_ = true;
  }
  if (reply && !reply->succeeded() && std::ranges::count(expected, reply->status) == 0) {
    return fail(s3_refusal(*reply));
  }
  return reply;
}

Result<Reply> Buckets::ask_if(const Fields::value_type& condition, S3::Call call) {
  call.headers.insert(condition);
  Result<Reply> reply = ask(client_, call, {404, 412, 501}, {});
  call.headers.erase(condition.first);
  return reply && reply->status == 501 ? ask(client_, call, {404}, {}) : reply;
}

Result<> Buckets::in_parallel(std::size_t count, const Step& step, const std::stop_token& stop) {
  std::stop_source halt;
  const std::stop_callback pass_on{stop, [&] { halt.request_stop(); }};
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  Result<> outcome;
  const auto work = [&](Client& client) {
    for (std::size_t index = next++; index < count; index = next++) {
      if (Result<> done = step(client, index, halt.get_token()); !done) {
        const std::scoped_lock lock{mutex};
        outcome = outcome ? std::move(done) : outcome;
        halt.request_stop();
        return;
      }
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(count, connections)) {
    helpers.push_back(std::async(std::launch::async | std::launch::deferred, [&] {
      Client own{client_.options()};
      work(own);
    }));
  }
  work(client_);
  std::ranges::for_each(helpers, &std::future<void>::get);
  return outcome;
}

/// Unlike HEAD, this tells a missing bucket from a missing key, and says why it is refused.
Result<std::optional<Reply>> Buckets::get_start(const ObjectName& name, const std::stop_token& stop) {
  return ask(client_, {.name = name, .headers = {{"range", "bytes=0-65535"}}}, {404, 416}, stop)
      .and_then([](Reply reply) -> Result<std::optional<Reply>> {
        if (reply.status == 404) {
          return error_code(reply) == "NoSuchBucket" ? fail(s3_refusal(reply))
                                                     : Result<std::optional<Reply>>{};
        }
        // An object that is empty has no range.
        reply.body.resize(reply.succeeded() ? reply.body.size() : 0);
        return reply;
      });
}

Result<> Buckets::put(Client& client, const ObjectName& name, const Content& content,
                      const std::stop_token& stop) {
  const S3::Call call{.name = name,
                      .headers = {{"content-type", content_type_of(name.key)}},
                      .request = {.method = "PUT", .body = &content}};
  return ask(client, call, {}, stop).map(ignore);
}

Result<std::string> Buckets::begin_upload(const Parcel& parcel, const std::stop_token& stop) {
  const Content nothing;
  const S3::Call call{
      .name = parcel.name,
      .query = {{"uploads", ""}},
      .headers = {{"content-type", content_type_of(parcel.name.key)}, {mark_header, parcel.mark}},
      .request = {.method = "POST", .body = &nothing}};
  return ask(client_, call, {}, stop).and_then([](const Reply& reply) -> Result<std::string> {
    // rclone 1.73 has a name of its own for the root.
    std::string id = xml_text(reply.body, "*/UploadId");
    if (id.empty()) {
      return fail(errc::remote_refused, "the server began no multipart upload; see the setting s3_endpoint");
    }
    return id;
  });
}

Result<> Buckets::abort_upload(const ObjectName& name, const std::string& upload_id) {
  return ask(client_, {.name = name, .query = {{"uploadId", upload_id}}, .request = {.method = "DELETE"}},
             {404}, {})
      .map(ignore);
}

Result<> Buckets::remove_keys(const std::string& bucket, const std::vector<std::string>& keys) {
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
  return ask(client_, call, {}, {}).map(ignore);
}

}  // namespace tidepool::remote
