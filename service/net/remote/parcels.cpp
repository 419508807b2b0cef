#include "service/net/remote/parcels.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/net/remote/xml.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

constexpr const char* mark_header = "x-amz-meta-tidepool-run";
/// Parts are read from the disk as they are sent, so their size costs no memory. S3 takes 10,000, but the
/// job's record has to hold a tag for each.
constexpr Bytes least_part = mib(16);
constexpr std::uint64_t most_parts = 1000;
/// The outage limit for the rest of a check, once it has begun an upload that it must abort again.
constexpr std::chrono::milliseconds trial_outage_limit = 1min;

bool has_mark(const Reply& reply, const Parcel& parcel) { return reply.header(mark_header) == parcel.mark; }

tl::unexpected<Error> exists() {
  return fail(errc::output_exists, fmt::format("it {}", pipeline::existing_output_advice));
}

Content completion_of(const Ticket& ticket) {
  std::string parts;
  for (std::size_t number = 1; const std::string& tag : ticket.tags) {
    parts += fmt::format("<Part><PartNumber>{}</PartNumber>{}</Part>", number++, xml_element("ETag", tag));
  }
  return {fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts)};
}

/// For a reply to CompleteMultipartUpload that has no result.
Result<> why_not_completed(const Reply& reply) {
  if (reply.succeeded()) {
    // S3 sends its 200 before it does the work.
    return fail(errc::remote_unavailable, "the server did not say that it had completed the upload");
  }
  return reply.status == 412 ? exists() : fail(errc::remote_refused, "its upload was aborted");
}

/// The query that names the version in a reply, and so no other object that has or will have its key. Empty
/// in a bucket that has no versions. Google's storage always has them, and calls them generations.
Fields version_in(const Reply& reply) {
  if (const std::string generation = reply.header("x-goog-generation"); !generation.empty()) {
    return {{"generation", generation}};
  }
  const std::string version = reply.header("x-amz-version-id");
  return version.empty() || version == "null" ? Fields{} : Fields{{"versionId", version}};
}

}  // namespace

Result<> Parcels::check(const Parcel& parcel, const std::stop_token& stop) {
  return look(parcel, stop)
      .and_then([&](const std::optional<Remote::Found>& found) {
        return found && !parcel.overwrite ? exists() : begin_upload(parcel, stop);
      })
      .and_then([&](const std::string& trial) {
        OutageLimit& limit = *session_.client().options().outage_limit;
        limit.time = std::max(limit.time.load(), trial_outage_limit);
        const std::stop_callback end_waiting{stop, [&] { limit.stop.request_stop(); }};
        // A bucket may refuse only the parts, as when the key may not use its encryption key.
        const Result<std::string> sent = send_part(session_.client(), parcel.name, trial, 1, {"trial"}, stop);
        if (stop.stop_requested()) {
          session_.hurry();
        }
        const Result<> aborted = abort_upload(parcel.name, trial);
        return sent ? aborted : fail(sent.error());
      });
}

Result<std::string> Parcels::stage(const Parcel& parcel, const Content& content,
                                   const std::stop_token& stop) {
  const Bytes part_size = std::max(least_part, (content.size() / most_parts + Bytes{1}).rounded_up(mib(1)));
  Ticket ticket;
  ticket.tags.resize(
      std::max<std::uint64_t>(content.size().rounded_up(part_size).count() / part_size.count(), 1));
  const auto send = [&](Client& client, std::size_t index, const std::stop_token& halt) {
    const Bytes start = part_size * index;
    const Bytes length = std::min(part_size, content.size() - start);
    const Content part =
        content.file != nullptr
            ? Content{.file = content.file, .offset = content.offset + start, .length = length}
            : Content{content.text.substr(start.count(), length.count())};
    return send_part(client, parcel.name, ticket.upload_id, index + 1, part, halt).map([&](std::string tag) {
      ticket.tags[index] = std::move(tag);
    });
  };
  return begin_upload(parcel, stop)
      .and_then([&](const std::string& id) {
        begun_[parcel.mark] = ticket.upload_id = id;
        return session_.put(session_.client(), parcel.note, {id}, stop);
      })
      .and_then([&] { return session_.in_parallel(ticket.tags.size(), send, stop); })
      .map([&] { return ticket.print(); });
}

Result<> Parcels::commit(const Parcel& parcel, const std::string& ticket) {
  const Ticket upload = Ticket::parse(ticket);
  return session_.client().persist(
      {}, [&](const std::stop_token& stop) { return commit_once(parcel, upload, stop); });
}

/// Each try looks at the key first. Not every server honours the condition, and an earlier try, or another
/// node's, may have taken effect and lost its reply.
Result<> Parcels::commit_once(const Parcel& parcel, const Ticket& upload, const std::stop_token& stop) {
  const auto unless_published = [&](const std::function<Result<>()>& otherwise) {
    return get_start_once(parcel.name, stop).and_then([&](const std::optional<Reply>& found) -> Result<> {
      if (found && has_mark(*found, parcel)) {
        return {};
      }
      return found && !parcel.overwrite ? exists() : otherwise();
    });
  };
  return unless_published([&]() -> Result<> {
    const Result<Reply> reply = complete_once(parcel, upload, stop);
    const bool is_completed = reply && !xml_texts(reply->body, "CompleteMultipartUploadResult").empty();
    const bool is_unanswered = !reply && !reply.error().is(errc::remote_refused);
    if (is_completed || is_unanswered) {
      return reply.map(ignore);
    }
    return unless_published([&] { return reply.and_then(why_not_completed); });
  });
}

