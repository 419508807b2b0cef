#include "service/pipeline/run/transcoder.h"

#include <algorithm>

#include <fmt/format.h>
#include <gst/video/gstvideofilter.h>
#include <tidepool/gst/context.h>

#include "gst-plugin/support/guard.h"
#include "service/pipeline/file_io.h"
#include "service/pipeline/graph/workarounds.h"
#include "service/pipeline/input/details.h"
#include "service/pipeline/input/file_packet_source.h"
#include "service/pipeline/run/loss_policy.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/storage/file_source.h"
#include "service/pipeline/storage/stores.h"
#include "service/pipeline/tracks/audio_decoder.h"
#include "service/pipeline/tracks/frame_rate_limiter.h"
#include "service/pipeline/tracks/video_output.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;

GstElement* in_role(ElementRole role, const std::vector<ElementSpec>& chain,
                    const std::vector<GstElement*>& elements) {
  return elements.at(std::ranges::find(chain, role, &ElementSpec::role) - chain.begin());
}

/// Makes the elements of all branches, and links each branch to its source.
Result<std::vector<std::vector<GstElement*>>> add_branches(const Graph& graph,
                                                           std::span<const Branch> branches,
                                                           GstElement* decoded) {
  std::vector<std::vector<GstElement*>> made;
  for (const Branch& branch : branches) {
    auto elements = graph.add(branch.chain);
    if (!elements) {
      return fail(elements.error());
    }
    made.push_back(std::move(*elements));
  }
  for (std::size_t index = 0; index < branches.size(); ++index) {
    const std::optional<BranchTee>& tee = branches[index].source;
    if (Result<> linked = link(tee ? made[tee->branch][tee->element] : decoded, made[index].front());
        !linked) {
      return fail(linked.error());
    }
  }
  return made;
}

/// The branch through which the frames of branch `index` leave the decode chain.
std::size_t root_of(std::span<const Branch> branches, std::size_t index) {
  return branches[index].source ? root_of(branches, branches[index].source->branch) : index;
}

OutputTrack video_track(OutputTrack track, const Rendition& rendition, const VideoSettings& effective) {
  // These are in the order of `Codec`.
  constexpr std::array codecs{AV_CODEC_ID_H264, AV_CODEC_ID_HEVC, AV_CODEC_ID_AV1, AV_CODEC_ID_VP9};
  const Picture& picture = rendition.picture;
  AVCodecParameters& codec = *track.codec;
  codec.codec_type = AVMEDIA_TYPE_VIDEO;
  codec.codec_id = codecs.at(static_cast<std::size_t>(effective.codec));
  codec.width = static_cast<int>(picture.width);
  codec.height = static_cast<int>(picture.height);
  codec.format = picture.bit_depth > 8 ? AV_PIX_FMT_YUV420P10LE : AV_PIX_FMT_YUV420P;
  codec.field_order = AV_FIELD_PROGRESSIVE;
  codec.sample_aspect_ratio = {1, 1};
  track.disposition = AV_DISPOSITION_DEFAULT;
  track.frame_rate = {static_cast<int>(picture.frame_rate.numerator),
                      static_cast<int>(picture.frame_rate.denominator)};
  track.keyframe_spacing =
      time_of(*effective.keyframe_interval, av_inv_q(track.frame_rate)).value_or(Time::max());
  return track;
}

}  // namespace

Transcoder::Transcoder(const ExecutionPlan& plan, std::shared_ptr<Source> input, const std::stop_token& stop)
    : plan_(plan),
      location_(plan.job.input),
      input_(std::move(input)),
      forward_stop_(stop, [this] { stop_.request_stop(); }) {}

Transcoder::~Transcoder() {
  stop_.request_stop();
  // The feeder may be waiting for room in the graph.
  graph_.stop();
  if (thread_.joinable()) {
    thread_.join();
  }
}

Result<std::unique_ptr<Transcoder>> Transcoder::create(const ExecutionPlan& plan, const Root& root,
                                                       std::deque<OutputWriter>& writers, Budget budget,
                                                       const std::stop_token& stop) {
  return open_input(root, plan.job.input, stop).and_then([&](std::shared_ptr<Source> input) {
    const AvLog log;
    auto self = std::make_unique<Transcoder>(plan, std::move(input), stop);
    self->drawings_.emplace(plan, root, self->input_, self->stop_.get_token());
    gst::set_budget(self->graph_.get(), std::move(budget));
    return self->open_input_file()
        .and_then([&] { return plan.branches.empty() ? Result<>{} : self->add_video(writers); })
        .and_then([&] { return self->add_other_tracks(writers); })
        .map([&] {
          self->add_metadata(writers);
          return std::move(self);
        });
  });
}

