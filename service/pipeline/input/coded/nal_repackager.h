#pragma once

#include <map>
#include <vector>

#include "service/pipeline/input/coded/coded_frame.h"
#include "service/pipeline/libav/av.h"

namespace tidepool::pipeline {

/// What the container that a video is copied into needs of its packets.
struct CopyPackaging {
  /// The container has no place for extradata, so each keyframe must carry the stream's headers, and NAL
  /// units must have start codes.
  bool self_contained = false;
  /// Removes the messages in which AVCHD cameras record the date, their model and their position.
  bool drops_camera_data = false;
};

/// Rewrites the packets of H.264 or HEVC so that decoding can start at any keyframe of the copy. A packet
/// that needs no change keeps its bytes.
class NalRepackager {
 public:
  NalRepackager(const AVCodecParameters& codec, CopyPackaging packaging);

  /// Replaces `packet` if it must change, and notes in `frame` what its units show.
  void take(Packet& packet, CodedFrame& frame);

  /// Whether the packets come out in Annex B. Otherwise the source's extradata describes them.
  [[nodiscard]] bool writes_annex_b() const { return written_length_size_ == 0; }
  /// Whether a parameter set, or an SPS in particular, has been replaced by a different one.
  [[nodiscard]] bool sets_changed() const { return sets_changed_; }
  [[nodiscard]] bool sequence_changed() const { return sequence_changed_; }

 private:
  using Units = std::vector<std::string_view>;

  [[nodiscard]] bool is_parameter_set(std::string_view unit) const;
  [[nodiscard]] bool is_camera_data(std::string_view unit) const;
  void read_extradata(std::string_view extradata);
  /// Returns how many parameter sets there are among the units.
  std::size_t remember_sets(const Units& units);
  [[nodiscard]] Units units_of(Packet& packet);
  void describe(std::string_view slice, CodedFrame& frame) const;
  void insert_sets(Units& units) const;
  [[nodiscard]] Packet joined(const AVPacket& model, const Units& units) const;

  AVCodecID codec_;
  CopyPackaging packaging_;
  AvOwned<AVCodecParameters> source_;
  std::size_t read_length_size_ = 0;
  std::size_t written_length_size_ = 0;
  /// The parameter sets that are in force, by their NAL type and their id.
  std::map<std::pair<unsigned, unsigned>, std::string> sets_;
  /// The SEI messages in HEVC's extradata, which may hold the HDR metadata.
  std::vector<std::string> declared_messages_;
  bool sets_changed_ = false;
  bool sequence_changed_ = false;
  /// Parameter sets came without a picture, so the next picture must carry them.
  bool owes_sets_ = false;
  /// Searching every packet for stray start codes is slow, so the search ends if the first ones have none.
  unsigned packets_to_search_ = 64;
};

}  // namespace tidepool::pipeline
