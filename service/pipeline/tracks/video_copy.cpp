#include "service/pipeline/tracks/video_copy.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/heap.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/output/copy_support.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

OutputTrack copied_video_track(const TrackRoute& route, const Projection& projection) {
  OutputTrack track = route.new_track({});
  track.codec->codec_type = AVMEDIA_TYPE_VIDEO;
  track.disposition = AV_DISPOSITION_DEFAULT;
  track.projection = projection;
  return track;
}

/// Whether the source's times are rounded to milliseconds, and the output could hold exact ones.
bool gains_precision(const TrackRoute& route) {
  return route.stream != nullptr && time_of(1, route.stream->time_base) == 1ms &&
         !route.container.is_matroska();
}

}  // namespace

VideoCopy::VideoCopy(const VideoTrack& source, const InputFormat& format, const TrackRoute& route,
                     CopySetup setup)
    : source_(source),
      setup_(std::move(setup)),
      container_(route.container),
      until_(route.window.until),
      has_edits_(coding_of(source).has_cuts),
      port_(route.writer.add(copied_video_track(route, setup_.projection))),
      clock_(source, format, gains_precision(route)),
      waiting_(route.writer.destination()) {}

Result<> VideoCopy::take(const AVStream& stream, const AVPacket& given) {
  if (std::cmp_not_equal(stream.index, source_.stream)) {
    return fail(errc::input_unsupported,
                fmt::format("the video changes from {} to {} at {:.1f} s; copy the two parts apart",
                            source_.codec, video_codec_name(stream.codecpar->codec_id), in_seconds(end_)),
                "/input");
  }
  if (!reader_) {
    stream_ = &stream;
    reader_.emplace(*stream.codecpar,
                    CopyPackaging{!holds_picture_metadata(container_), setup_.drops_metadata},
                    clock_.needs_order());
  }
  Packet packet = allocated(av_packet_clone(&given));
  CodedFrame frame = reader_->take(packet);
  if (frame.payload == CodedFrame::Payload::none) {
    return {};
  }
  // A frame that the end of the file cuts short is of no use. In a broadcast, most of it is still there.
  if (frame.incomplete && !clock_.format().has(InputFormat::clock_jumps)) {
    frame.payload = CodedFrame::Payload::damaged;
  }
  clock_.push(frame);
  // By now the packets that the demuxer read ahead are gone.
  if (constexpr std::uint64_t settled = 32; ++taken_ == settled) {
    release_free_heap();
  }
  if (frame.payload == CodedFrame::Payload::damaged) {
    return drain(false);
  }
  const bool has_room = waiting_.memory() < copy_lookahead_bytes;
  has_spilled_ = has_spilled_ || !has_room;
  return waiting_.push(std::move(packet), has_room).and_then([&] { return drain(false); });
}

bool VideoCopy::is_wanted(const CodedFrame& frame) const {
  return !frame.hidden && frame.shown && *frame.shown + frame_time_tolerance / 2 < until_;
}

bool VideoCopy::is_undecodable_lead(const CodedFrame& frame) const {
  return entry_ && !frame.keyframe &&
         (frame.refers_to_previous_gop || (entry_->opens_gop && frame.shown && frame.shown < entry_->shown));
}

/// Whether enough is known of the frames that follow to decide about the first one. Only the first and the
/// last frames of the copy are worth making packets wait on the disk for.
bool VideoCopy::has_looked_ahead() const {
  constexpr std::size_t whole_lookahead = 18;
  const std::deque<CodedFrame>& frames = clock_.frames();
  const CodedFrame& first = frames.front();
  const auto timed = std::ranges::find_if(frames, [](const CodedFrame& frame) { return !frame.shown; });
  if (!may_reorder(stream_->codecpar->codec_id) ||
      std::cmp_greater_equal(timed - frames.begin(), whole_lookahead)) {
    return true;
  }
  if (state_ == CopyState::awaiting_keyframe && !first.starts_decoding()) {
    return true;
  }
  if (!is_wanted(first)) {
    return false;
  }
  // The frames that are shown before a keyframe are stored before all that are shown after it.
  const auto is_later = [&](const CodedFrame& frame) {
    return !frame.second_field && frame.shown > first.shown;
  };
  if (state_ != CopyState::copying && std::none_of(frames.begin(), timed, is_later)) {
    return false;
  }
  const bool has_sure_times = clock_.format().has_sample_tables() && clock_.keeps_decoding_times();
  return has_sure_times || has_spilled_ || waiting_.memory() >= copy_lookahead_bytes;
}

