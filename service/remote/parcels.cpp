#include "service/remote/parcels.h"

#include <algorithm>

#include <fmt/core.h>

#include "service/remote/ticket.h"
#include "service/remote/xml.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;

constexpr const char* mark_header = "x-amz-meta-tidepool-run";
/// Parts are read from the disk as they are sent, so their size costs no memory. S3 takes 10,000, but the
/// job's record has to hold a tag for each.
constexpr Bytes least_part = mib(16);
constexpr std::uint64_t most_parts = 1000;
/// How long after asking whose an object is the answer may be acted on.
constexpr auto look_lifetime = 5s;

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

Result<> Parcels::check(const Parcel& parcel, const std::stop_token& stop) {
  return look(parcel, stop)
      .and_then([&](const std::optional<Remote::Found>& found) {
        return found && !parcel.overwrite ? exists() : begin_upload(parcel, stop);
      })
      .and_then([&](const std::string& trial) {
        if (stop.stop_requested()) {
          session_.hurry();
        }
        return abort_upload(parcel.name, trial);
      });
}

Result<std::string> Parcels::stage(const Parcel& parcel, const Content& content,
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
    return session_.ask_on(client, call, {}, halt).map([&](const Reply& reply) {
      ticket.tags[index] = reply.header("etag");
    });
  };
  return begin_upload(parcel, stop)
      .and_then([&](const std::string& id) {
        begun_[parcel.mark] = ticket.upload_id = id;
        return session_.put(session_.client(), parcel.note, {id}, stop);
      })
      .and_then([&] { return session_.in_parallel(ticket.tags.size(), send_part, stop); })
      .map([&] { return ticket.print(); });
}

Result<> Parcels::commit(const Parcel& parcel, const std::string& ticket) {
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
      parcel.overwrite ? session_.ask(call, {404}) : session_.ask_if({"if-none-match", "*"}, call);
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

Result<> Parcels::take_back(const Parcel& parcel) {
  return session_.client().persist({}, [&] { return take_back_once(parcel); });
}

/// No condition of a DELETE can name the mark, and a later attempt's object may have the same tag. So each
/// try looks anew, and what it decides soon expires.
Result<> Parcels::take_back_once(const Parcel& parcel) {
  const auto expiry = std::chrono::system_clock::now() + look_lifetime;
  const Result<Reply> found =
      session_.ask_once({.name = parcel.name, .headers = {{"range", "bytes=0-0"}}}, {404, 416});
  if (!found || !has_mark(*found, parcel)) {
    return found.map(ignore);
  }
  const auto remove = [&](Fields query, Fields headers, std::initializer_list<long> expected) {
    const Request request{.method = "DELETE", .expiry = expiry};
    return session_.ask_once({parcel.name, std::move(query), std::move(headers), request}, expected);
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

/// Unlike HEAD, this tells a missing bucket from a missing key, and says why it is refused.
Result<std::optional<Reply>> Parcels::get_start(const ObjectName& name, const std::stop_token& stop) {
  return session_.ask({.name = name, .headers = {{"range", "bytes=0-65535"}}}, {404, 416}, stop)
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

Result<> Parcels::abort_upload(const ObjectName& name, const std::string& upload_id) {
  return session_
      .ask({.name = name, .query = {{"uploadId", upload_id}}, .request = {.method = "DELETE"}}, {404})
      .map(ignore);
}

}  // namespace tidepool::remote
