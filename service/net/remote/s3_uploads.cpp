#include "service/net/remote/s3_uploads.h"

#include <algorithm>
#include <sstream>

#include <fmt/format.h>

#include "service/net/remote/xml.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

/// Parts are read from the disk as they are sent, so their size costs no memory. S3 allows 10,000 parts, but
/// the receipt has to hold an ETag for each.
constexpr Bytes smallest_part = mib(16);
constexpr std::uint64_t most_parts = 1000;
/// The outage limit for the rest of a check, once it has begun an upload that it must abort again.
constexpr std::chrono::milliseconds trial_outage_limit = 1min;

tl::unexpected<Error> exists() {
  return fail(errc::output_exists, fmt::format("it {}", pipeline::existing_output_advice));
}

Content completion_of(const MultipartUpload& multipart) {
  std::string parts;
  for (std::size_t number = 1; const std::string& tag : multipart.etags) {
    parts += fmt::format("<Part><PartNumber>{}</PartNumber>{}</Part>", number++, xml_element("ETag", tag));
  }
  return {fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts)};
}

/// For a reply to CompleteMultipartUpload that has no result.
Result<> why_not_completed(const TransferReply& reply) {
  if (reply.succeeded()) {
    // S3 sends its 200 before it does the work.
    return fail(errc::remote_unavailable, "the server did not say that it had completed the upload");
  }
  return reply.status == 412 ? exists() : fail(errc::remote_refused, "its upload was aborted");
}

/// The query that names the object version in a reply, and so cannot match a later object at the same key.
/// Empty in a bucket that has no versions. Google's storage always has them, and calls them generations.
Fields version_in(const TransferReply& reply) {
  if (const std::string generation = reply.header("x-goog-generation"); !generation.empty()) {
    return {{"generation", generation}};
  }
  const std::string version = reply.header("x-amz-version-id");
  return version.empty() || version == "null" ? Fields{} : Fields{{"versionId", version}};
}

}  // namespace

std::string MultipartUpload::print() const {
  std::string word = net::percent_encoded(id);
  for (const std::string& tag : etags) {
    word.append(",").append(net::percent_encoded(tag));
  }
  return word;
}

MultipartUpload MultipartUpload::parse(const std::string& word) {
  MultipartUpload upload;
  std::istringstream items{word};
  std::string item;
  std::getline(items, item, ',');
  upload.id = net::percent_decoded(item);
  while (std::getline(items, item, ',')) {
    upload.etags.push_back(net::percent_decoded(item));
  }
  return upload;
}

bool has_run_tag(const ObjectStart& found, const std::string& run_tag) {
  return found && found->header(run_tag_header) == run_tag;
}

Result<> S3Uploads::check(const StagedUpload& upload, const std::stop_token& stop) {
  return peek(upload.name, stop)
      .and_then([&](const ObjectStart& found) {
        return found && !upload.overwrite ? exists() : begin_upload(upload, stop);
      })
      .and_then([&](const std::string& trial) {
        OutageLimit& limit = *session_.client().options().outage_limit;
        limit.time = std::max(limit.time.load(), trial_outage_limit);
        const std::stop_callback end_waiting{stop, [&] { limit.stop.request_stop(); }};
        // A bucket may refuse only the parts, as when the key may not use its encryption key.
        const Result<std::string> sent = send_part(session_.client(), upload.name, trial, 1, {"trial"}, stop);
        if (stop.stop_requested()) {
          session_.fail_fast();
        }
        const Result<> aborted = abort_upload(upload.name, trial);
        return sent ? aborted : fail(sent.error());
      });
}

