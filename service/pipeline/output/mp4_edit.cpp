#include "service/pipeline/output/mp4_edit.h"

#include <algorithm>
#include <map>

extern "C" {
#include <libavutil/mathematics.h>
}

#include "service/pipeline/byte_order.h"
#include "service/pipeline/input/containers/mp4_boxes.h"
#include "service/pipeline/storage/file_source.h"

namespace tidepool::pipeline {
namespace {

/// The size of the times in a box, which depends on the box's version.
std::size_t time_size_in(const ByteReader& file, const mp4::Box& box) {
  return file.number_at(box.body, 1) == 0 ? 4 : 8;
}

/// Returns the contents of the `edts` box, in no more bytes than `list` has, and the track's new duration.
std::pair<std::string, std::int64_t> edits_for(const ShownRange& range, const ByteReader& file,
                                               const mp4::Box& list, std::int64_t movie_ticks_per_second) {
  const std::size_t time_size = time_size_in(file, list);
  const auto in_movie = [&](std::int64_t ticks) {
    return av_rescale_rnd(ticks, movie_ticks_per_second, range.ticks_per_second, AV_ROUND_DOWN);
  };
  const auto entry = [&](std::int64_t duration, std::int64_t media_start) {
    constexpr std::uint64_t normal_speed = 0x10000;
    return big_endian_bytes(duration, time_size) + big_endian_bytes(media_start, time_size) +
           big_endian_bytes(normal_speed, 4);
  };
  // A late start takes an empty edit, and there is room for one only if libavformat wrote one.
  const bool has_room = file.number_at(list.body + 4, 4) > 1;
  const std::int64_t start = std::max(has_room ? range.start : 0, range.first_decoded);
  const std::int64_t delay = has_room ? in_movie(start) : 0;
  const std::int64_t length = std::max<std::int64_t>(in_movie(range.end - start), 1);
  const std::string body = file.at(list.body, 4) + big_endian_bytes(delay > 0 ? 2 : 1, 4) +
                           (delay > 0 ? entry(delay, -1) : "") + entry(length, start - range.first_decoded);
  std::string boxes = big_endian_bytes(8 + body.size(), 4) + "elst" + body;
  if (const std::uint64_t rest = list.end - list.start - boxes.size(); rest > 0) {
    boxes += big_endian_bytes(rest, 4) + "free" + std::string(rest - 8, '\0');
  }
  return {boxes, delay + length};
}

}  // namespace

Result<> show_only(const ShownRange& range, const StagedFile& file) {
  // The changes are written only after all reading, because the source fails once its file has changed.
  std::map<std::uint64_t, std::string> changes;
  FileSource source{file.file(), file.destination().shown_path()};
  const ByteReader bytes{source, {}};
  const mp4::Box movie = mp4::find_box(bytes, mp4::Box::whole(bytes), {"moov"}).value_or(mp4::Box{});
  const std::optional<mp4::Box> header = mp4::find_box(bytes, movie, {"mvhd"});
  if (!header) {
    return {};  // Reading the file back reports this.
  }
  // The header has its version, two dates, the time scale and the duration.
  const std::size_t header_time_size = time_size_in(bytes, *header);
  const std::uint64_t time_scale_at = header->body + 4 + 2 * header_time_size;
  std::uint64_t longest = 0;
  mp4::for_each_box(bytes, movie, [&](const mp4::Box& track) {
    const auto head = mp4::find_box(bytes, track, {"tkhd"});
    const auto handler = mp4::find_box(bytes, track, {"mdia", "hdlr"});
    if (!head || !handler) {
      return;
    }
    // A track's header has its version, two dates, its id, four reserved bytes and the duration.
    const std::size_t time_size = time_size_in(bytes, *head);
    const std::uint64_t duration_at = head->body + 12 + 2 * time_size;
    std::uint64_t duration = bytes.number_at(duration_at, time_size);
    if (const auto list = mp4::find_box(bytes, track, {"edts", "elst"});
        list && bytes.at(handler->body + 8, 4) == "vide") {
      std::tie(changes[list->start], duration) =
          edits_for(range, bytes, *list, static_cast<std::int64_t>(bytes.number_at(time_scale_at, 4)));
      changes[duration_at] = big_endian_bytes(duration, time_size);
    }
    longest = std::max(longest, duration);
  });
  changes[time_scale_at + 4] = big_endian_bytes(longest, header_time_size);
  Result<> written;
  for (const auto& change : changes) {
    written = written.and_then([&] { return file.write(change.second, Bytes{change.first}); });
  }
  return written;
}

}  // namespace tidepool::pipeline
