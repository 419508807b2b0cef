#pragma once

#include <string>
#include <vector>

#include <tidepool/pipeline/media.h>

#include "service/pipeline/input/containers/attachment.h"
#include "service/pipeline/libav/av.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::pipeline {

/// The fonts of a Matroska input, for a Matroska output. libavformat would hold them in memory several times
/// over, so it only leaves room for them, and they are copied there from file to file.
class Fonts {
 public:
  Fonts() = default;
  /// Keeps only the attachments that are fonts.
  Fonts(std::shared_ptr<Source> input, const std::vector<Attachment>& attachments);

  /// The size of their Attachments element, or zero.
  [[nodiscard]] Bytes size() const;
  /// Writes that element over the padding of exactly that size which ends at `end`.
  [[nodiscard]] Result<> write(const StagedFile& file, Bytes end, const std::stop_token& stop) const;

 private:
  std::shared_ptr<Source> input_;
  std::vector<Attachment> fonts_;
  Bytes contents_;
};

/// A file's metadata, apart from that of its tracks.
struct FileMetadata {
  struct Chapter {
    Time start;
    Time end;
    std::string title;
  };

  /// The title, the artist and the like.
  AvOptions tags;
  std::vector<Chapter> chapters;
  Fonts fonts;
  /// Whether the muxer may add a tag with its own name.
  bool names_muxer = true;

  /// The source's metadata that is still true after a transcode. Chapters are clipped to `from` and `until`,
  /// which count from `start`.
  [[nodiscard]] static FileMetadata of(const AVFormatContext& source, Time start, Time from, Time until);
  /// `zero` is the time that the file starts with.
  void add_to(AVFormatContext& file, Time zero) const;
};

/// The timecode of the first frame that begins at or after `offset` in a video that starts with `timecode`.
/// Returns nothing if `timecode` is malformed, or is not valid at this frame rate.
[[nodiscard]] std::string timecode_after(const std::string& timecode, Fraction rate, Time offset);

}  // namespace tidepool::pipeline
