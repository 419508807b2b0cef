#include "gst-plugin/support/filter_graph.h"

#include <array>

#include <dlfcn.h>
#include <fmt/format.h>
extern "C" {
#include <libavfilter/buffersink.h>
#include <libavfilter/buffersrc.h>
}

#include "gst-plugin/codecs/lean/libav.h"
#include "gst-plugin/codecs/lean/slice_threads.h"
#include "gst-plugin/support/ffmpeg_versions.h"
#include "gst-plugin/support/guard.h"

namespace tidepool::codecs {
namespace {

struct AvFilterApi {
  decltype(&avfilter_get_by_name) get_by_name;
  decltype(&avfilter_graph_alloc) graph_alloc;
  decltype(&avfilter_graph_free) graph_free;
  decltype(&avfilter_graph_set_auto_convert) set_auto_convert;
  decltype(&avfilter_graph_create_filter) create_filter;
  decltype(&avfilter_link) link;
  decltype(&avfilter_graph_config) graph_config;
  decltype(&av_buffersrc_add_frame) add_frame;
  decltype(&av_buffersink_get_frame) get_frame;
};

Result<AvFilterApi> load() {
  constexpr const char* soname = "libavfilter.so." AV_STRINGIFY(LIBAVFILTER_VERSION_MAJOR);
  // The library is never closed, because some of its dependencies cannot be unloaded.
  void* library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  AvFilterApi all{};
  if (library != nullptr && find(all.get_by_name, "avfilter_get_by_name") &&
      find(all.graph_alloc, "avfilter_graph_alloc") && find(all.graph_free, "avfilter_graph_free") &&
      find(all.set_auto_convert, "avfilter_graph_set_auto_convert") &&
      find(all.create_filter, "avfilter_graph_create_filter") && find(all.link, "avfilter_link") &&
      find(all.graph_config, "avfilter_graph_config") && find(all.add_frame, "av_buffersrc_add_frame") &&
      find(all.get_frame, "av_buffersink_get_frame")) {
    return all;
  }
  const char* why = dlerror();
  return fail(errc::engine_unavailable,
              fmt::format("libavfilter cannot be loaded: {}", why != nullptr ? why : soname));
}

const Result<AvFilterApi>& library() {
  static const Result<AvFilterApi> loaded = load();
  return loaded;
}

Result<> checked(int status, const std::string& doing) {
  return status < 0 ? fail(av_error(status, doing)) : Result<>{};
}

int execute_slices(AVFilterContext* filter, avfilter_action_func* action, void* argument, int* statuses,
                   int count) {
  return gst::guarded(AVERROR(ENOMEM), [&] {
    run_slices(count, [&](unsigned slice) {
      const int status = action(filter, argument, static_cast<int>(slice), count);
      if (statuses != nullptr) {
        statuses[slice] = status;
      }
    });
    return 0;
  });
}

}  // namespace

void FilterGraph::AvFilterGraphDeleter::operator()(AVFilterGraph* graph) const {
  library()->graph_free(&graph);
}

Result<FilterGraph> FilterGraph::create(const AvFilterInput& pictures,
                                        const std::vector<AvFilterSpec>& filters, unsigned slices) {
  std::string source = fmt::format("video_size={}x{}:pix_fmt={}:time_base=1/25:pixel_aspect=1/1",
                                   pictures.width, pictures.height, static_cast<int>(pictures.format));
  if (ffmpeg::filters_negotiate_colour) {
    source += fmt::format(":colorspace={}:range={}", static_cast<int>(pictures.matrix),
                          static_cast<int>(pictures.range));
  }
  return between({"buffer", source}, filters, "buffersink", slices);
}

Result<FilterGraph> FilterGraph::create_for_audio(const AVFrame& model,
                                                  const std::vector<AvFilterSpec>& filters) {
  std::array<char, 256> layout{};
  av_channel_layout_describe(&model.ch_layout, layout.data(), layout.size());
  return between(
      {"abuffer",
       fmt::format("sample_rate={0}:time_base=1/{0}:sample_fmt={1}:channel_layout={2}", model.sample_rate,
                   av_get_sample_fmt_name(static_cast<AVSampleFormat>(model.format)), layout.data())},
      filters, "abuffersink");
}

Result<FilterGraph> FilterGraph::between(const AvFilterSpec& source, const std::vector<AvFilterSpec>& filters,
                                         const char* sink, unsigned slices) {
  if (!library()) {
    return fail(library().error());
  }
  FilterGraph self;
  self.graph_.reset(library()->graph_alloc());
  if (!self.graph_) {
    throw std::bad_alloc{};
  }
  self.graph_->nb_threads = static_cast<int>(slices);
  self.graph_->execute = execute_slices;
  library()->set_auto_convert(self.graph_.get(), static_cast<unsigned>(AVFILTER_AUTO_CONVERT_NONE));
  Result<> built = self.append(source);
  for (const AvFilterSpec& filter : filters) {
    built = built.and_then([&] { return self.append(filter); });
  }
  return built.and_then([&] { return self.append({sink, ""}); })
      .and_then([&] {
        return checked(library()->graph_config(self.graph_.get(), nullptr), "the filters cannot start");
      })
      .map([&] { return std::move(self); });
}

Result<> FilterGraph::append(const AvFilterSpec& filter) {
  const AVFilter* kind = library()->get_by_name(filter.name);
  if (kind == nullptr) {
    return fail(errc::engine_unavailable, fmt::format("libavfilter was built without {}", filter.name));
  }
  AVFilterContext* added = nullptr;
  int status =
      library()->create_filter(&added, kind, filter.name, filter.options.c_str(), nullptr, graph_.get());
  if (status >= 0 && last_ != nullptr) {
    status = library()->link(last_, 0, added, 0);
  }
  if (status >= 0 && !filter.second_input.empty()) {
    status = library()->create_filter(&second_, library()->get_by_name("buffer"), "second",
                                      filter.second_input.c_str(), nullptr, graph_.get());
    status = status < 0 ? status : library()->link(second_, 0, added, 1);
  }
  first_ = first_ != nullptr ? first_ : added;
  last_ = added;
  return checked(status, fmt::format("the filter {}={} cannot be made", filter.name, filter.options));
}

Result<> FilterGraph::send_second(AvPtr<AVFrame> picture) {
  return checked(library()->add_frame(second_, picture.get()), "the filters do not take a picture");
}

Result<> FilterGraph::send(AvPtr<AVFrame> picture) {
  return checked(library()->add_frame(first_, picture.get()), "the filters do not take a frame");
}

Result<AvPtr<AVFrame>> FilterGraph::receive() {
  auto picture = allocated(av_frame_alloc());
  const int status = library()->get_frame(last_, picture.get());
  if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) {
    return nullptr;
  }
  return checked(status, "a frame cannot be filtered").map([&] { return std::move(picture); });
}

}  // namespace tidepool::codecs