bool VideoCopy::is_needed_by_later_frames() const {
  const std::deque<CodedFrame>& later = clock_.frames();
  const auto next_edit = std::ranges::find_if(later, &CodedFrame::discontinuous);
  return std::any_of(later.begin(), next_edit, [&](const CodedFrame& frame) { return is_wanted(frame); });
}

Result<> VideoCopy::drain(bool all) {
  Result<> placed;
  while (placed && state_ != CopyState::ended && clock_.is_ready() && (all || has_looked_ahead())) {
    const CodedFrame frame = clock_.pop();
    if (!frame.hidden) {
      end_ = std::max<Time>(end_, *frame.shown + frame.length);
    }
    note_damage(frame);
    if (frame.payload == CodedFrame::Payload::picture) {
      placed = waiting_.pop().and_then([&](Packet packet) { return place(frame, std::move(packet)); });
    }
  }
  has_spilled_ = has_spilled_ && !waiting_.empty();
  return placed;
}

void VideoCopy::note_damage(const CodedFrame& frame) {
  const bool is_damaged = frame.payload == CodedFrame::Payload::damaged;
  const bool awaits = state_ == CopyState::awaiting_keyframe && !frame.starts_decoding();
  lost_first_keyframe_ = awaits && (lost_first_keyframe_ || (is_damaged && frame.keyframe));
  const auto add = [&](std::vector<Loss>& losses, Loss::Cause cause) {
    // The frames come in decoding order, so a run of them is taken to last as long as they do together.
    const bool carries_on = !losses.empty() && std::chrono::abs(*frame.shown - losses.back().span.end) <=
                                                   frame.length * stats_of(source_).longest_reordered_run;
    const Time start = carries_on ? losses.back().span.end : *frame.shown;
    add_loss(losses, {cause, static_cast<int>(source_.stream), {start, start + frame.length}, 1});
  };
  if (frame.hidden) {
    return;
  }
  if (lost_first_keyframe_ || (is_damaged && !awaits)) {
    add(losses_, Loss::Cause::undecodable);
    return;
  }
  // The packets' counters also break where two recordings are joined, and the second begins with a keyframe.
  const std::deque<CodedFrame>& later = clock_.frames();
  const auto near = later.begin() + std::min<std::ptrdiff_t>(std::ssize(later), 2);
  if (frame.incomplete && !awaits && !frame.keyframe &&
      std::none_of(later.begin(), near, [](const CodedFrame& next) { return next.keyframe; })) {
    add(incomplete_, Loss::Cause::concealed);
  }
}

bool VideoCopy::begins_at(const CodedFrame& frame) {
  if (!frame.starts_decoding() || (setup_.start && *frame.shown + 2 * frame_time_tolerance < *setup_.start)) {
    return false;
  }
  entry_ = frame;
  const bool is_too_late = *frame.shown >= until_ && !is_needed_by_later_frames();
  state_ = is_too_late ? CopyState::ended : CopyState::copying;
  return !is_too_late;
}

bool VideoCopy::keeps_unwanted(const CodedFrame& frame) {
  if (frame.hidden && !first_shown_) {
    return true;
  }
  if (frame.hidden && (frame.discontinuous || state_ == CopyState::between_edits)) {
    state_ = CopyState::between_edits;
    return false;
  }
  // A frame beyond the trim is written if a wanted frame may refer to it. The frames that are shown before
  // such a frame are then written too, or the copy would end with a gap.
  if (frame.second_field || is_needed_by_later_frames() || (!frame.hidden && *frame.shown < latest_)) {
    wrote_hidden_tail_ = wrote_hidden_tail_ || (frame.hidden && frame.shown > first_shown_);
    return true;
  }
  state_ = frame.hidden ? CopyState::between_edits : CopyState::ended;
  return false;
}

Result<bool> VideoCopy::keeps(const CodedFrame& frame) {
  if (state_ == CopyState::awaiting_keyframe) {
    return begins_at(frame);
  }
  const bool resumes = frame.discontinuous || state_ == CopyState::between_edits;
  if (frame.starts_decoding()) {
    entry_ = resumes ? std::optional{frame} : std::nullopt;
  }
  if (is_undecodable_lead(frame)) {
    return false;
  }
  if (!is_wanted(frame)) {
    return keeps_unwanted(frame);
  }
  const bool joins_cleanly =
      frame.starts_decoding() && (reader_->nal() == nullptr || frame.resets_order) && !wrote_hidden_tail_;
  if (resumes && has_edits_ && first_shown_ && !joins_cleanly) {
    return fail(errc::unsupported_setting,
                fmt::format("the input's edit list has a cut at {:.2f} s that is not at a keyframe, so the "
                            "video cannot be copied; encode it",
                            in_seconds(*frame.shown)),
                setup_.field);
  }
  state_ = CopyState::copying;
  return true;
}

