#include "service/pipeline/output/metadata.h"

#include <algorithm>
#include <array>
#include <span>

extern "C" {
#include <libavutil/timecode.h>
}

#include "service/pipeline/input/containers/matroska_elements.h"

namespace tidepool::pipeline {

Fonts::Fonts(std::shared_ptr<Source> input, const std::vector<Attachment>& attachments)
    : input_(std::move(input)) {
  for (const Attachment& attachment : attachments) {
    if (attachment.is_font) {
      fonts_.push_back(attachment);
      contents_ += Bytes{attachment.size};
    }
  }
}

Bytes Fonts::size() const {
  return fonts_.empty() ? Bytes{}
                        : contents_ + Bytes{matroska::element_header(matroska::attachments_id, 0).size()};
}

Result<> Fonts::write(const StagedFile& file, Bytes end, const std::stop_token& stop) const {
  Bytes position = end - size();
  const auto put = [&](std::string_view bytes) {
    return file.write(bytes, std::exchange(position, position + Bytes{bytes.size()}));
  };
  Result<> written = fonts_.empty()
                         ? Result<>{}
                         : put(matroska::element_header(matroska::attachments_id, contents_.count()));
  std::string block(kib(64).count(), '\0');
  for (const Attachment& font : fonts_) {
    for (std::uint64_t done = 0; written && done < font.size;) {
      const std::span part{block.data(), std::min<std::uint64_t>(block.size(), font.size - done)};
      written =
          input_->read(Bytes{font.offset + done}, part, stop).and_then([&](std::size_t count) -> Result<> {
            if (count == 0 || stop.stop_requested()) {
              return count == 0
                         ? fail(errc::input_truncated, "the input ends within an attached font", "/input")
                         : fail(errc::cancelled, "cancelled");
            }
            done += count;
            return put({block.data(), count});
          });
    }
  }
  return written;
}

FileMetadata FileMetadata::of(const AVFormatContext& source, Time start, Time from, Time until) {
  FileMetadata metadata;
  // Ogg keeps a file's tags in its first stream.
  const bool is_ogg = source.iformat->name == std::string_view{"ogg"} && source.nb_streams > 0;
  const AVDictionary* tags = is_ogg ? source.streams[0]->metadata : source.metadata;
  for (const char* name :
       {"title", "artist", "album_artist", "album", "composer", "genre", "date", "creation_time", "track",
        "disc", "show", "comment", "description", "synopsis", "copyright"}) {
    if (std::string value = entry_of(tags, name); !value.empty()) {
      metadata.tags[name] = std::move(value);
    }
  }
  for (const AVChapter* chapter : std::span{source.chapters, source.nb_chapters}) {
    const auto placed = [&](std::int64_t ticks) {
      return std::clamp(time_of(ticks, chapter->time_base).value_or(start) - start, from, until);
    };
    if (placed(chapter->start) < placed(chapter->end)) {
      metadata.chapters.push_back(
          {placed(chapter->start), placed(chapter->end), entry_of(chapter->metadata, "title")});
    }
  }
  return metadata;
}

void FileMetadata::add_to(AVFormatContext& file, Time zero) const {
  file.flags |= names_muxer ? 0 : AVFMT_FLAG_BITEXACT;
  for (const auto& [name, value] : tags) {
    av_dict_set(&file.metadata, name.c_str(), value.c_str(), 0);
  }
  file.metadata_header_padding =
      fonts.size() > Bytes{} ? static_cast<int>(fonts.size().count()) : file.metadata_header_padding;
  // libavformat has no public function that adds a chapter. It frees these with the file.
  file.chapters = static_cast<AVChapter**>(av_calloc(chapters.size(), sizeof(AVChapter*)));
  const auto in_ms = [&](Time time) {
    return std::max<std::int64_t>(std::chrono::round<std::chrono::milliseconds>(time - zero).count(), 0);
  };
  for (const Chapter& chapter : chapters) {
    auto* made = file.chapters == nullptr ? nullptr : static_cast<AVChapter*>(av_malloc(sizeof(AVChapter)));
    if (made == nullptr) {
      throw std::bad_alloc{};
    }
    *made = {file.nb_chapters + 1, {1, 1000}, in_ms(chapter.start), in_ms(chapter.end)};
    av_dict_set(&made->metadata, "title", chapter.title.c_str(), 0);
    file.chapters[file.nb_chapters++] = made;
  }
}

std::string timecode_after(const std::string& timecode, Fraction rate, Time offset) {
  // MP4 has one byte for the frames in a second.
  constexpr unsigned highest_rate = 255;
  const AvLog log;
  const AVRational fraction{static_cast<int>(rate.numerator), static_cast<int>(rate.denominator)};
  AVTimecode start{};
  if (av_timecode_init_from_string(&start, fraction, timecode.c_str(), nullptr) < 0 ||
      start.fps > highest_rate) {
    return {};
  }
  start.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
  const std::int64_t frames = av_rescale_q_rnd(offset.count(), nanosecond, av_inv_q(fraction), AV_ROUND_UP);
  std::array<char, AV_TIMECODE_STR_SIZE> text{};
  return av_timecode_make_string(&start, text.data(),
                                 static_cast<int>(std::min<std::int64_t>(frames, INT_MAX / 2)));
}

}  // namespace tidepool::pipeline