/// A server that cannot make the completion conditional says so with a 501, and Google's storage with a 400.
/// A 400 that has another cause comes again without the condition.
Result<Reply> Parcels::complete_once(const Parcel& parcel, const Ticket& upload,
                                     const std::stop_token& stop) {
  const Content parts = completion_of(upload);
  const S3::Call call{.name = parcel.name,
                      .query = {{"uploadId", upload.upload_id}},
                      .headers = {{"content-type", "application/xml"}},
                      .request = {.method = "POST", .body = &parts}};
  if (!parcel.overwrite) {
    S3::Call conditional = call;
    conditional.headers.emplace("if-none-match", "*");
    Result<Reply> reply = session_.ask_once(conditional, {400, 404, 412, 501}, stop);
    if (!reply || (reply->status != 400 && reply->status != 501)) {
      return reply;
    }
  }
  return session_.ask_once(call, {404}, stop);
}

Result<bool> Parcels::withdraw(const Parcel& parcel, const std::string& ticket) {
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

Result<> Parcels::forget(const Parcel& parcel) {
  return session_.ask({.name = parcel.note, .request = {.method = "DELETE"}}, {404}).map(ignore);
}

Result<std::optional<Remote::Found>> Parcels::look(const Parcel& parcel, const std::stop_token& stop) {
  return get_start(parcel.name, stop).map([&](const std::optional<Reply>& reply) {
    return reply ? std::optional{Remote::Found{has_mark(*reply, parcel), reply->body}} : std::nullopt;
  });
}

/// A DELETE can be held up for any length of time, here or in the network, while a later attempt publishes at
/// the same key. So one is sent only if the server itself would then leave that attempt's object alone.
Result<> Parcels::take_back(const Parcel& parcel) {
  const Result<std::optional<Reply>> found = get_start(parcel.name, {});
  if (!found || !*found || !has_mark(**found, parcel)) {
    return found.map([](const auto& /*other*/) {});
  }
  const auto remove = [&](Fields query, Fields headers) {
    return session_.ask({parcel.name, std::move(query), std::move(headers), {.method = "DELETE"}}, {404, 412})
        .map(ignore);
  };
  // Deleting a version takes a right that the key may lack, and Object Lock forbids it.
  if (const Fields version = version_in(**found); !version.empty()) {
    if (Result<> done = remove(version, {}); done || !done.error().is(errc::remote_refused)) {
      return done;
    }
  }
  // An object with the same bytes has the same ETag.
  const std::string tag = (*found)->header("etag");
  if (!parcel.has_unique_content || tag.empty()) {
    return {};
  }
  return honours_if_match(parcel).and_then(
      [&](bool honours) { return honours ? remove({}, {{"if-match", tag}}) : Result<>{}; });
}

/// Some servers ignore the condition of a DELETE without a word. This tries a false one on the note, which is
/// about to be deleted anyway.
Result<bool> Parcels::honours_if_match(const Parcel& parcel) {
  const S3::Call call{.name = parcel.note,
                      .headers = {{"if-match", R"("00000000000000000000000000000000")"}},
                      .request = {.method = "DELETE"}};
  return session_.ask(call, {400, 404, 412, 501}).map([](const Reply& reply) { return reply.status == 412; });
}

Result<std::optional<Reply>> Parcels::get_start(const ObjectName& name, const std::stop_token& stop) {
  return session_.client().persist(stop,
                                   [&](const std::stop_token& halt) { return get_start_once(name, halt); });
}

/// Unlike HEAD, this tells a missing bucket from a missing key, and says why it is refused.
Result<std::optional<Reply>> Parcels::get_start_once(const ObjectName& name, const std::stop_token& stop) {
  return session_.ask_once({.name = name, .headers = {{"range", "bytes=0-65535"}}}, {404, 416}, stop)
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

Result<std::string> Parcels::begin_upload(const Parcel& parcel, const std::stop_token& stop) {
  const Content nothing;
  const S3::Call call{
      .name = parcel.name,
      .query = {{"uploads", ""}},
      .headers = {{"content-type", content_type_of(parcel.name.key)}, {mark_header, parcel.mark}},
      .request = {.method = "POST", .body = &nothing}};
  return session_.ask(call, {}, stop).and_then([](const Reply& reply) -> Result<std::string> {
    // rclone 1.73 has a name of its own for the root.
    std::string id = xml_text(reply.body, "*/UploadId");
    if (id.empty()) {
      return fail(errc::remote_refused, "the server began no multipart upload; see the setting s3_endpoint");
    }
    return id;
  });
}

Result<std::string> Parcels::send_part(Client& client, const ObjectName& name, const std::string& upload_id,
                                       std::size_t number, const Content& part, const std::stop_token& stop) {
  const S3::Call call{.name = name,
                      .query = {{"partNumber", std::to_string(number)}, {"uploadId", upload_id}},
                      .request = {.method = "PUT", .body = &part}};
  return session_.ask_on(client, call, {}, stop).map([](const Reply& reply) { return reply.header("etag"); });
}

Result<> Parcels::abort_upload(const ObjectName& name, const std::string& upload_id) {
  return session_
      .ask({.name = name, .query = {{"uploadId", upload_id}}, .request = {.method = "DELETE"}}, {404})
      .map(ignore);
}

}  // namespace tidepool::remote
