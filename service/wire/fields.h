#pragma once

#include <tidepool/pipeline/devices.h>
#include <tidepool/pipeline/run.h>

#include "service/wire/reader.h"

/// The types whose JSON is a plain list of their members. One list serves for both reading and writing.
namespace tidepool::wire {

template <class T, class Plain>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Plain>;

void fields(auto& members, MaybeConst<Warning> auto& warning) {
  members.required("code", warning.code);
  members.required("message", warning.message);
}

void fields(auto& members, MaybeConst<Shortfall> auto& shortfall) {
  members.required("domain", shortfall.domain);
  members.required("needed_bytes", shortfall.needed);
  members.required("available_bytes", shortfall.available);
}

void fields(auto& members, MaybeConst<Report::File> auto& file) {
  members.required("path", file.path);
  members.required("size_bytes", file.size);
  members.required("frames", file.frames);
  members.optional("start_seconds", file.start);
  members.optional("folder", file.folder);
  members.optional("pattern", file.pattern);
}

void fields(auto& members, MaybeConst<Fraction> auto& fraction) {
  members.required("numerator", fraction.numerator);
  members.required("denominator", fraction.denominator);
}

void fields(auto& members, MaybeConst<AudioTrack> auto& audio) {
  members.required("codec", audio.codec);
  members.required("channels", audio.channels);
  members.required("sample_rate", audio.sample_rate);
  members.optional("language", audio.language);
}

void fields(auto& members, MaybeConst<SubtitleTrack> auto& subtitles) {
  members.required("codec", subtitles.codec);
  members.optional("language", subtitles.language);
  members.required("text", subtitles.text);
}

void fields(auto& members, MaybeConst<MediaInfo> auto& media) {
  members.required("format", media.format);
  members.required("size_bytes", media.size);
  members.optional("duration_seconds", media.duration);
  members.optional("video", media.video);
  members.optional("audio", media.audio);
  members.optional("subtitles", media.subtitles);
  members.optional("other_tracks", media.other_tracks);
}

void fields(auto& members, MaybeConst<Adjustment> auto& adjustment) {
  members.optional("output", adjustment.output);
  members.optional("rendition", adjustment.rendition);
  members.required("setting", adjustment.setting);
  members.required("from", adjustment.from);
  members.required("to", adjustment.to);
}

void fields(auto& members, MaybeConst<EffectiveAudio> auto& audio) {
  members.required("track", audio.track);
  members.required("codec", audio.codec);
  members.required("channels", audio.channels);
  members.required("sample_rate", audio.sample_rate);
  members.optional("bitrate_kbps", audio.bitrate_kbps);
  members.optional("reason", audio.reason);
  members.optional("loudness_lufs", audio.loudness_lufs);
  members.optional("true_peak_dbtp", audio.true_peak_dbtp);
}

void fields(auto& members, MaybeConst<EffectiveImages> auto& images) {
  members.required("format", images.format);
  members.required("width", images.width);
  members.required("height", images.height);
  members.optional("at_seconds", images.at);
  members.optional("every_seconds", images.every);
  members.optional("columns", images.columns);
  members.optional("rows", images.rows);
  members.optional("frame_rate", images.frame_rate);
}

void fields(auto& members, MaybeConst<EffectiveOutput> auto& output) {
  members.optional("video", output.video);
  members.optional("renditions", output.renditions);
  members.optional("audio", output.audio);
  members.optional("subtitles", output.subtitles);
  members.optional("video_reason", output.video_reason);
  members.optional("images", output.images);
  members.optional("segments_of", output.segments_of);
}

void fields(auto& members, MaybeConst<Device::Decoder> auto& decoder) {
  members.required("codec", decoder.codec);
  members.required("max_bit_depth", decoder.max_bit_depth);
}

void fields(auto& members, MaybeConst<Device::Encoder> auto& encoder) {
  members.required("engine", encoder.engine);
  members.required("codec", encoder.codec);
  members.required("low_power", encoder.low_power);
  members.required("max_bit_depth", encoder.max_bit_depth);
  members.required("lookahead", encoder.lookahead);
}

void fields(auto& members, MaybeConst<Device> auto& device) {
  members.required("path", device.path);
  members.optional("pci_id", device.pci_id);
  members.optional("driver", device.driver);
  members.optional("memory_bytes", device.memory);
  members.optional("usage_observable", device.usage_observable);
  members.optional("decoders", device.decoders);
  members.optional("encoders", device.encoders);
  members.optional("problem", device.problem);
}

template <class T>
concept HasFields = requires(JsonMembers members, T value) { fields(members, value); };

template <HasFields T>
void read(const JsonNode& node, T& into) {
  const JsonMembers members{node};
  fields(members, into);
}

}  // namespace tidepool::wire
