#include <algorithm>
#include <array>
#include <list>
#include <mutex>

#include <fmt/core.h>
#include <sys/stat.h>
#include <tidepool/pipeline/media.h>

#include "gst-plugin/lib/messages.h"
#include "service/pipeline/demuxer.h"
#include "service/pipeline/file_header.h"
#include "service/pipeline/track.h"

namespace tidepool {
namespace {

using namespace std::chrono_literals;
using namespace pipeline;

// A track that has shown nothing by then is taken to be absent.
constexpr std::uint64_t most_bytes_read = mib(64).count();
constexpr auto longest_probe = 20s;

/// The start of one stream.
struct Sample {
  std::string id;
  gst::Owned<GstPad> pad;
  gst::Owned<GstCaps> caps;
  gst::Owned<GstTagList> tags;
  gst::Owned<GstBuffer> first;

  [[nodiscard]] bool is(std::string_view kind) const {
    return caps &&
           std::string_view{gst_structure_get_name(gst_caps_get_structure(caps.get(), 0))}.starts_with(kind);
  }
  [[nodiscard]] bool is_video() const { return is("video/") || is("image/"); }
};

/// Collects the first frame of every stream. Its callbacks run on streaming threads.
class Sampler {
 public:
  void attach(const Graph& graph, GstPad* output, const std::string& id) {
    std::unique_lock lock{mutex_};
    Sample& sample = samples_.emplace_back(
        Sample{id, gst::retain(output), gst::adopt(gst_pad_query_caps(output, nullptr))});
    if (gst_caps_get_size(sample.caps.get()) == 0) {
      sample.caps.reset();
    }
    const std::string codec = sample.caps ? codec_of(sample.caps.get()) : "";
    lock.unlock();

    std::vector<ElementSpec> chain;
    if (codec == "h264" || codec == "hevc") {
      const std::string annex_b =
          fmt::format("video/x-{},stream-format=byte-stream,alignment=au", codec == "hevc" ? "h265" : "h264");
      chain = {{parser_for(codec)}, ElementSpec{"capsfilter"}.set("caps", annex_b)};
    }
    chain.push_back(ElementSpec{"fakesink"}.set("async", "false").set("enable-last-sample", "false"));
    const auto elements = graph.add(chain);
    if (!elements) {
      graph.abort(elements.error());
      return;
    }
    add_probe(elements->back(), "sink", GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
              [this, &sample](GstPad* /*pad*/, GstPadProbeInfo& info) {
                record(sample, info);
                return GST_PAD_PROBE_OK;
              });
    std::for_each(elements->rbegin(), elements->rend(), gst_element_sync_state_with_parent);
    gst_pad_link(output, gst::adopt(gst_element_get_static_pad(elements->front(), "sink")).get());
  }

  [[nodiscard]] bool has_enough() const {
    const std::scoped_lock lock{mutex_};
    const auto settled = [](const Sample& sample) {
      return sample.first || !(sample.is_video() || sample.is("audio/"));
    };
    return bytes_ > most_bytes_read || (bytes_ > 0 && std::ranges::all_of(samples_, settled));
  }

  [[nodiscard]] std::optional<std::chrono::nanoseconds> duration() const {
    std::vector<GstPad*> pads;
    std::unique_lock lock{mutex_};
    std::ranges::transform(samples_, std::back_inserter(pads),
                           [](const Sample& sample) { return sample.pad.get(); });
    lock.unlock();
    gint64 longest = 0;
    for (GstPad* pad : pads) {
      gint64 length = 0;
      longest = gst_pad_query_duration(pad, GST_FORMAT_TIME, &length) != FALSE ? std::max(longest, length)
                                                                               : longest;
    }
    return longest > 0 ? std::optional{std::chrono::nanoseconds{longest}} : std::nullopt;
  }

  /// In the file's order, which parsebin does not keep. Only once the graph has stopped.
  [[nodiscard]] const std::list<Sample>& samples() {
    samples_.sort([](const Sample& a, const Sample& b) { return a.id < b.id; });
    return samples_;
  }

 private:
  void record(Sample& sample, GstPadProbeInfo& info) {
    const std::scoped_lock lock{mutex_};
    if ((info.type & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      bytes_ += gst_buffer_get_size(GST_PAD_PROBE_INFO_BUFFER(&info)) + 1;
      if (!sample.first) {
        sample.first = gst::retain(GST_PAD_PROBE_INFO_BUFFER(&info));
      }
      return;
    }
    GstEvent* event = GST_PAD_PROBE_INFO_EVENT(&info);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS && !sample.first) {
      GstCaps* caps = nullptr;
      gst_event_parse_caps(event, &caps);
      sample.caps = gst::retain(caps);
    } else if (GST_EVENT_TYPE(event) == GST_EVENT_TAG) {
      GstTagList* tags = nullptr;
      gst_event_parse_tag(event, &tags);
      sample.tags = gst::adopt(gst_tag_list_merge(sample.tags.get(), tags, GST_TAG_MERGE_KEEP));
    }
  }

