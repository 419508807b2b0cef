#include "service/pipeline/transcoder.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <tidepool/gst/context.h>

#include "gst-plugin/lib/introspect.h"
#include "gst-plugin/lib/messages.h"
#include "service/pipeline/container.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/picture.h"
#include "service/pipeline/repairs.h"

namespace tidepool::pipeline {
namespace {

GstElement* source_of(GstMessage* message) {
  return GST_IS_ELEMENT(GST_MESSAGE_SRC(message)) ? GST_ELEMENT(GST_MESSAGE_SRC(message)) : nullptr;
}

}  // namespace

Result<std::unique_ptr<Transcoder>> Transcoder::create(const Blueprint& blueprint, const StagedFile& output,
                                                       Budget budget) {
  auto input = open_input(blueprint.plan.job.input);
  if (!input) {
    return fail(std::move(input.error()));
  }
  auto transcoder = std::make_unique<Transcoder>(std::move(*input), blueprint.plan.job.outputs.front().path);
  gst::set_budget(transcoder->graph_.get(), std::move(budget));
  return transcoder->build(blueprint, output).map([&] { return std::move(transcoder); });
}

Result<> Transcoder::build(const Blueprint& blueprint, const StagedFile& output) {
  const auto muxer = add_muxer(output);
  const auto interleaver =
      muxer.and_then([&](GstElement* /*muxer*/) { return graph_.add(blueprint.interleaver); });
  if (!interleaver) {
    return fail(interleaver.error());
  }
  if (const auto& branch = blueprint.video) {
    const auto elements = add_branch(*branch, *interleaver, *muxer, "video_%u");
    if (!elements) {
      return fail(elements.error());
    }
    const auto in_role = [&](ElementSpec::Role role) {
      return elements->at(std::ranges::find(branch->chain, role, &ElementSpec::role) - branch->chain.begin());
    };
    const VideoTrack& track = *blueprint.plan.input.video;
    const Fraction rate = track.frame_rate.value_or(default_frame_rate);
    video_decoder_ = in_role(ElementSpec::Role::decoder);
    time_frames(video_decoder_, "src", {rate, track.timed});
    complete_format(video_decoder_, rate);
    if (container_of(destination_) == Container::matroska) {
      offset_matroska_luminance(elements->back());
    }
    meters_.decoded_video.watch(in_role(ElementSpec::Role::encoder), "sink");
    meters_.encoded_video.watch(elements->back(), "src");
  }
  for (const Branch& branch : blueprint.audio) {
    const auto elements = add_branch(branch, *interleaver, *muxer, "audio_%u");
    if (!elements) {
      return fail(elements.error());
    }
    meters_.encoded_audio.watch(elements->back(), "src");
  }
  return Demuxer::add_to(graph_, input_, [this](GstPad* stream, const std::string& id) { route(stream, id); })
      .map([&](const Demuxer& demuxer) { demuxer_ = demuxer; });
}

Result<GstElement*> Transcoder::add_muxer(const StagedFile& output) {
  const Container container = container_of(destination_).value_or(Container::mp4);
  ElementSpec muxer{"matroskamux"};
  if (container == Container::matroska) {
    muxer.set("offset-to-zero", "true");
  } else {
    auto scratch = StagedFile::create(destination_);
    if (!scratch) {
      return fail(std::move(scratch.error()));
    }
    scratch_.emplace(std::move(*scratch));
    muxer = ElementSpec{container == Container::mp4 ? "mp4mux" : "qtmux"}
                .set("faststart", "true")
                .set("faststart-file", path_of(scratch_->file()));
  }
  const std::array chain{
      muxer, ElementSpec{"fdsink"}.set("fd", output.file().get()).set("sync", "false").set("async", "false")};
  return graph_.add(chain).map([&](const std::vector<GstElement*>& elements) {
    writer_ = elements.back();
    meters_.written.watch(writer_, "sink");
    return elements.front();
  });
}

Result<std::vector<GstElement*>> Transcoder::add_branch(const Branch& branch, GstElement* interleaver,
                                                        GstElement* muxer, const char* muxer_pad) {
  auto elements = graph_.add(branch.chain);
  if (!elements) {
    return elements;
  }
  unrouted_[branch.track_id] = elements->front();
  drop_stale_tags(elements->front());
  const std::size_t index = branches_++;
  return link(elements->back(), "src", interleaver, fmt::format("sink_{}", index).c_str())
      .and_then([&] { return link(interleaver, fmt::format("src_{}", index).c_str(), muxer, muxer_pad); })
      .map([&] { return std::move(*elements); });
}

void Transcoder::discard(GstPad* stream) {
  // One that appears after data has flowed was not there to be planned, and may be taking a planned one's
  // place.
  const std::string caps =
      gst::take_string(gst_caps_to_string(gst::adopt(gst_pad_query_caps(stream, nullptr)).get()));
  if (meters_.demuxed.buffers() > 0 && caps.starts_with("video/")) {
    graph_.abort(
        fail(errc::input_unsupported,
             "a new video track begins midway, as where two recordings are joined; transcode them apart",
             "/input")
            .value());
  } else if (meters_.demuxed.buffers() > 0 && caps.starts_with("audio/")) {
    gst::post_warning(graph_.get(), "track_dropped", "left out of the output: audio that begins midway");
  }
  meters_.unused.watch(stream);
  Demuxer::discard(graph_, stream);
}

void Transcoder::route(GstPad* stream, const std::string& id) {
  meters_.demuxed.watch(stream);
  std::unique_lock lock{mutex_};
  const auto branch = unrouted_.extract(id);
  lock.unlock();
  if (branch.empty()) {
    discard(stream);
    return;
  }
  // The formats are settled when data flows, where a failure gets a message that names the element.
  const auto head = gst::adopt(gst_element_get_static_pad(branch.mapped(), "sink"));
  gst_pad_link_full(stream, head.get(), GST_PAD_LINK_CHECK_NOTHING);
}

Error Transcoder::interpret_error(GstMessage* message) const {
  if (auto own = gst::parse_report(message)) {
    // An element names a setting without saying where in the job it is.
    if (!own->field.empty() && !own->field.starts_with('/')) {
      own->field = video_field(own->field);
    }
    return std::move(*own);
  }
  GError* raw = nullptr;
  gst_message_parse_error(message, &raw, nullptr);
  const auto cause = gst::adopt(raw);
  GstElement* source = source_of(message);
  const std::string text = fmt::format("{}: {}", source == nullptr ? "GStreamer" : gst::factory_of(source),
                                       describe_message(message));
  const bool resource = cause->domain == GST_RESOURCE_ERROR;
  if (resource && cause->code == GST_RESOURCE_ERROR_NO_SPACE_LEFT) {
    return output_error(destination_, ENOSPC);
  }
  if (source == writer_ || (resource && cause->code == GST_RESOURCE_ERROR_WRITE)) {
    return fail(errc::output_unwritable, text, output_field("path")).value();
  }
  if (source == demuxer_->reader() && resource) {
    return fail(errc::input_unreadable, text, "/input").value();
  }
  // A demuxer also reports, as a general failure, that something further down has stopped the flow.
  const bool about_data = cause->domain == GST_STREAM_ERROR && cause->code != GST_STREAM_ERROR_FAILED;
  if (about_data &&
      (demuxer_->posted(message) || (source != nullptr && gst::is_classed(source, "Decoder")))) {
    return fail(errc::input_corrupt, "the input is damaged. " + text, "/input").value();
  }
  return fail(errc::transcode_failed, text).value();
}

std::optional<Warning> Transcoder::interpret_warning(GstMessage* message) const {
  if (auto own = gst::parse_report(message)) {
    return Warning{std::move(own->code), std::move(own->message)};
  }
  GstElement* source = source_of(message);
  if (source != nullptr && gst::is_classed(source, "Decoder")) {
    return Warning{"decode_errors", fmt::format("parts of the input are damaged. {}: {}",
                                                gst::factory_of(source), describe_message(message))};
  }
  return std::nullopt;
}

}  // namespace tidepool::pipeline
