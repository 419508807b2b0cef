#include "service/pipeline/input/demux/demuxer_memory.h"

#include <cerrno>
#include <cstring>

#include "pool/backends/host/data_limit.h"
#include "service/pipeline/input/demux/container_reader.h"
#include "service/pipeline/input/video_caps.h"

namespace tidepool::pipeline {
namespace {

Bytes as_bytes(int count) { return Bytes{static_cast<std::uint64_t>(std::max(count, 0))}; }

Bytes tags_in(const AVDictionary* tags) {
  constexpr Bytes entry_bytes{96};
  Bytes sum;
  for (const AVDictionaryEntry* tag = nullptr;
       (tag = av_dict_get(tags, "", tag, AV_DICT_IGNORE_SUFFIX)) != nullptr;) {
    sum += entry_bytes + Bytes{std::strlen(tag->key) + std::strlen(tag->value)};
  }
  return sum;
}

/// A sample counts only up to the end of the file, since no more of it can be read.
Bytes largest_sample(AVStream* stream, std::uint64_t file_size) {
  Bytes largest;
  for (int index = 0; index < avformat_index_get_entries_count(stream); ++index) {
    const AVIndexEntry& sample = *avformat_index_get_entry(stream, index);
    largest = std::max(largest, std::min(as_bytes(sample.size),
                                         Bytes{file_size} - Bytes{static_cast<std::uint64_t>(sample.pos)}));
  }
  return largest;
}

}  // namespace

DemuxerMemory memory_of(const ContainerReader& reader) {
  constexpr Bytes chapter_bytes{256};
  // The plan already allows for a packet of this size in the input queue.
  constexpr Bytes usual_packet = mib(2);
  const AVFormatContext& file = reader.context();
  DemuxerMemory memory;
  Bytes index;
  Bytes blobs = tags_in(file.metadata);
  for (const AVChapter* chapter : std::span{file.chapters, file.nb_chapters}) {
    blobs += chapter_bytes + tags_in(chapter->metadata);
  }
  for (AVStream* stream : reader.streams()) {
    const AVCodecParameters& codec = *stream->codecpar;
    index += index_entry_bytes * as_bytes(avformat_index_get_entries_count(stream)).count();
    blobs += tags_in(stream->metadata) + as_bytes(codec.extradata_size) * 2;
    // Ogg also holds cover art as base64 text, both in its pages and in the codec's headers.
    blobs += as_bytes(stream->attached_pic.size) * (reader.format().demuxer == "ogg" ? 3 : 1);
    const bool decoded = is_video(*stream) && parser_for(video_codec_name(codec.codec_id)) == nullptr;
    if (decoded) {
      // This covers one 16-bit 4:2:2 picture with the decoder's tables and the packet, or several 4:2:0
      // pictures.
      const std::uint64_t pixel_bytes = codec.bits_per_coded_sample > 24 ? 10 : 6;
      memory.picture += as_bytes(codec.width) * as_bytes(codec.height).count() * pixel_bytes;
    }
    if (reader.format().has_sample_tables()) {
      // The demuxer, the parser and the decoder each hold one copy, and another waits in the queue.
      const Bytes surplus = largest_sample(stream, reader.bytes().size()) - usual_packet;
      memory.packets = std::max(memory.packets, surplus * (decoded ? 2 : 4));
    }
  }
  const TableMemory& tables = reader.header().tables;
  // Formats other than MP4 read tags and pictures into a temporary buffer and then copy them.
  memory.kept = std::max(tables.kept, index) + blobs;
  memory.transient = tables.transient + (tables.kept > Bytes{} ? Bytes{} : index + blobs);
  return memory;
}

Result<> MemoryCeiling::check(Bytes needed) const {
  if (needed <= limit_.room) {
    return {};
  }
  auto refused = fail(probe_needs_room, fmt::format("opening '{}'", name_), "/input");
  refused.value().shortfall = Shortfall{"host", needed, limit_.room};
  return refused;
}

Result<> MemoryCeiling::enforce(Bytes used, const std::function<void()>& work, Bytes untouched) const {
  if (!limit_.owns_process) {
    work();
    return {};
  }
  bool refused = true;
  try {
    const host::DataLimit limit{limit_.room - used + untouched + untouched_};
    errno = 0;
    work();
    refused = errno == ENOMEM;
  } catch (const std::bad_alloc&) {
    refused = true;
  }
  return refused ? check(limit_.room + Bytes{1}) : Result<>{};
}

}  // namespace tidepool::pipeline