Result<> VideoCopy::place(const CodedFrame& frame, Packet packet) {
  return keeps(frame).and_then(
      [&](bool kept) { return kept ? write(frame, std::move(packet)) : Result<>{}; });
}

void VideoCopy::describe_track(const CodedFrame& keyframe, const AVPacket& packet) {
  Time earliest = *keyframe.shown;
  for (const CodedFrame& later : clock_.frames()) {
    if (later.keyframe || later.discontinuous) {
      break;
    }
    earliest = later.shown && !is_undecodable_lead(later) ? std::min(earliest, *later.shown) : earliest;
  }
  for (std::uint32_t frames = stats_of(source_).reorder_depth; frames > 0; --frames) {
    unused_times_.push(earliest - clock_.frame_length() * frames);
  }
  port_.describe([&](OutputTrack& track) {
    track.describe_copy(*stream_, source_);
    track.expected_length = setup_.length;
    track.expected_size = Bytes{static_cast<std::uint64_t>(
        std::min(stats_of(source_).average_bitrate / 8 * in_seconds(setup_.length), 1e18))};
    const NalRepackager* nal = reader_->nal();
    if ((nal != nullptr && nal->writes_annex_b()) || track.codec->extradata_size == 0) {
      track.take_headers_of(packet);
    }
    // The timeline's zero is the first picture or sound that the source shows.
    track.first_shown = hides_frames(container_) ? std::max<Time>(earliest, 0ns) : earliest;
  });
}

/// A container without decoding times gets the presentation times in their order, delayed by as many frames
/// as are reordered. Whatever its origin, a decoding time must leave room for the frames that follow.
Time VideoCopy::decoding_time_of(const CodedFrame& frame) {
  unused_times_.push(*frame.shown);
  Time time = unused_times_.top();
  unused_times_.pop();
  if (clock_.keeps_decoding_times() && (frame.decoded || last_decoded_)) {
    time = frame.decoded ? *frame.decoded : last_decoded_->end;
  }
  time = std::min(time, *frame.shown);
  constexpr Time smallest_step = 100us;
  Time steps{};
  for (const CodedFrame& later : clock_.frames()) {
    if (later.discontinuous) {
      break;
    }
    steps += smallest_step;
    time = later.shown && !is_undecodable_lead(later) ? std::min(time, *later.shown - steps) : time;
  }
  time = last_decoded_ ? std::max(time, last_decoded_->start) : time;
  last_decoded_ = {time, time + frame.length};
  return time;
}

Result<> VideoCopy::write(const CodedFrame& frame, Packet packet) {
  if (packets_++ == 0) {
    describe_track(frame, *packet);
  }
  const bool stays_hidden = frame.hidden && hides_frames(container_);
  if (!frame.hidden) {
    first_shown_ = std::min(first_shown_.value_or(*frame.shown), *frame.shown);
  }
  latest_ = std::max(latest_, *frame.shown);
  if (!stays_hidden && !frame.second_field && !frame.invisible) {
    ++frames_;
    revealed_ += frame.hidden ? 1 : 0;
  }
  packet->pts = frame.shown->count();
  packet->dts = decoding_time_of(frame).count();
  packet->duration = frame.length.count();
  packet->flags = (frame.starts_decoding() ? AV_PKT_FLAG_KEY : 0) | (stays_hidden ? AV_PKT_FLAG_DISCARD : 0);
  return port_.write(std::move(packet));
}

Result<> VideoCopy::finish(Time /*input_end*/) {
  clock_.flush();
  return drain(true).and_then([&] {
    release_free_heap();
    port_.expect(packets_);
    port_.report(frames_, setup_.start ? first_shown_ : std::nullopt);
    return port_.end();
  });
}

std::vector<Loss> VideoCopy::losses() {
  std::vector<Loss> all = losses_;
  if (!all.empty() && state_ != CopyState::ended) {
    all.back().reaches_end = all.back().span.end + clock_.frame_length() * 4 >= end_.load();
  }
  all.insert(all.end(), incomplete_.begin(), incomplete_.end());
  return all;
}

std::vector<Warning> VideoCopy::warnings() const {
  if (revealed_ == 0) {
    return {};
  }
  return {
      {warning::hidden_frames_shown,
       fmt::format("'{}' shows {} frame{} that the input's edit list hides, because others are decoded from "
                   "them and {} cannot hide them; copy into .mp4 or .mov, or encode the video",
                   port_.shown_path(), revealed_, revealed_ == 1 ? "" : "s", container_.name())}};
}

}  // namespace tidepool::pipeline