  mutable std::mutex mutex_;
  std::list<Sample> samples_;
  std::uint64_t bytes_ = 0;
};

bool is_raw_stream(const std::string& format) {
  return format == "video/x-h264" || format == "video/x-h265" || format == "video/x-av1";
}

/// Motion JPEG is video, but a picture beside a real video track is cover art.
const Sample* main_video(const std::list<Sample>& samples) {
  for (const char* kind : {"video/", "image/"}) {
    const auto found =
        std::ranges::find_if(samples, [&](const Sample& sample) { return sample.first && sample.is(kind); });
    if (found != samples.end()) {
      return &*found;
    }
  }
  return nullptr;
}

void sort_tracks(const std::list<Sample>& samples, MediaInfo& info) {
  const Sample* video = main_video(samples);
  for (const Sample& sample : samples) {
    if (&sample == video) {
      info.video = describe_video(sample.caps.get(), sample.tags.get(), sample.first.get());
      info.video->id = sample.id;
      info.video->timed = !is_raw_stream(info.format);
    } else if (sample.first && sample.is("audio/")) {
      AudioTrack track = describe_audio(sample.caps.get(), sample.tags.get());
      track.id = sample.id;
      if (sample.is("audio/x-raw") || !software_decoder_for(track.caps).empty()) {
        info.audio.push_back(std::move(track));
      } else {
        info.other_tracks.push_back(fmt::format("audio ({}), which nothing here decodes", track.codec));
      }
    } else if (sample.caps && (sample.is_video() || sample.is("audio/"))) {
      info.other_tracks.push_back(fmt::format("{} ({})", sample.first ? "further video" : "an empty track",
                                              codec_of(sample.caps.get())));
    } else if (sample.caps) {
      const bool text = sample.is("text/") || sample.is("subpicture/") || sample.is("application/x-ssa") ||
                        sample.is("application/x-ass") || sample.is("closedcaption/");
      info.other_tracks.push_back(
          fmt::format("{} ({})", text ? "subtitles" : "data", codec_of(sample.caps.get())));
    }
  }
}

/// qtdemux 1.22 takes a track that lasts under a fifth of the file for a preview, and does not show it.
Result<> compare_tracks(const FileHeader& header, const std::list<Sample>& samples, MediaInfo& info) {
  if (!info.video && !info.audio.empty() && header.video_tracks > 0) {
    return fail(errc::input_unsupported,
                "the video track cannot be read, as happens when it lasts under a fifth of the file",
                "/input");
  }
  const auto shown = static_cast<std::size_t>(
      std::ranges::count_if(samples, [](const Sample& sample) { return sample.is("audio/"); }));
  if (!samples.empty() && shown < header.audio_tracks) {
    info.other_tracks.emplace_back(
        "audio that cannot be read, as happens when it lasts under a fifth of the file");
  }
  return {};
}

bool is_container(const std::string& format) {
  return format.starts_with("video/") || format.starts_with("audio/") || format == "application/mxf" ||
         format == "application/ogg" || format == "application/x-3gp";
}

/// Why a file gave no track. `failure` is the error that ended the probe, if one did.
Error refusal(const std::string& name, const MediaInfo& info, GstMessage* failure) {
  if (auto own = failure == nullptr ? std::nullopt : gst::parse_report(failure);
      own && own->is(errc::engine_unavailable)) {
    return *own;
  }
  if (!is_container(info.format)) {
    return fail(errc::input_not_media,
                fmt::format("'{}' is not a video or audio file{}", name,
                            info.format.empty() ? "" : ": it is " + info.format),
                "/input")
        .value();
  }
  if (failure == nullptr && !info.other_tracks.empty()) {
    return fail(errc::input_unsupported,
                fmt::format("'{}' has no track to transcode: it has {}", name, info.other_tracks.front()),
                "/input")
        .value();
  }
  return fail(errc::input_corrupt,
              fmt::format("'{}' starts like {} but has no readable track{}", name, info.format,
                          failure == nullptr ? "" : ": " + describe_message(failure)),
              "/input")
      .value();
}

}  // namespace

Result<MediaInfo> probe(const std::filesystem::path& input, const std::stop_token& stop) {
  const auto file = initialise().and_then([&] { return open_input(input); });
  if (!file) {
    return fail(file.error());
  }
  Sampler sampler;
  const Graph graph;
  const auto demuxer = Demuxer::add_to(
      graph, *file, [&](GstPad* output, const std::string& id) { sampler.attach(graph, output, id); });
  if (!demuxer) {
    return fail(demuxer.error());
  }

  graph.play();
  gst::Owned<GstMessage> last;
  const auto deadline = std::chrono::steady_clock::now() + longest_probe;
  while (!sampler.has_enough() && std::chrono::steady_clock::now() < deadline &&
         (!last || GST_MESSAGE_TYPE(last.get()) == GST_MESSAGE_WARNING)) {
    if (stop.stop_requested()) {
      return fail(errc::cancelled, "cancelled");
    }
    last = graph.next_message(2ms);
  }
  struct stat status{};
  ::fstat(file->get(), &status);
  MediaInfo info{demuxer->format(), Bytes{static_cast<std::uint64_t>(status.st_size)}};
  // A parser's figure for a raw stream is a guess from the first frames.
  info.duration = is_raw_stream(info.format) ? std::nullopt : sampler.duration();
  graph.stop();

  sort_tracks(sampler.samples(), info);
  const FileHeader header = read_header(*file);
  if (auto complete = compare_tracks(header, sampler.samples(), info); !complete) {
    return fail(std::move(complete.error()));
  }
  const bool still_picture = info.format.starts_with("image/");
  if (still_picture || (!info.video && info.audio.empty())) {
    if (const auto declared = header.size; declared > info.size && !declared->overflowed()) {
      return fail(errc::input_truncated,
                  fmt::format("'{}' is truncated: it has {} of {} bytes, and no track can be read from them",
                              input.filename().string(), info.size.count(), declared->count()),
                  "/input");
    }
    const bool failed = last && GST_MESSAGE_TYPE(last.get()) == GST_MESSAGE_ERROR;
    return fail(refusal(input.filename().string(), info, failed ? last.get() : nullptr));
  }
  return info;
}

}  // namespace tidepool