Result<std::string> S3Uploads::stage(const StagedUpload& upload, const Content& content,
                                     const std::stop_token& stop) {
  const Bytes part_size =
      std::max(smallest_part, (content.size() / most_parts + Bytes{1}).rounded_up(mib(1)));
  MultipartUpload multipart;
  multipart.etags.resize(
      std::max<std::uint64_t>(content.size().rounded_up(part_size).count() / part_size.count(), 1));
  const auto send = [&](RetryingClient& client, std::size_t index, const std::stop_token& cancel) {
    const Bytes start = part_size * index;
    const Bytes length = std::min(part_size, content.size() - start);
    const Content part =
        content.file != nullptr
            ? Content{.file = content.file, .offset = content.offset + start, .length = length}
            : Content{content.text.substr(start.count(), length.count())};
    return send_part(client, upload.name, multipart.id, index + 1, part, cancel).map([&](std::string tag) {
      multipart.etags[index] = std::move(tag);
    });
  };
  return begin_upload(upload, stop)
      .and_then([&](const std::string& id) {
        begun_[upload.run_tag] = multipart.id = id;
        return session_.put(session_.client(), upload.marker, {id}, pipeline::unknown_content_type, stop);
      })
      .and_then([&] { return session_.in_parallel(multipart.etags.size(), send, stop); })
      .map([&] { return multipart.print(); });
}

Result<> S3Uploads::commit(const StagedUpload& upload, const std::string& printed) {
  const MultipartUpload multipart = MultipartUpload::parse(printed);
  return session_.client().with_retries(
      {}, [&](const std::stop_token& stop) { return commit_once(upload, multipart, stop); });
}

/// Each try looks at the key first. Not every server honours the condition, and an earlier try, or another
/// node's, may have taken effect and lost its reply.
Result<> S3Uploads::commit_once(const StagedUpload& upload, const MultipartUpload& multipart,
                                const std::stop_token& stop) {
  const auto unless_published = [&](const std::function<Result<>()>& otherwise) {
    return peek_once(upload.name, stop).and_then([&](const ObjectStart& found) -> Result<> {
      if (has_run_tag(found, upload.run_tag)) {
        return {};
      }
      return found && !upload.overwrite ? exists() : otherwise();
    });
  };
  return unless_published([&]() -> Result<> {
    const Result<TransferReply> reply = complete_once(upload, multipart, stop);
    const bool is_completed = reply && !xml_texts(reply->body, "CompleteMultipartUploadResult").empty();
    const bool is_unanswered = !reply && !reply.error().is(errc::remote_refused);
    if (is_completed || is_unanswered) {
      return reply.map(ignore);
    }
    return unless_published([&] { return reply.and_then(why_not_completed); });
  });
}

/// A server that cannot make the completion conditional says so with a 501, and Google's storage with a 400.
/// The request is then repeated without the condition, which shows whether a 400 had another cause.
Result<TransferReply> S3Uploads::complete_once(const StagedUpload& upload, const MultipartUpload& multipart,
                                               const std::stop_token& stop) {
  const Content parts = completion_of(multipart);
  const S3Request call{.name = upload.name,
                       .query = {{"uploadId", multipart.id}},
                       .headers = {{"content-type", "application/xml"}},
                       .method = "POST",
                       .body = &parts};
  if (!upload.overwrite) {
    S3Request conditional = call;
    conditional.headers.emplace("if-none-match", "*");
    Result<TransferReply> reply =
        session_.try_once(session_.client(), conditional, {400, 404, 412, 501}, stop);
    if (!reply || (reply->status != 400 && reply->status != 501)) {
      return reply;
    }
  }
  return session_.try_once(session_.client(), call, {404}, stop);
}

Result<bool> S3Uploads::abort(const StagedUpload& upload, const std::string& printed) {
  Result<std::string> id = printed.empty() ? begun_[upload.run_tag] : MultipartUpload::parse(printed).id;
  if (id->empty()) {
    id = peek(upload.marker, {}).map([](const ObjectStart& marker) { return marker ? marker->body : ""; });
  }
  return id.and_then([&](const std::string& found) {
    return found.empty() ? false : abort_upload(upload.name, found).map([] { return true; });
  });
}

Result<> S3Uploads::remove_marker(const StagedUpload& upload) {
  return session_.send({.name = upload.marker, .method = "DELETE"}, {404}).map(ignore);
}