Result<> Transcoder::open_input_file() {
  const std::string name = location_.shown();
  if (plan_.input.details && plan_.input.details->version != input_->version()) {
    return fail(changed_error(name));
  }
  if (Result<> found = copies_.find_start(*input_, name, stop_.get_token()); !found) {
    return found;
  }
  const Job& job = images_.narrowed_plan().job;
  return open_file_packets(*input_, name, plan_.input,
                           job.allow_truncated || job.allow_damaged || job.trim.end, stop_.get_token())
      .map([&](std::unique_ptr<PacketSource> packets) {
        packets_ = std::move(packets);
        feeder_.emplace(*packets_, images_.narrowed_plan(), stop_.get_token());
      });
}

TrackRoute Transcoder::route(std::uint32_t stream, OutputWriter& writer) const {
  return {stream < packets_->streams().size() ? packets_->streams()[stream] : nullptr, writer,
          writer.container(), TrimWindow{copies_.trim_of(writer)}};
}

Result<> Transcoder::add_video(std::deque<OutputWriter>& writers) {
  const auto decode_chain = graph_.add(plan_.decode_chain);
  if (!decode_chain) {
    return fail(decode_chain.error());
  }
  const VideoTrack& source = *plan_.input.video;
  const TrackRoute first = route(source.stream, writers.front());
  const Time tick = first.stream == nullptr ? 0ns : time_of(1, first.stream->time_base).value_or(0ns);
  video_decoder_ = in_role(ElementRole::decoder, plan_.decode_chain, *decode_chain);
  auto feed = std::make_unique<VideoFeed>(source, packets_->format(), tick, TrimWindow{plan_.job.trim},
                                          decode_chain->front(), video_decoder_);
  video_ = feed.get();
  feeder_->add(source.stream, images_.sink_for(std::move(feed)));
  complete_caps(video_decoder_, source);
  ++pending_eos_;

  const auto made = add_branches(graph_, plan_.branches, decode_chain->back());
  if (!made) {
    return fail(made.error());
  }
  std::map<std::size_t, std::shared_ptr<const std::atomic<std::uint64_t>>> limiters;
  for (std::size_t index = 0; index < plan_.branches.size(); ++index) {
    const Branch& branch = plan_.branches[index];
    const Rendition& rendition = plan_.selection.renditions[index];
    const std::vector<GstElement*>& elements = (*made)[index];
    if (Result<> attached = drawings_->attach(rendition, elements); !attached) {
      return attached;
    }
    if (rendition.images) {
      images_.add(index, elements, writers[rendition.place.output]);
      continue;
    }
    const std::size_t root = root_of(plan_.branches, index);
    if (!limiters.contains(root)) {
      limiters[root] =
          limit_frame_rate((*made)[root].front(), plan_.selection.renditions[root], plan_, *video_);
    }
    dropped_frames_.push_back(limiters[root]);
    copies_.add(*packets_, *feeder_, writers, rendition.place);
    OutputWriter& writer = writers[rendition.place.output];
    OutputTrack track = video_track(route(source.stream, writer).new_track({}), rendition, branch.effective);
    GstElement* encoder = in_role(ElementRole::encoder, branch.chain, elements);
    if (rendition.segmented) {
      limit_keyframe_spacing(encoder, *branch.effective.keyframe_interval, track.keyframe_spacing);
    }
    track.projection = plan_.selection.metadata[rendition.place.output].projection;
    const AVCodecID codec = track.codec->codec_id;
    write_video(encoder, codec, videos_.emplace_back(writer.add(std::move(track))));
  }
  return {};
}

