#include "service/pipeline/tracks/audio_loss_counter.h"

#include <algorithm>
#include <utility>

#include "service/pipeline/byte_order.h"
#include "service/pipeline/input/containers/id3.h"

namespace tidepool::pipeline {
namespace {

using namespace std::chrono_literals;
using namespace std::string_view_literals;

/// Returns the declared size of the tags that start in these bytes. A tag may continue in later packets.
std::uint64_t tag_bytes_in(std::string_view bytes) {
  constexpr std::uint64_t id3v1_size = 128;
  constexpr std::uint64_t ape_frame_size = 32;
  constexpr std::uint64_t usual_lyrics_size = 16384;
  std::uint64_t size = bytes.starts_with("TAG") ? id3v1_size : 0;
  for (const std::string_view mark : {"ID3\x02\0"sv, "ID3\x03\0"sv, "ID3\x04\0"sv}) {
    size += id3v2_size(bytes.substr(std::min(bytes.find(mark), bytes.size())));
  }
  if (const std::size_t ape = bytes.find("APETAGEX");
      ape != std::string_view::npos && ape + 16 <= bytes.size()) {
    size += ape_frame_size + little_endian(bytes.substr(ape + 12, 4));
  }
  return size + (bytes.find("LYRICSBEGIN") != std::string_view::npos ? usual_lyrics_size : 0);
}

}  // namespace

void AudioLossCounter::rejected(Span span, std::string_view bytes) {
  if (!run_) {
    run_ = Loss{Loss::Cause::undecodable, track_, span};
    run_bytes_ = 0;
  }
  run_->span.end = std::max(run_->span.end, span.end);
  ++run_->count;
  // Zeros are not counted, because `LossDetector` has already reported long runs of them.
  run_bytes_ += bytes.size() - static_cast<std::size_t>(std::ranges::count(bytes, '\0'));
  tag_bytes_ += elementary_ ? tag_bytes_in(bytes) : 0;
}

void AudioLossCounter::decoded(Span span) {
  close_run(span.start);
  decoded_length_ += span.length();
}

void AudioLossCounter::close_run(std::optional<Time> resumed) {
  constexpr Time max_partial_start = 250ms;
  constexpr std::uint64_t max_partial_end_bytes = 4096;
  if (!run_) {
    return;
  }
  Loss loss = *std::exchange(run_, std::nullopt);
  loss.reaches_end = !resumed;
  if (const std::uint64_t tagged = std::min(tag_bytes_, run_bytes_); tagged > 0) {
    tag_bytes_ -= tagged;
    run_bytes_ -= tagged;
    if (run_bytes_ <= max_partial_end_bytes) {
      return;
    }
  }
  if (elementary_ && accepted_bytes_ > 0) {
    const std::chrono::duration<double> by_size =
        decoded_length_ * (static_cast<double>(run_bytes_) / static_cast<double>(accepted_bytes_));
    loss.span.end = std::max(loss.span.end, loss.span.start + std::chrono::round<Time>(by_size));
  } else if (resumed && loss.span.length() < 1ms * loss.count) {
    // Packets that cannot be parsed have no durations, so the loss lasts until decoding resumes.
    loss.span.end = std::max(loss.span.end, *resumed);
  }
  const bool broken_start =
      decoded_length_ == 0ns && resumed && (loss.count == 1 || loss.span.length() <= max_partial_start);
  const bool broken_end =
      decoded_length_ > 0ns && !resumed && loss.count == 1 && run_bytes_ <= max_partial_end_bytes;
  if (!broken_start && !broken_end) {
    add_loss(losses_, loss);
  }
}

std::vector<Loss> AudioLossCounter::losses() {
  close_run(std::nullopt);
  return losses_;
}

}  // namespace tidepool::pipeline
