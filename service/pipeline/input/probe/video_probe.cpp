#include "service/pipeline/input/probe/video_probe.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <gst/video/video.h>
extern "C" {
#include <libavutil/stereo3d.h>
}

#include "gst-plugin/support/ffmpeg_versions.h"
#include "service/pipeline/input/bitstream/dynamic_hdr.h"
#include "service/pipeline/input/bitstream/parameter_sets.h"
#include "service/pipeline/input/video_caps.h"
#include "service/pipeline/libav/nal_units.h"

namespace tidepool::pipeline {
namespace {

// The frame rate is measured over this many packets, so that reordering among the last few hardly affects it.
constexpr std::uint64_t rate_sample_packets = 60;

std::uint32_t count_field(const GstStructure* structure, const char* name) {
  gint signed_value = 0;
  guint value = 0;
  if (gst_structure_get_uint(structure, name, &value) != FALSE) {
    return value;
  }
  gst_structure_get_int(structure, name, &signed_value);
  return static_cast<std::uint32_t>(std::max(signed_value, 0));
}

std::string text_field(const GstStructure* structure, const char* name, const char* if_missing) {
  const char* text = gst_structure_get_string(structure, name);
  return text == nullptr ? if_missing : text;
}

AVRational ratio_field(const GstStructure* structure, const char* name) {
  AVRational ratio{0, 1};
  gst_structure_get_fraction(structure, name, &ratio.num, &ratio.den);
  return ratio;
}

std::optional<Fraction> fraction_of(AVRational ratio) {
  constexpr int largest_part = 120'000;
  if (ratio.num <= 0 || ratio.den <= 0) {
    return std::nullopt;
  }
  av_reduce(&ratio.num, &ratio.den, ratio.num, ratio.den, largest_part);
  return Fraction{static_cast<std::uint32_t>(std::max(ratio.num, 1)), static_cast<std::uint32_t>(ratio.den)};
}

/// Rejects very high rates. Containers that time frames in milliseconds or clock ticks often report that unit
/// as the frame rate.
std::optional<Fraction> plausible_rate(AVRational rate) {
  constexpr double highest = 480;
  return av_q2d(rate) <= highest ? fraction_of(rate) : std::nullopt;
}

GstVideoColorimetry colour_in(const GstCaps* caps) {
  GstVideoColorimetry colour{};
  gst_video_colorimetry_from_string(&colour,
                                    gst_structure_get_string(gst_caps_get_structure(caps, 0), "colorimetry"));
  return colour;
}

bool is_hdr(GstVideoTransferFunction transfer) {
  return transfer == GST_VIDEO_TRANSFER_SMPTE2084 || transfer == GST_VIDEO_TRANSFER_ARIB_STD_B67;
}

/// Rounds the display matrix to the nearest quarter turn. The matrix maps (x, y) to (ax + cy, bx + dy), with
/// y pointing down.
Orientation orientation_of(const AVStream& stream) {
  const auto* matrix = ffmpeg::side_data_as<std::int32_t>(stream, AV_PKT_DATA_DISPLAYMATRIX);
  if (matrix == nullptr) {
    return Orientation::upright;
  }
  const auto [a, b, c, d] = std::array<std::int64_t, 4>{matrix[0], matrix[1], matrix[3], matrix[4]};
  using enum Orientation;
  if (std::abs(a) >= std::abs(b)) {
    return a >= 0 ? (d >= 0 ? upright : flip) : (d >= 0 ? mirror : rotate_180);
  }
  return b > 0 ? (c > 0 ? transpose : rotate_90) : (c > 0 ? rotate_270 : transverse);
}

/// Converts a container's aperture to margins of the decoded picture. The margins are zero if the aperture is
/// invalid, or if it only repeats a crop that the bitstream already applies.
Crop crop_for(const Aperture& aperture, std::uint32_t width, std::uint32_t height) {
  const auto margins = [](double start, double length,
                          double whole) -> std::pair<std::uint32_t, std::uint32_t> {
    length = std::round(length);
    if (length < 2 || length >= whole) {
      return {};
    }
    const double before = std::clamp(std::floor(start), 0.0, whole - length);
    return {static_cast<std::uint32_t>(before), static_cast<std::uint32_t>(whole - length - before)};
  };
  const auto [left, right] = margins(aperture.left, aperture.width, width);
  const auto [top, bottom] = margins(aperture.top, aperture.height, height);
  return {left, top, right, bottom};
}

/// H.264 can signal the stereo arrangement in a frame packing SEI message.
AVStereo3D stereo_in(const GstCaps* parsed) {
  static const std::map<std::string, AVStereo3DType> types{{"side-by-side", AV_STEREO3D_SIDEBYSIDE},
                                                           {"top-bottom", AV_STEREO3D_TOPBOTTOM},
                                                           {"checkerboard", AV_STEREO3D_CHECKERBOARD},
                                                           {"row-interleaved", AV_STEREO3D_LINES},
                                                           {"column-interleaved", AV_STEREO3D_COLUMNS}};
  const GstStructure* fields = parsed == nullptr ? nullptr : gst_caps_get_structure(parsed, 0);
  const char* mode = fields == nullptr ? nullptr : gst_structure_get_string(fields, "multiview-mode");
  const auto type = types.find(mode == nullptr ? "" : mode);
  if (type == types.end()) {
    return {};
  }
  guint flags = 0;
  gst_structure_get_flagset(fields, "multiview-flags", &flags, nullptr);
  return {type->second,
          (flags & GST_VIDEO_MULTIVIEW_FLAGS_RIGHT_VIEW_FIRST) != 0 ? AV_STEREO3D_FLAG_INVERT : 0};
}

/// Reads the 360-degree and 3D metadata from the container, or else from a parser's caps, which may be null.
Projection projection_of(const AVStream& stream, const GstCaps* parsed) {
  const auto* stated = ffmpeg::side_data_as<AVStereo3D>(stream, AV_PKT_DATA_STEREO3D);
  const AVStereo3D stereo = stated != nullptr ? *stated : stereo_in(parsed);
  const auto spherical = ffmpeg::side_data_of(stream, AV_PKT_DATA_SPHERICAL);
  Projection projection{std::string{spherical.begin(), spherical.end()}};
  if (stereo.type != AV_STEREO3D_2D) {
    projection.stereo.assign(reinterpret_cast<const char*>(&stereo), sizeof stereo);
    projection.plain_stereo =
        stereo.flags == 0 && (stereo.type == AV_STEREO3D_SIDEBYSIDE || stereo.type == AV_STEREO3D_TOPBOTTOM);
  }
  projection.anaglyph = entry_of(stream.metadata, "stereo_mode").starts_with("anaglyph");
  return projection;
}

std::uint32_t default_reference_count(const std::string& codec) {
  return codec == "h264" || codec == "hevc" ? 16
         : codec == "vp9" || codec == "av1" ? 8
         : codec == "vp8"                   ? 3
                                            : 2;
}

}  // namespace

bool VideoProbe::is_complete() const {
  return (track_ || (!parser_ && !decoder_)) && packets_ >= rate_sample_packets;
}

Result<> VideoProbe::take(const AVPacket& given) {
  if (given.size == 0) {
    return {};
  }
  const Packet repaired = with_separate_units(given, *stream_.codecpar);
  const AVPacket& packet = repaired ? *repaired : given;
  coding_.dynamic_hdr.merge(dynamic_hdr_in(packet, *stream_.codecpar));
  if (packets_ == 0) {
    begin(packet);
  }
  ++packets_;
  if (const AVCodecID codec = stream_.codecpar->codec_id;
      !seen_gop_header_ && (codec == AV_CODEC_ID_MPEG2VIDEO || codec == AV_CODEC_ID_MPEG1VIDEO)) {
    const auto timecode =
        gop_timecode(packet, stream_.avg_frame_rate.num > 0 ? stream_.avg_frame_rate : stream_.r_frame_rate);
    seen_gop_header_ = timecode.has_value();
    coding_.timecode = timecode.value_or("");
  }
  if (const auto time = presentation_time(packet, stream_.time_base)) {
    const auto [first, last] = span_.value_or(std::pair{*time, *time});
    span_ = {std::min(first, *time), std::max(last, *time)};
  }
  if (!track_ && parser_) {
    // The parser has no thread of its own, so it outputs its frames during this call.
    auto buffer = packets_ == 1 ? first_buffer_of(packet, stream_, stored_.get()) : buffer_of(packet);
    gst_pad_chain(parser_.get(), buffer.release());
  }
  return !track_ && decoder_ ? decode(&packet) : Result<>{};
}

void VideoProbe::begin(const AVPacket& first) {
  copying_ = copying_caps(stream_, first);
  coding_.has_palette = !side_data_of(first, AV_PKT_DATA_PALETTE).empty();
  stored_ = stored_caps(stream_);
  const std::string codec = video_codec_name(stream_.codecpar->codec_id);
  if (parser_for(codec) == nullptr) {
    decoder_ = open_decoder(*stream_.codecpar);
    return;
  }
  const auto elements = graph_.add(
      std::array{ElementSpec{parser_for(codec)}, ElementSpec{"capsfilter"}.set("caps", parsed_caps(codec)),
                 ElementSpec{"fakesink"}.set("async", "false").set("enable-last-sample", "false")});
  if (!elements) {
    return;
  }
  add_probe(elements->back(), "sink", GST_PAD_PROBE_TYPE_BUFFER, [this](GstPad* pad, GstPadProbeInfo& info) {
    describe_parsed(pad, GST_PAD_PROBE_INFO_BUFFER(&info));
    return GST_PAD_PROBE_DROP;
  });
  graph_.play();
  parser_ = gst::adopt(gst_element_get_static_pad(elements->front(), "sink"));
  begin_stream(parser_.get(), stored_.get());
}

Result<> VideoProbe::decode(const AVPacket* packet) {
  const auto frame = allocated(av_frame_alloc());
  int status = 0;
  const auto decode_one = [&] {
    avcodec_send_packet(decoder_.get(), packet);
    status = avcodec_receive_frame(decoder_.get(), frame.get());
  };
  return reader_.ceiling().enforce(memory_used_, decode_one).map([&] {
    if (status == 0) {
      describe_decoded(*frame);
      decoder_.reset();
    }
  });
}

void VideoProbe::describe_parsed(GstPad* pad, GstBuffer* frame) {
  const auto caps = gst::adopt(gst_pad_get_current_caps(pad));
  const GstStructure* fields = caps ? gst_caps_get_structure(caps.get(), 0) : nullptr;
  if (track_ || fields == nullptr || count_field(fields, "width") == 0) {
    return;
  }
  VideoTrack& track = track_.emplace(VideoTrack{video_codec_name(stream_.codecpar->codec_id),
                                                count_field(fields, "width"), count_field(fields, "height")});
  coding_.parsed_caps = gst::take_string(gst_caps_to_string(caps.get()));
  track.pixel_aspect = fraction_of(ratio_field(fields, "pixel-aspect-ratio")).value_or(Fraction{});
  track.frame_rate = plausible_rate(ratio_field(fields, "framerate"));
  track.bit_depth = std::max(count_field(fields, "bit-depth-luma"), 8U);
  track.chroma = text_field(fields, "chroma-format", "4:2:0");
  coding_.profile = text_field(fields, "profile", "");
  const SequenceInfo sequence =
      read_sequence(track.codec, frame).value_or(SequenceInfo{default_reference_count(track.codec)});
  track.decoder_frames = sequence.pictures;
  coding_.smallest_block = sequence.smallest_block;
  coding_.cropped_at_corner = sequence.cropped_at_corner;
  coding_.extra_references = sequence.extra_references;
  coding_.wavefronts = sequence.wavefronts;
  coding_.projection = projection_of(stream_, caps.get());
  coding_.timecode = sequence.timecode.value_or("");
  track.interlaced = sequence.fields || text_field(fields, "interlace-mode", "progressive") != "progressive";
  coding_.bottom_field_first = track.interlaced && track.codec == "h264" && has_bottom_field_first(frame);
  // VP9 cannot signal a transfer function. Its parser guesses one from the matrix, and that guess is ignored.
  const GstVideoColorimetry own = colour_in(caps.get());
  const bool has_own = track.codec != "vp9" && own.transfer != GST_VIDEO_TRANSFER_UNKNOWN;
  track.full_range = sequence.full_range || own.range == GST_VIDEO_COLOR_RANGE_0_255;
  track.hdr =
      is_hdr(has_own ? own.transfer : gst_video_transfer_function_from_iso(stream_.codecpar->color_trc));
  if (track.codec != "av1" && (track.chroma == "4:4:0" || (track.chroma == "4:0:0" && track.bit_depth > 8))) {
    // GStreamer has no raw formats for these, so the copying decoder converts them.
    stored_.reset();
    track.chroma = "4:4:4";
  }
  if (stored_ && (sequence.chroma_location == 1 || sequence.chroma_location == 2)) {
    stored_ = gst::adopt(gst_caps_copy(stored_.get()));
    gst_caps_set_simple(stored_.get(), "chroma-site", G_TYPE_STRING,
                        sequence.chroma_location == 1 ? "jpeg" : "cosited", nullptr);
  }
  coding_.has_coded_colour = has_own;
}

void VideoProbe::describe_decoded(const AVFrame& frame) {
  VideoTrack& track = track_.emplace(VideoTrack{video_codec_name(stream_.codecpar->codec_id),
                                                static_cast<std::uint32_t>(frame.width),
                                                static_cast<std::uint32_t>(frame.height)});
  const GstVideoFormatInfo& format =
      *gst_video_format_get_info(codecs::decoded_format(static_cast<AVPixelFormat>(frame.format)));
  track.pixel_aspect = fraction_of(frame.sample_aspect_ratio).value_or(Fraction{});
  track.frame_rate = plausible_rate(decoder_->framerate);
  track.bit_depth = std::max(format.depth[0], 8U);
  track.chroma = format.n_components < 3 ? "4:0:0"
                 : format.h_sub[1] > 0   ? "4:2:0"
                 : format.w_sub[1] > 0   ? "4:2:2"
                                         : "4:4:4";
  track.decoder_frames = default_reference_count(track.codec);
  track.interlaced = ffmpeg::fields_of(frame).interlaced || may_have_fields(*stream_.codecpar) ||
                     stream_.codecpar->field_order > AV_FIELD_PROGRESSIVE;
  coding_.bottom_field_first = ffmpeg::fields_of(frame).interlaced && !ffmpeg::fields_of(frame).top_first;
  track.full_range = frame.color_range == AVCOL_RANGE_JPEG;
  track.hdr = is_hdr(gst_video_transfer_function_from_iso(frame.color_trc));
}

/// Returns a declared frame rate if it is close to the measured one, and otherwise the measured rate.
std::optional<Fraction> VideoProbe::nominal_rate() const {
  const std::optional<Fraction> coded = track_->frame_rate;
  if (format_.has(InputFormat::untimed)) {
    return coded;
  }
  // An MP4's average rate covers the whole track, so it is better than a measurement of the first packets.
  const bool counted = format_.has(InputFormat::indexed) && stream_.nb_frames > 0;
  std::optional<Fraction> actual = plausible_rate(stream_.avg_frame_rate);
  if (!counted && span_ && span_->second > span_->first) {
    actual = plausible_rate(
        av_d2q(static_cast<double>(packets_ - 1) / in_seconds(span_->second - span_->first), 1000));
  }
  const auto is_near = [&](std::optional<Fraction> stated, double factor) {
    return stated && (!actual || std::abs(value_of(*stated) * factor / value_of(*actual) - 1) < 0.1);
  };
  // Each field may be a separate packet, which doubles the measured rate.
  if (track_->interlaced && is_near(coded, 2)) {
    return coded;
  }
  for (const auto stated :
       {plausible_rate(stream_.r_frame_rate), plausible_rate(stream_.avg_frame_rate), coded}) {
    if (is_near(stated, 1)) {
      return stated;
    }
  }
  return actual;
}

/// Returns the container's pixel aspect ratio. libavformat derives it from the display size and the stored
/// size, which is wrong if the stored size is padded, as in MXF, or if the container crops the picture.
AVRational VideoProbe::container_aspect(const VideoTrack& track) const {
  const AVCodecParameters& header = *stream_.codecpar;
  const Crop& crop = coding_.crop;
  const AVRational own{static_cast<int>(track.pixel_aspect.numerator),
                       static_cast<int>(track.pixel_aspect.denominator)};
  // Many muxers add a crop but keep the display size of the uncropped picture.
  const bool of_cropped = crop != Crop{} && reader_.header_of(stream_).has_display_size &&
                          std::abs(av_q2d(stream_.sample_aspect_ratio) / av_q2d(own) - 1) > 0.005;
  if ((format_.demuxer != "mxf" && !of_cropped) || header.width == 0 || header.height == 0) {
    return stream_.sample_aspect_ratio;
  }
  return av_mul_q(av_mul_q(stream_.sample_aspect_ratio, {header.width, header.height}),
                  {static_cast<int>(track.height - crop.top - crop.bottom),
                   static_cast<int>(track.width - crop.left - crop.right)});
}

void VideoProbe::read_metadata(const VideoTrack& track) {
  if (const std::optional<Aperture>& aperture = reader_.header_of(stream_).aperture) {
    coding_.crop = crop_for(*aperture, track.width, track.height);
  }
  if (!parser_) {
    coding_.projection = projection_of(stream_, nullptr);
  }
  coding_.coded_aspect = track.pixel_aspect;
  coding_.has_cuts = std::ranges::count_if(reader_.header_of(stream_).edits, &EditEntry::has_media) > 1;
  std::optional<DolbyVision> dolby = dolby_vision_of(stream_);
  coding_.has_dolby_record = dolby.has_value();
  // A raw stream has no Dolby Vision record. Only profile 5 uses the full range and signals no transfer
  // function.
  if (!dolby && coding_.dynamic_hdr.contains(dolby_vision)) {
    dolby = track.full_range && !coding_.has_coded_colour ? DolbyVision{5, false} : DolbyVision{};
  }
  if (dolby) {
    coding_.dynamic_hdr.insert(dolby_vision);
    coding_.dolby_only_profile = dolby->compatible ? std::nullopt : std::optional{dolby->profile};
  }
}

std::optional<VideoTrack> VideoProbe::finish() {
  if (!track_ && parser_) {
    gst_pad_send_event(parser_.get(), gst_event_new_eos());
  } else if (!track_ && decoder_) {
    (void)decode(nullptr);  // Draining allocates no picture, so it cannot fail.
  }
  graph_.stop();
  if (!track_) {
    return std::nullopt;
  }
  VideoTrack track = *track_;
  track.stream = stream_.index;
  track.timed = !format_.has(InputFormat::untimed);
  track.frame_rate = nominal_rate();
  track.orientation = orientation_of(stream_);
  read_metadata(track);
  // Only libvpx's decoders can decode the alpha channel of VP8 and VP9.
  coding_.separate_alpha =
      (track.codec == "vp8" || track.codec == "vp9") && entry_of(stream_.metadata, "alpha_mode") == "1";
  if (coding_.separate_alpha) {
    stored_.reset();
    gst_caps_set_simple(copying_.get(), "codec-alpha", G_TYPE_BOOLEAN, TRUE, nullptr);
  }

  const auto caps = gst::adopt(gst_caps_copy(stored_ ? stored_.get() : copying_.get()));
  if (const std::string colour = container_colorimetry(*stream_.codecpar);
      !coding_.has_coded_colour && !colour.empty()) {
    gst_caps_set_simple(caps.get(), "colorimetry", G_TYPE_STRING, colour.c_str(), nullptr);
  }
  if (const auto aspect = fraction_of(container_aspect(track))) {
    track.pixel_aspect = *aspect;
    coding_.container_has_aspect = true;
    gst_caps_set_simple(caps.get(), "pixel-aspect-ratio", GST_TYPE_FRACTION,
                        static_cast<gint>(aspect->numerator), static_cast<gint>(aspect->denominator),
                        nullptr);
  }
  coding_.copied = !stored_;
  coding_.stored_caps = gst::take_string(gst_caps_to_string(caps.get()));
  if (!stored_ || !parser_) {
    coding_.parsed_caps = coding_.stored_caps;
  }
  track.coding = std::make_shared<const Coding>(coding_);
  return track;
}

}  // namespace tidepool::pipeline
