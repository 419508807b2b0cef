#include "service/net/remote/s3_series.h"

#include <fmt/format.h>

#include "service/net/remote/s3_folders.h"
#include "service/net/remote/xml.h"
#include "service/pipeline/storage/errors.h"

namespace tidepool::remote {
namespace {

tl::unexpected<Error> picture_exists(const ObjectName& picture) {
  return fail(errc::output_exists, fmt::format("'{}' {}", picture.url(), pipeline::existing_output_advice));
}

}  // namespace

S3Series::S3Series(S3Session& session, const pipeline::Destination& to, std::uint32_t count)
    : session_(session), to_(to), first_(to.location.object()), count_(count) {}

ObjectName S3Series::staged(const std::string& name) const {
  return first_.sibling(to_.temp_name(pipeline::Destination::TempPart::segments) + '/' + name);
}

bool S3Series::has_name(const ObjectName& name) const {
  const std::optional<std::uint32_t> number = to_.series->number_in(name.key.substr(name.key.rfind('/') + 1));
  return number && object(*number) == name;
}

Result<bool> S3Series::is_own(std::uint32_t number, const std::stop_token& stop) const {
  return S3Uploads{session_}.peek(object(number), stop).map([&](const ObjectStart& found) {
    return has_run_tag(found, to_.run_tag());
  });
}

Result<> S3Series::list(const std::function<Result<>(std::uint32_t)>& visit,
                        const std::stop_token& stop) const {
  const auto visit_page = [&](std::span<const std::string> keys) {
    Result<> visited;
    for (const std::string_view key : keys) {
      if (const auto number = to_.series->number_in(key.substr(key.rfind('/') + 1)); number && visited) {
        visited = visit(*number);
      }
    }
    return visited;
  };
  return list_keys(session_, first_.sibling(to_.series->prefix), visit_page, stop);
}

Result<> S3Series::check_vacant(const std::stop_token& stop) const {
  const auto check = [&](std::uint32_t number) {
    return (number > count_ ? true : is_own(number, stop)).and_then([&](bool is_harmless) {
      return is_harmless ? Result<>{} : picture_exists(object(number));
    });
  };
  return to_.overwrite ? Result<>{} : list(check, stop);
}

Result<> S3Series::stage(const pipeline::SeriesContents& pictures, const std::stop_token& stop) const {
  const auto put = [&](RetryingClient& client, std::size_t index, const std::stop_token& cancel) {
    const auto number = static_cast<std::uint32_t>(index + 2);
    return session_.put(client, staged(std::to_string(number)), pictures.picture(number), to_.content_type,
                        cancel);
  };
  return session_.in_parallel(pictures.ends.size(), put, stop);
}

/// Not every server honours the condition of a copy, so the names are listed first.
Result<> S3Series::commit() const {
  const auto copy = [&](std::uint32_t from, std::uint32_t count) {
    const auto step = [&](RetryingClient& client, std::size_t index, const std::stop_token& cancel) {
      return client.with_retries(cancel, [&](const std::stop_token& stop) {
        return copy_once(client, from + static_cast<std::uint32_t>(index), stop);
      });
    };
    return session_.in_parallel(count, step, {});
  };
  return is_complete().and_then([&](bool complete) -> Result<> {
    if (complete || count_ < 2) {
      return {};
    }
    return check_vacant().and_then([&] { return copy(2, count_ - 2); }).and_then([&] {
      return copy(count_, 1);
    });
  });
}

Result<> S3Series::copy_once(RetryingClient& client, std::uint32_t number,
                             const std::stop_token& stop) const {
  const Content nothing;
  const ObjectName source = staged(std::to_string(number));
  const S3Request call{
      .name = object(number),
      .headers = {{"content-type", to_.content_type},
                  {run_tag_header, to_.run_tag()},
                  {"x-amz-copy-source", '/' + source.bucket + '/' + encoded_path(source.key)},
                  {"x-amz-metadata-directive", "REPLACE"}},
      .method = "PUT",
      .body = &nothing};
  const auto check = [&](const TransferReply& reply) -> Result<> {
    if (reply.status == 412) {
      // The object may be that of an earlier try, or of another node that is finishing this run.
      return session_.try_once(client, {.name = call.name, .headers = {{"range", "bytes=0-0"}}}, {416}, stop)
          .and_then([&](const TransferReply& found) {
            return has_run_tag(found, to_.run_tag()) ? Result<>{} : picture_exists(call.name);
          });
    }
    // S3 sends its 200 before it does the work.
    return xml_texts(reply.body, "CopyObjectResult").empty()
               ? fail(errc::remote_unavailable, "the server did not say that it had copied a picture")
               : Result<>{};
  };
  if (!to_.overwrite) {
    S3Request conditional = call;
    conditional.headers.emplace("if-none-match", "*");
    // A server that cannot make the copy conditional says so with a 400 or a 501.
    if (const Result<TransferReply> reply = session_.try_once(client, conditional, {400, 412, 501}, stop);
        !reply || (reply->status != 400 && reply->status != 501)) {
      return reply.and_then(check);
    }
  }
  return session_.try_once(client, call, {}, stop).and_then(check);
}

Result<> S3Series::remove_staged() const {
  return list_keys(session_, staged(""), [&](std::span<const std::string> keys) {
    return delete_keys(session_, first_.bucket, keys.size(), [&](std::size_t index) { return keys[index]; });
  });
}

Result<> S3Series::roll_back() const {
  const auto remove = [&](std::uint32_t number) {
    return number > count_
               ? Result<>{}
               : S3Uploads{session_}.delete_if_safe({.name = object(number), .run_tag = to_.run_tag()});
  };
  return is_own(1).and_then([&](bool stays) { return stays ? Result<>{} : list(remove); });
}

Result<> S3Series::remove_stale() const {
  std::vector<bool> exists(pipeline::most_series_pictures + 2);
  const auto note = [&](std::uint32_t number) {
    exists[number] = true;
    return Result<>{};
  };
  return list(note).and_then([&] {
    std::uint32_t last = count_;
    while (exists[last + 1]) {
      ++last;
    }
    // Going backwards leaves no gap, so a recovery finds the rest if this process is killed.
    return delete_keys(session_, first_.bucket, last - count_, [&](std::size_t index) {
      return object(last - static_cast<std::uint32_t>(index)).key;
    });
  });
}

}  // namespace tidepool::remote