/// A DELETE can be held up for any length of time, here or in the network, while a later attempt publishes at
/// the same key. So one is sent only if the server itself would then leave that attempt's object alone.
Result<> S3Uploads::delete_if_safe(const StagedUpload& upload) {
  const Result<ObjectStart> found = peek(upload.name, {});
  if (!found || !has_run_tag(*found, upload.run_tag)) {
    return found.map([](const auto& /*other*/) {});
  }
  const auto remove = [&](Fields query, Fields headers) {
    return session_.send({upload.name, std::move(query), std::move(headers), "DELETE"}, {404, 412})
        .map(ignore);
  };
  // Deleting a version needs a permission that the key may lack, and Object Lock forbids it.
  if (const Fields version = version_in(**found); !version.empty()) {
    if (Result<> done = remove(version, {}); done || !done.error().is(errc::remote_refused)) {
      return done;
    }
  }
  // An object with the same bytes has the same ETag.
  const std::string tag = (*found)->header("etag");
  if (!upload.has_unique_content || tag.empty()) {
    return {};
  }
  return honours_if_match(upload).and_then(
      [&](bool honours) { return honours ? remove({}, {{"if-match", tag}}) : Result<>{}; });
}

/// Some servers silently ignore the condition of a DELETE. This tries a false condition on the marker, which
/// is about to be deleted anyway.
Result<bool> S3Uploads::honours_if_match(const StagedUpload& upload) {
  const S3Request call{.name = upload.marker,
                       .headers = {{"if-match", R"("00000000000000000000000000000000")"}},
                       .method = "DELETE"};
  return session_.send(call, {400, 404, 412, 501}).map([](const TransferReply& reply) {
    return reply.status == 412;
  });
}

Result<ObjectStart> S3Uploads::peek(const ObjectName& name, const std::stop_token& stop) {
  return session_.client().with_retries(
      stop, [&](const std::stop_token& cancel) { return peek_once(name, cancel); });
}

/// Unlike HEAD, this tells a missing bucket from a missing key, and says why it is refused.
Result<ObjectStart> S3Uploads::peek_once(const ObjectName& name, const std::stop_token& stop) {
  return session_
      .try_once(session_.client(), {.name = name, .headers = {{"range", "bytes=0-65535"}}}, {404, 416}, stop)
      .and_then([](TransferReply reply) -> Result<ObjectStart> {
        if (reply.status == 404) {
          return error_code(reply) == "NoSuchBucket" ? fail(s3_refusal(reply)) : Result<ObjectStart>{};
        }
        // An empty object has no range, so it gets a 416 whose body is not the object.
        reply.body.resize(reply.succeeded() ? reply.body.size() : 0);
        return reply;
      });
}

Result<std::string> S3Uploads::begin_upload(const StagedUpload& upload, const std::stop_token& stop) {
  const Content nothing;
  const S3Request call{.name = upload.name,
                       .query = {{"uploads", ""}},
                       .headers = {{"content-type", upload.content_type}, {run_tag_header, upload.run_tag}},
                       .method = "POST",
                       .body = &nothing};
  return session_.send(call, {}, stop).and_then([](const TransferReply& reply) -> Result<std::string> {
    // rclone 1.73 uses another name for the root element.
    std::string id = xml_text(reply.body, "*/UploadId");
    if (id.empty()) {
      return fail(errc::remote_refused, "the server began no multipart upload; see the setting s3_endpoint");
    }
    return id;
  });
}

Result<std::string> S3Uploads::send_part(RetryingClient& client, const ObjectName& name,
                                         const std::string& upload_id, std::size_t number,
                                         const Content& part, const std::stop_token& stop) {
  const S3Request call{.name = name,
                       .query = {{"partNumber", std::to_string(number)}, {"uploadId", upload_id}},
                       .method = "PUT",
                       .body = &part};
  return session_.send_on(client, call, {}, stop).map([](const TransferReply& reply) {
    return reply.header("etag");
  });
}

Result<> S3Uploads::abort_upload(const ObjectName& name, const std::string& upload_id) {
  return session_.send({.name = name, .query = {{"uploadId", upload_id}}, .method = "DELETE"}, {404})
      .map(ignore);
}

}  // namespace tidepool::remote