Result<> Transcoder::add_other_tracks(std::deque<OutputWriter>& writers) {
  copies_.add(*packets_, *feeder_, writers);
  const TrimWindow window{copies_.widest_trim()};
  std::map<std::uint32_t, std::unique_ptr<AudioDecoder>> decoders;
  std::map<std::uint32_t, Bytes> most_waiting = waiting_audio_limits(plan_.input, plan_.effective.outputs);
  for (std::uint32_t index = 0; index < writers.size(); ++index) {
    for (const EffectiveAudio& audio : plan_.effective.outputs[index].audio) {
      const AudioTrack& source = plan_.input.audio[audio.track];
      const TrackRoute track_route = route(source.stream, writers[index]);
      const AudioLossCounter losses{static_cast<int>(source.stream),
                                    packets_->format().has(InputFormat::elementary)};
      AudioDecoder& decoder = *decoders
                                   .try_emplace(source.stream, std::make_unique<AudioDecoder>(
                                                                   window, losses, most_waiting[audio.track]))
                                   .first->second;
      if (audio.codec == AudioCodec::copy) {
        feeder_->add(source.stream, copy_audio(source, track_route));
        continue;
      }
      auto encoder = AudioEncoder::open(plan_.input, audio, plan_.job.outputs[index].audio.channels,
                                        track_route, loudness_.add(audio, track_route), stop_.get_token());
      if (!encoder) {
        return fail(OutputIndex{index}.locate(std::move(encoder.error())));
      }
      decoder.add(std::move(*encoder));
    }
    for (const std::uint32_t track : plan_.effective.outputs[index].subtitles) {
      const SubtitleTrack& source = plan_.input.subtitles[track];
      auto sink = make_subtitle_sink(source, route(source.stream, writers[index]));
      if (!sink) {
        return fail(std::move(sink.error()));
      }
      feeder_->add(source.stream, std::move(*sink));
    }
  }
  for (auto& [stream, decoder] : decoders) {
    feeder_->add(stream, std::move(decoder));
  }
  return {};
}

void Transcoder::add_metadata(std::deque<OutputWriter>& writers) const {
  const InputDetails& details = details_of(plan_.input);
  for (std::size_t index = 0; index < writers.size(); ++index) {
    const TrimWindow window{copies_.trim_of(writers[index])};
    FileMetadata metadata =
        FileMetadata::of(packets_->context(), packets_->start().value_or(0ns), window.from, window.until);
    if (plan_.selection.metadata[index].timecode) {
      metadata.tags["timecode"] =
          timecode_after(details.timecode, plan_.input.video->frame_rate.value_or(default_frame_rate),
                         std::max(window.from, 0ns));
    }
    if (plan_.selection.metadata[index].fonts) {
      metadata.fonts = {input_, details.attachments};
    }
    writers[index].set_metadata(std::move(metadata));
    if (!plan_.selection.metadata[index].tags) {
      writers[index].drop_tags();
    }
  }
}

void Transcoder::start() {
  graph_.play();
  thread_ = std::thread{[this] {
    const Result<> fed =
        gst::guarded(fail(errc::out_of_memory, "an allocation was refused while the input was read"),
                     [&] { return loudness_.run().and_then([&] { return feeder_->run(); }); });
    if (fed) {
      graph_.announce_end();
    } else {
      graph_.abort(fed.error());
    }
  }};
}

gst::Owned<GstMessage> Transcoder::next_message(std::chrono::milliseconds timeout) {
  auto message = graph_.next_message(timeout);
  if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) {
    --pending_eos_;
    return nullptr;
  }
  if (message && GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_WARNING) {
    // A video filter only warns when it cannot map a frame, such as a GPU's, and passes on stale pixels.
    if (GST_IS_VIDEO_FILTER(GST_MESSAGE_SRC(message.get())) && !interpret_warning(message.get())) {
      const auto error = gst::adopt(
          g_error_new_literal(GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED, "a frame could not be mapped"));
      return gst::adopt(gst_message_new_error(GST_MESSAGE_SRC(message.get()), error.get(), nullptr));
    }
    if (std::optional<Warning> said = interpret_warning(message.get());
        said && said->code == warning::decode_errors) {
      decoder_warning_ = decoder_warning_ ? decoder_warning_ : std::move(said);
      return nullptr;
    }
  }
  return message;
}

std::uint64_t Transcoder::movement() const {
  std::uint64_t moved = packets_->position().packets + images_.written() + loudness_.movement() +
                        (video_ == nullptr ? 0 : video_->decoded());
  for (const OutputWriter::Port& video : videos_) {
    moved += video.progress().packets;
  }
  // A wait for a server has its own timeout, so it counts as progress.
  return moved + drawings_->movement() + (location_.is_local() ? 0 : file_movement());
}

