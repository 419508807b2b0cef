#include "service/pipeline/output/image_targets.h"

#include <algorithm>

#include <fmt/format.h>
extern "C" {
#include <libavutil/opt.h>
}

#include "service/pipeline/fields.h"
#include "service/pipeline/libav/file.h"
#include "service/pipeline/spec/images.h"

namespace tidepool::pipeline {
namespace {

/// The track's one packet is the file.
class PosterTarget final : public OutputTarget {
 public:
  PosterTarget(StagedFile file, std::stop_token stop) : file_(std::move(file)), stop_(std::move(stop)) {}

  Result<> begin(std::span<const OutputTrack> /*tracks*/, const FileMetadata& /*metadata*/,
                 Time /*zero*/) override {
    return {};
  }

  Result<> write(std::size_t /*track*/, Packet packet) override { return file_.write(bytes_of(*packet)); }

  Result<Bytes> finish() override {
    return file_.sync(stop_).map([&] { return file_.size(); });
  }

  Result<ReceiptEntry> stage() override { return file_.destination().storage->stage(file_, nullptr, stop_); }

 private:
  StagedFile file_;
  std::stop_token stop_;
};

/// A GIF or a WebP that loops for ever. libavformat's muxers write both a frame at a time, whereas libwebp's
/// own encoder of animations would keep the whole file in memory.
class AnimationTarget final : public OutputTarget {
 public:
  AnimationTarget(StagedFile file, ImageFormat format, std::stop_token stop)
      : file_(std::move(file)),
        is_gif_(format == ImageFormat::gif),
        stop_(std::move(stop)),
        writing_(file_.file(), AvFile::Mode::write, stop_) {}

  Result<> begin(std::span<const OutputTrack> tracks, const FileMetadata& /*metadata*/, Time zero) override {
    const AvLog log;
    AVFormatContext* made = nullptr;
    int status = avformat_alloc_output_context2(&made, nullptr, is_gif_ ? "gif" : "webp", "");
    if (status >= 0) {
      context_.reset(made);
      context_->pb = writing_.get();
      tracks.front().add_to(*context_);
      zero_ = zero;
      status = with_options({{"loop", "0"}},
                            [&](AVDictionary** entries) { return avformat_write_header(made, entries); });
    }
    return checked(status, log);
  }

  Result<> write(std::size_t /*track*/, Packet packet) override {
    const AvLog log;
    // The times are rounded, and not the delays, so that the errors do not add up.
    const auto in_ticks = [&](std::int64_t time) {
      return av_rescale_q(time - zero_.count(), nanosecond, context_->streams[0]->time_base);
    };
    // Browsers show a frame with a shorter delay than this for a tenth of a second.
    const std::int64_t least_delay = av_rescale_q(2, {1, 100}, context_->streams[0]->time_base);
    const std::int64_t end = in_ticks(packet->pts + packet->duration);
    packet->pts = packet->dts = std::max(in_ticks(packet->pts), earliest_);
    earliest_ = packet->pts + least_delay;
    last_delay_ = packet->duration = std::max(end - packet->pts, least_delay);
    return checked(av_write_frame(context_.get(), packet.get()), log);
  }

  Result<Bytes> finish() override {
    const AvLog log;
    if (is_gif_) {
      // FFmpeg 5 would repeat the previous frame's delay.
      av_opt_set_int(context_->priv_data, "final_delay", std::min<std::int64_t>(last_delay_, UINT16_MAX), 0);
    }
    const int status = av_write_trailer(context_.get());
    avio_flush(writing_.get());
    return checked(status, log).and_then([&] { return file_.sync(stop_); }).map([&] { return file_.size(); });
  }

  Result<ReceiptEntry> stage() override { return file_.destination().storage->stage(file_, nullptr, stop_); }

 private:
  [[nodiscard]] Result<> checked(int status, const AvLog& log) const {
    const Destination& to = file_.destination();
    if (const int cause = writing_.failure(); cause != 0) {
      return cause == ECANCELED ? fail(errc::cancelled, "cancelled") : fail(to.error(cause));
    }
    if (status < 0) {
      return fail(errc::transcode_failed,
                  fmt::format("cannot write '{}': {}", to.shown_path(), log.explain(status)));
    }
    if (!is_gif_ && avio_tell(writing_.get()) >= std::int64_t{UINT32_MAX}) {
      return fail(errc::unsupported_setting,
                  fmt::format("'{}' would be larger than the 4 GiB that WebP can hold; trim the input",
                              to.shown_path()),
                  output_field("path"));
    }
    return {};
  }

  StagedFile file_;
  const bool is_gif_;
  std::stop_token stop_;
  AvFile writing_;
  AvOwned<AVFormatContext> context_;
  Time zero_{};
  /// In the muxer's ticks: the earliest start of the next frame, and the delay of the latest.
  std::int64_t earliest_ = 0;
  std::int64_t last_delay_ = 0;
};

}  // namespace

std::unique_ptr<OutputTarget> image_target(StagedFile file, const Output& output,
                                           const std::stop_token& stop) {
  const ImageOutputType type = *image_type_of(output);
  switch (type.kind) {
    case ImageKind::poster:
      return std::make_unique<PosterTarget>(std::move(file), stop);
    case ImageKind::storyboard:
      return storyboard_target(std::move(file), *output.images, stop);
    default:
      return std::make_unique<AnimationTarget>(std::move(file), type.format, stop);
  }
}

}  // namespace tidepool::pipeline
