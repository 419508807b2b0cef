#include "service/pipeline/run/image_outputs.h"

#include <algorithm>

#include <fmt/format.h>

#include "service/pipeline/graph/workarounds.h"
#include "service/pipeline/plan/select_images.h"
#include "service/pipeline/tracks/frame_rate_limiter.h"
#include "service/pipeline/tracks/images/gop_skipper.h"

namespace tidepool::pipeline {

using namespace std::chrono_literals;

ImageOutputs::ImageOutputs(const ExecutionPlan& plan)
    : plan_(plan), narrowed_plan_(static_cast<const JobPlan&>(plan)) {
  narrowed_plan_.job = narrowed_to_posters(plan.job);
}

std::unique_ptr<TrackSink> ImageOutputs::sink_for(std::unique_ptr<VideoFeed> feed) {
  feed_ = feed.get();
  if (!encodes_video(plan_.selection)) {
    feed->feed_only_pictures();
  }
  if (!skips_gops(plan_.input, plan_.selection)) {
    return feed;
  }
  // The pickers are added later, but before the first packet.
  return std::make_unique<GopSkipper>(std::move(feed), [this](Time from) { return first_wanted(from); });
}

void ImageOutputs::add(std::size_t index, std::span<GstElement* const> elements, OutputWriter& writer) {
  const Rendition& rendition = plan_.selection.renditions[index];
  const Branch& planned = plan_.branches[index];
  ImageBranch& branch = branches_.emplace_back(ImageBranch{rendition});
  // Video's chroma usually lies half a pixel to the left of JPEG's. Moving it would blur it for no visible
  // gain, so it is taken as it is, as FFmpeg 5 takes it.
  announce_centred_chroma(elements[planned.first_readable]);
  if (rendition.images->kind == ImageKind::animation) {
    branch.dropped = limit_frame_rate(elements.front(), rendition, plan_, *feed_);
  } else {
    branch.picker = std::make_unique<FramePicker>(FramePicker::PickerSetup{
        rendition, elements.front(), elements[planned.first_readable], *feed_, TrimWindow{plan_.job.trim},
        declares_duration(plan_.input) ? plan_.input.duration : std::nullopt, [this] { stop_if_done(); }});
  }
  const auto tail = std::ranges::find(planned.chain, ElementRole::encoder, &ElementSpec::role);
  branch.writer = std::make_unique<ImageWriter>(rendition, elements[tail - planned.chain.begin()], writer,
                                                [picker = branch.picker.get()] { return picker->end(); });
}

std::optional<Time> ImageOutputs::first_wanted(Time from) const {
  std::optional<Time> first;
  for (const ImageBranch& branch : branches_) {
    if (const std::optional<Time> own = branch.picker->first_wanted(from)) {
      first = std::min(*own, first.value_or(*own));
    }
  }
  // The video ends when the decoder has given a frame beyond the trim.
  const Time end = TrimWindow{plan_.job.trim}.until;
  return first && from <= end ? std::optional{std::min(*first, end)} : std::nullopt;
}

void ImageOutputs::stop_if_done() const {
  if (!encodes_video(plan_.selection) && std::ranges::all_of(branches_, [](const ImageBranch& branch) {
        return branch.picker && branch.picker->done();
      })) {
    feed_->stop_early();
  }
}

std::uint64_t ImageOutputs::written() const {
  std::uint64_t most = 0;
  for (const ImageBranch& branch : branches_) {
    most = std::max(most, branch.writer->port().progress().packets);
  }
  return most;
}

Job ImageOutputs::job_for_losses() const {
  Job job = narrowed_plan_.job;
  const bool only_searches =
      branches_.size() == job.outputs.size() && std::ranges::all_of(branches_, [](const ImageBranch& branch) {
        return branch.rendition.images->searches() && branch.picker->picked() > 0;
      });
  // A search passes over lost frames as it does over blank ones, and nothing after its frame matters.
  if (only_searches) {
    job.allow_damaged = true;
    job.trim.end = 0ns;
    for (const ImageBranch& branch : branches_) {
      job.trim.end = std::max(*job.trim.end, *branch.picker->last_picked() + 1ms);
    }
  }
  return job;
}

Result<> ImageOutputs::check_truncation(std::span<const Loss> losses) const {
  for (const ImageBranch& branch : branches_) {
    const ImagePlan& images = *branch.rendition.images;
    if (images.kind != ImageKind::poster || !images.first || branch.picker->end() > *images.first) {
      continue;
    }
    const auto cut = std::ranges::find_if(losses, [&](const Loss& loss) {
      return loss.cause == Loss::Cause::truncated && loss.span.start <= *images.first &&
             (loss.track < 0 || std::cmp_equal(loss.track, plan_.input.video->stream));
    });
    if (cut != losses.end()) {
      return fail(errc::input_truncated,
                  fmt::format("there is no picture at {:g} s: the input is cut short before that time",
                              in_seconds(*images.first)),
                  branch.writer->port().field("images/at_seconds"));
    }
  }
  return {};
}

Result<> ImageOutputs::conclude() const {
  for (const ImageBranch& branch : branches_) {
    const OutputWriter::Port& port = branch.writer->port();
    const ImagePlan& images = *branch.rendition.images;
    if (images.kind != ImageKind::poster) {
      port.expect(branch.picker ? branch.picker->picked() : feed_->shown() - *branch.dropped);
      continue;
    }
    if (images.first && branch.picker->picked() == 0) {
      return fail(errc::invalid_job,
                  fmt::format("there is no picture at {:g} s: the video ends at {:g} s",
                              in_seconds(*images.first), in_seconds(branch.picker->end())),
                  port.field("images/at_seconds"));
    }
    port.expect(1);
    port.report(1, std::max(branch.picker->last_picked().value_or(0ns), 0ns));
  }
  return {};
}

}  // namespace tidepool::pipeline
