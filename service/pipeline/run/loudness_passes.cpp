#include "service/pipeline/run/loudness_passes.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/input/file_packet_source.h"
#include "service/pipeline/spec/location.h"
#include "service/pipeline/tracks/audio_decoder.h"

namespace tidepool::pipeline {
namespace {

/// The key is the index of the track among all of the input's.
using DecodersByTrack = std::map<int, AudioDecoder>;

/// Lets the demuxer skip the bytes of the other tracks. In a format whose clock may jump, they are needed to
/// find the jumps.
void skip_other_tracks(const PacketSource& packets, const DecodersByTrack& decoders) {
  for (AVStream* stream : packets.streams()) {
    if (packets.format().has(InputFormat::indexed) && !decoders.contains(stream->index)) {
      stream->discard = AVDISCARD_ALL;
    }
  }
}

Result<> decode_tracks(PacketSource& packets, DecodersByTrack& decoders, const std::stop_token& stop,
                       std::atomic<std::uint64_t>& movement) {
  Result<> status;
  while (status && !decoders.empty()) {
    const auto read = stop.stop_requested() ? fail(errc::cancelled, "cancelled") : packets.next();
    if (!read) {
      return fail(read.error());
    }
    ++movement;
    const auto found = read->packet ? decoders.find(read->packet->stream_index) : decoders.begin();
    if (found == decoders.end()) {
      continue;
    }
    AudioDecoder& decoder = found->second;
    status = read->packet ? decoder.take(*read->stream, *read->packet) : Result<>{};
    if (status && (!read->packet || decoder.passed_trim_end())) {
      // Padding at the end is silence, which changes no measurement.
      status = decoder.finish(Time{});
      decoders.erase(found);
    }
  }
  return status;
}

}  // namespace

std::shared_ptr<const AudioGain> LoudnessPasses::add(const EffectiveAudio& audio, const TrackRoute& route) {
  if (!audio.loudness_lufs) {
    return nullptr;
  }
  const bool lossy = !is_lossless(audio.codec);
  const AudioFormat format =
      lossy ? format_of(plan_.input, audio) : format_of(plan_.input, audio).uncompressed();
  AudioTiming timing = AudioTiming::of(route);
  // Long gaps add nothing to the loudness, so the meters are spared most of their silence.
  timing.most_silence = std::chrono::minutes{1};
  const auto alike = std::ranges::find_if(tracks_, [&](const NormalisedTrack& known) {
    return known.audio.track == audio.track && known.audio.loudness_lufs == audio.loudness_lufs &&
           known.audio.true_peak_dbtp == audio.true_peak_dbtp && known.format == format &&
           known.timing == timing;
  });
  if (alike != tracks_.end()) {
    return alike->gain;
  }
  tracks_.push_back(
      {audio, format, timing, GainSearch{{*audio.loudness_lufs, *audio.true_peak_dbtp}, lossy}});
  return tracks_.back().gain;
}

Result<> LoudnessPasses::run() {
  const AvLog log;
  Result<> status;
  while (status && !std::ranges::all_of(tracks_, &GainSearch::is_done, &NormalisedTrack::search)) {
    // The real pass judges whether too much of the input is missing.
    status = open_file_packets(input_, shown(plan_.job.input), plan_.input, true, stop_)
                 .and_then([&](const std::unique_ptr<PacketSource>& packets) { return run_pass(*packets); });
    for (NormalisedTrack& track : tracks_) {
      if (status && track.meter) {
        track.search.record(track.meter->loudness());
        *track.gain = track.search.gain();
      }
      track.meter.reset();
    }
  }
  return status;
}

Result<> LoudnessPasses::run_pass(PacketSource& packets) {
  Span span{Time::max(), Time::min()};
  for (const NormalisedTrack& track : tracks_) {
    span = {std::min(span.start, track.timing.window.from), std::max(span.end, track.timing.window.until)};
  }
  const TrimWindow window{Trim{span.start, span.end}};
  const std::map<std::uint32_t, Bytes> most_waiting =
      waiting_audio_limits(plan_.input, plan_.effective.outputs);
  DecodersByTrack decoders;
  for (NormalisedTrack& track : tracks_) {
    if (track.search.is_done()) {
      continue;
    }
    auto encoder = open_trial(track);
    if (!encoder) {
      return fail(std::move(encoder.error()));
    }
    const auto stream = static_cast<int>(plan_.input.audio[track.audio.track].stream);
    const AudioLossCounter losses{stream, packets.format().has(InputFormat::elementary)};
    decoders.try_emplace(stream, window, losses, most_waiting.at(track.audio.track))
        .first->second.add(std::move(*encoder));
  }
  return packets.prepare({.from = std::max(window.from, Time{})}).and_then([&] {
    skip_other_tracks(packets, decoders);
    return decode_tracks(packets, decoders, stop_, movement_);
  });
}

/// The first pass measures the source itself, as it is after mixing and resampling.
Result<AudioEncoder> LoudnessPasses::open_trial(NormalisedTrack& track) {
  const auto to_meter = [&](AvOwned<AVCodecParameters> codec) -> AudioEncoder::PacketSink {
    return [this, &meter = track.meter.emplace(*codec)](Packet packet) {
      ++movement_;
      return meter.take(std::move(packet));
    };
  };
  return track.search.knows_source()
             ? AudioEncoder::open(track.format, track.timing, track.gain, to_meter, stop_)
             : AudioEncoder::open(track.format.uncompressed(), track.timing, nullptr, to_meter, stop_);
}

std::vector<Warning> LoudnessPasses::warnings() const {
  // A report has each of these codes once, so one message covers all the tracks.
  std::vector<Warning> warnings;
  const auto warn = [&](const char* code, const std::string& what) {
    const auto earlier = std::ranges::find(warnings, code, &Warning::code);
    if (earlier == warnings.end()) {
      warnings.push_back({code, what});
    } else if (earlier->message.find(what) == std::string::npos) {
      earlier->message += "; " + what;
    }
  };
  for (const NormalisedTrack& track : tracks_) {
    const EffectiveAudio& audio = track.audio;
    if (const std::optional<Loudness> result = track.search.result(); !result) {
      warn(warning::loudness_unmeasurable,
           fmt::format("audio track {} is silent or shorter than 0.4 s, so its loudness is left as it is",
                       audio.track));
    } else if (!track.search.has_succeeded()) {
      warn(
          warning::loudness_missed,
          fmt::format("audio track {} cannot reach {:g} LUFS within {:g} dBTP as {}, and has {:.1f} LUFS and "
                      "{:.1f} dBTP",
                      audio.track, *audio.loudness_lufs, *audio.true_peak_dbtp, name_of(audio.codec),
                      result->lufs, result->true_peak_dbtp));
    }
  }
  return warnings;
}

}  // namespace tidepool::pipeline
