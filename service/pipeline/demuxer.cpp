#include "service/pipeline/demuxer.h"

#include <array>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "gst-plugin/lib/guard.h"
#include "gst-plugin/lib/introspect.h"
#include "service/pipeline/file_type.h"

namespace tidepool::pipeline {
namespace {

/// A stream's id is a hash of the file's address, then whatever the demuxer added after a slash.
std::string id_of(GstPad* pad) {
  const std::string id = gst::take_string(gst_pad_get_stream_id(pad));
  const std::size_t slash = id.find('/');
  return slash == std::string::npos ? "" : id.substr(slash + 1);
}

/// Playlists and manifests name other files and addresses, which a job must not be led to read.
gboolean may_autoplug(GstElement* /*parser*/, GstPad* /*pad*/, GstCaps* caps, gpointer /*data*/) {
  const GstStructure* type = gst_caps_get_structure(caps, 0);
  for (const char* name :
       {"application/x-hls", "application/dash+xml", "application/vnd.ms-sstr+xml", "application/sdp"}) {
    if (gst_structure_has_name(type, name) != FALSE) {
      return FALSE;
    }
  }
  return TRUE;
}

}  // namespace

Result<UniqueFd> open_input(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  UniqueFd file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    const int cause = errno;
    return fail(cause == ENOENT || cause == ENOTDIR ? errc::input_not_found : errc::input_unreadable,
                fmt::format("cannot open '{}': {}", path.string(), std::generic_category().message(cause)),
                "/input");
  }
  if (!S_ISREG(status.st_mode)) {
    return fail(errc::input_unreadable,
                fmt::format("'{}' is {}", name, S_ISDIR(status.st_mode) ? "a folder" : "not a regular file"),
                "/input");
  }
  if (status.st_size == 0) {
    return fail(errc::input_not_media, fmt::format("'{}' is empty", name), "/input");
  }
  return file;
}

std::string path_of(const UniqueFd& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

Result<Demuxer> Demuxer::add_to(const Graph& graph, const UniqueFd& file, OnStream on_stream) {
  const std::array chain{ElementSpec{"filesrc"}.set("location", path_of(file)).set("blocksize", 65536),
                         ElementSpec{"parsebin"}};
  const auto elements = graph.add(chain);
  if (!elements) {
    return fail(elements.error());
  }
  GstElement* parser = elements->back();
  if (const auto type = likely_type(file)) {
    g_object_set(parser, "sink-caps", type.get(), nullptr);
  }
  const auto on_pad = +[](GstElement* /*parser*/, GstPad* pad, gpointer data) {
    gst::guarded([&] { (*static_cast<OnStream*>(data))(pad, id_of(pad)); });
  };
  g_signal_connect_data(
      parser, "pad-added", G_CALLBACK(on_pad), new OnStream{std::move(on_stream)},
      [](gpointer data, GClosure* /*closure*/) { delete static_cast<OnStream*>(data); }, GConnectFlags{});
  g_signal_connect(parser, "autoplug-continue", G_CALLBACK(may_autoplug), nullptr);
  return Demuxer{elements->front(), parser};
}

void Demuxer::discard(const Graph& graph, GstPad* output) {
  const auto sink =
      graph.add(ElementSpec{"fakesink"}.set("async", "false").set("enable-last-sample", "false"));
  if (!sink) {
    graph.abort(sink.error());
    return;
  }
  gst_element_sync_state_with_parent(*sink);
  gst_pad_link(output, gst::adopt(gst_element_get_static_pad(*sink, "sink")).get());
}

std::string Demuxer::format() const {
  const auto finder = gst::adopt(gst_bin_get_by_name(GST_BIN(parser_), "typefind"));
  GstCaps* raw = nullptr;
  if (finder) {
    g_object_get(finder.get(), "caps", &raw, nullptr);
  }
  const auto caps = gst::adopt(raw);
  return caps && gst_caps_get_size(caps.get()) > 0
             ? gst_structure_get_name(gst_caps_get_structure(caps.get(), 0))
             : "";
}

bool Demuxer::posted(GstMessage* message) const {
  GstObject* source = GST_MESSAGE_SRC(message);
  return source == GST_OBJECT(reader_) || gst_object_has_as_ancestor(source, GST_OBJECT(parser_)) != FALSE;
}

}  // namespace tidepool::pipeline
