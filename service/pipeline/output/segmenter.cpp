#include "service/pipeline/output/segmenter.h"

#include <algorithm>

#include "service/pipeline/fields.h"

namespace tidepool::pipeline::hls {

Segmenter::Segmenter(StagedFile file, const OutputTrack& track, Time shortest, const std::stop_token& stop)
    : file_(std::move(file)), track_(track), shortest_(shortest), muxer_(file_, stop) {}

Result<> Segmenter::begin(Time zero) {
  zero_ = zero;
  if (track_.codec->codec_id == AV_CODEC_ID_AAC && track_.codec->extradata_size == 0) {
    unframer_ = open_filter("aac_adtstoasc", AV_CODEC_ID_AAC);
  }
  // Players of HLS ignore edit lists, so each fragment states its true time.
  const AvOptions options{{"movflags", "frag_custom+delay_moov+default_base_moof+frag_discont+skip_trailer"},
                          {"use_editlist", "0"},
                          {"avoid_negative_ts", "disabled"},
                          // For the marks of 360-degree video.
                          {"strict", "unofficial"}};
  // The playlist has the title. FFmpeg 5.1 cannot read a ladder in which a long one swells a header.
  return muxer_.begin({track_.is(AVMEDIA_TYPE_SUBTITLE) ? "webvtt" : "mp4",
                       options,
                       {&track_, 1},
                       {},
                       zero,
                       /*track_titles=*/false});
}

bool Segmenter::begins_segment(const AVPacket& packet) const {
  if (track_.is(AVMEDIA_TYPE_AUDIO)) {
    // By the clock, so that the rounding to whole frames does not add up.
    const auto step_of = [&](Time time) { return (time - cuts_.front()) / shortest_; };
    return step_of(Time{packet.pts}) > step_of(cuts_.back());
  }
  return (packet.flags & AV_PKT_FLAG_KEY) != 0 && Time{packet.pts} - cuts_.back() >= shortest_;
}

Result<> Segmenter::write(Packet packet) {
  // A damaged frame is left out.
  if (unframer_ && !apply_filter(*unframer_, *packet)) {
    refused_any_ = true;
    return {};
  }
  end_ = std::max(end_.value_or(Time::min()), Time{packet->pts + packet->duration});
  if (track_.is(AVMEDIA_TYPE_SUBTITLE)) {
    return muxer_.write(0, *packet);
  }

  const Packet previous = std::exchange(held_, std::move(packet));
  if (!previous) {
    cuts_.emplace_back(held_->pts);
    return {};
  }
  previous->duration = std::max<std::int64_t>(held_->dts - previous->dts, 0);
  unflushed_ += Bytes{static_cast<std::uint64_t>(previous->size)};
  const bool cut = begins_segment(*held_);
  return muxer_.write(0, *previous)
      .and_then([&] { return cut || unflushed_ >= fragment_bytes ? flush() : Result<>{}; })
      .map([&] {
        if (cut) {
          cuts_.emplace_back(held_->pts);
          offsets_.push_back(flushed_);
        }
      });
}

Result<> Segmenter::flush() {
  // The first flush writes only the header.
  const Result<> headed =
      !offsets_.empty() ? Result<>{} : muxer_.flush().map([&](Bytes size) { offsets_.push_back(size); });
  return headed.and_then([&] { return muxer_.flush(); }).map([&](Bytes size) {
    flushed_ = size;
    unflushed_ = {};
  });
}

Result<> Segmenter::finish() {
  if (!end_) {
    return refused_any_ ? fail(errc::unsupported_setting,
                               "this AAC cannot be copied into HLS, since it does not begin with its channel "
                               "layout; encode it",
                               output_field("audio/codec"))
                        : Result<>{};
  }
  const Result<> written = held_ ? muxer_.write(0, *held_).and_then([&] { return flush(); }) : Result<>{};
  return written.and_then([&] { return muxer_.finish(); });
}

Result<HlsVariant> Segmenter::store(SegmentFolder& folder, std::string name, Time output_end) const {
  HlsVariant rendition{track_, std::move(name)};
  Result<> stored;
  if (track_.is(AVMEDIA_TYPE_SUBTITLE)) {
    // The cues' times count from the same zero as those of the other tracks' fragments.
    std::string text = read_at(file_.file(), {}, file_.size().count());
    text.insert(text.find('\n') + 1, "X-TIMESTAMP-MAP=LOCAL:00:00:00.000,MPEGTS:0\n");
    rendition.segments = {{output_end - zero_, Bytes{text.size()}}};
    stored = folder.add(rendition.segment_name(0), text);
  } else {
    const std::string header = read_at(file_.file(), {}, offsets_.front().count());
    rendition.codec = codec_name(*track_.codec, header);
    stored = folder.add(rendition.header_name(), header);
  }
  for (std::size_t index = 0; index < cuts_.size() && stored; ++index) {
    const bool last = index + 1 == cuts_.size();
    const Bytes size = (last ? flushed_ : offsets_[index + 1]) - offsets_[index];
    rendition.segments.push_back({(last ? *end_ : cuts_[index + 1]) - cuts_[index], size});
    stored = folder.add(rendition.segment_name(index), file_.file(), offsets_[index], size);
  }
  return stored.map([&] { return std::move(rendition); });
}

}  // namespace tidepool::pipeline::hls