Progress Transcoder::progress() const {
  OutputWriter::TrackProgress written =
      copies_.empty() ? OutputWriter::TrackProgress{images_.written(), feeder_->time()} : copies_.progress();
  for (const OutputWriter::Port& video : videos_) {
    const OutputWriter::TrackProgress own = video.progress();
    written = &video == &videos_.front() || own.packets < written.packets ? own : written;
  }
  const Trim& trim = plan_.job.trim;
  const Time from = trim.start.value_or(0ns);
  Progress progress{written.packets, std::max(written.end - from, 0ns)};
  const std::optional<Time>& length = plan_.input.duration;
  if (length || trim.end) {
    progress.fraction =
        in_seconds(progress.position) /
        in_seconds(std::max<Time>(
            std::min(length.value_or(Time::max()), trim.end.value_or(Time::max())) - from, 1ms));
  } else {
    // Multiply the share of the file that has been read by the share of those frames that is encoded.
    progress.fraction =
        packets_->position().fraction.value_or(0) *
        (videos_.empty() ? 1
                         : static_cast<double>(written.packets) /
                               static_cast<double>(std::max<std::uint64_t>(video_->sent(), 1)));
  }
  return progress;
}

Result<> Transcoder::check_frames() const {
  if (Result<> copied = copies_.check_frames(); !copied) {
    return copied;
  }
  if (video_ == nullptr && copies_.empty() && plan_.job.trim.start >= feeder_->end()) {
    return fail(errc::invalid_job, "none of the input lies within the trim", "/trim");
  }
  if (video_ == nullptr || video_->shown() > 0) {
    return {};
  }
  if (plan_.job.trim != Trim{} && (video_->decoded() > 0 || video_->sent() == 0)) {
    return fail(errc::invalid_job, "no frame of the video lies within the trim", "/trim");
  }
  // A GPU's decoder ends like this when it runs out of memory.
  return plan_.effective.device.empty()
             ? fail(errc::input_corrupt, "not one frame of the video could be decoded", "/input")
             : fail(errc::frames_lost, "the stream ended without one frame from the decoder");
}

std::vector<Loss> Transcoder::losses() const {
  std::vector<Loss> losses = feeder_->losses();
  // Screen capture codecs have packets that mean "no change", for which their decoders output no frame.
  if (video_ != nullptr && coding_of(*plan_.input.video).copied && !decoder_warning_) {
    std::erase_if(losses, [&](const Loss& loss) {
      return loss.cause == Loss::Cause::undecodable && std::cmp_equal(loss.track, plan_.input.video->stream);
    });
  }
  return losses;
}

Result<std::vector<Warning>> Transcoder::conclude() {
  thread_.join();
  // One more read detects a change to the input after its last packet.
  char first_byte = 0;
  if (const auto read = location_.is_local() ? input_->read({}, {&first_byte, 1}, {}) : 0; !read) {
    return fail(read.error());
  }
  const std::vector<Loss> lost = losses();
  if (const Result<> reached = images_.check_truncation(lost); !reached) {
    return fail(reached.error());
  }
  const Time end =
      std::max({feeder_->end(), copies_.progress().end, video_ == nullptr ? 0ns : video_->end()});
  const Result<> has_frames = check_frames();
  Job as_read = images_.job_for_losses();
  as_read.trim = copies_.empty() ? as_read.trim : copies_.widest_trim();
  const auto verdict = judge_losses(lost, as_read, plan_.input, end);
  // A GPU that outputs no frame is itself at fault. Otherwise the losses explain why there are none.
  if (!has_frames && (verdict || has_frames.error().is(errc::frames_lost))) {
    return fail(has_frames.error());
  }
  if (const Result<> pictures = images_.conclude(); verdict && !pictures) {
    return fail(pictures.error());
  }
  return verdict.and_then([&](const std::vector<Warning>& of_losses) {
    std::vector<Warning> warnings = of_losses;
    if (decoder_warning_ && of_losses.empty() && lost.empty() && !video_->began_between_keyframes()) {
      warnings.push_back(*decoder_warning_);
    }
    std::ranges::copy(loudness_.warnings(), std::back_inserter(warnings));
    std::ranges::copy(feeder_->warnings(), std::back_inserter(warnings));
    std::ranges::copy(copies_.warnings(), std::back_inserter(warnings));
    for (std::size_t index = 0; const OutputWriter::Port& video : videos_) {
      video.expect(video_->shown() - *dropped_frames_[index++]);
      if (video_->captioned() && !video.has_captions()) {
        warnings.push_back(
            {warning::subtitles_dropped,
             fmt::format(
                 "left out of '{}': the closed captions, which only H.264 and HEVC carry, and which a GPU "
                 "does not take out of MPEG-2",
                 video.shown_path())});
      }
    }
    return drawings_->conclude(std::move(warnings));
  });
}

}  // namespace tidepool::pipeline
