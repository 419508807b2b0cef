#pragma once

#include <functional>

#include "service/pipeline/backends/video_chain.h"
#include "service/pipeline/output/writer.h"
#include "service/pipeline/tracks/images/image_encoder.h"

namespace tidepool::pipeline {

/// Encodes the frames at the end of an image output's branch, and passes them to its writer as one packet
/// for each picture. A storyboard's packet is empty unless its tile is the last of a sheet. Failures are
/// posted on the bus. It must outlive the graph's streaming threads.
class ImageWriter {
 public:
  /// `end_of_video` gives the end of a storyboard's last cue. The rendition and the writer must outlive this.
  ImageWriter(const Rendition& rendition, GstElement* tail, OutputWriter& writer,
              std::function<Time()> end_of_video);
  ImageWriter(const ImageWriter&) = delete;
  ImageWriter& operator=(const ImageWriter&) = delete;
  ~ImageWriter() = default;

  [[nodiscard]] const OutputWriter::Port& port() const { return port_; }

 private:
  [[nodiscard]] Result<> take(GstPad* pad, GstBuffer* frame);
  [[nodiscard]] Result<> add_tile(const AVFrame& tile, Span time);
  [[nodiscard]] Result<> write_tile(Time end, bool ends_sheet);
  [[nodiscard]] Result<> finish();

  const ImagePlan& plan_;
  const OutputWriter::Port port_;
  const std::function<Time()> end_of_video_;
  ImageEncoder encoder_;
  /// A poster is written only at the end, because a better frame may replace it.
  Packet poster_;
  /// The sheet that is being filled, its number of tiles, and the start of the last one. That tile is written
  /// once it is known whether another follows.
  AvOwned<AVFrame> sheet_;
  std::uint32_t tiles_ = 0;
  Time tile_start_{};
};

}  // namespace tidepool::pipeline
