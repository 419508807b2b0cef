#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "pool/unique_fd.h"
#include "service/pipeline/graph.h"

namespace tidepool::pipeline {

/// Opens a regular file for reading. Errors name `/input`.
[[nodiscard]] Result<UniqueFd> open_input(const std::filesystem::path& path);

/// A path that leads to an open file, whatever its name is or has become.
[[nodiscard]] std::string path_of(const UniqueFd& file);

/// The head of a graph: it splits a file into parsed streams and decodes nothing.
class Demuxer {
 public:
  /// Called on a streaming thread for each stream, before any of its data. `id` is the same each time that
  /// the file is read.
  using OnStream = std::function<void(GstPad* output, const std::string& id)>;

  /// The file must stay open for as long as the graph runs.
  [[nodiscard]] static Result<Demuxer> add_to(const Graph& graph, const UniqueFd& file, OnStream on_stream);

  /// Links a stream to a sink that discards it.
  static void discard(const Graph& graph, GstPad* output);

  /// GStreamer's media type for the file; empty until it is known.
  [[nodiscard]] std::string format() const;
  /// Whether a message comes from reading, splitting or parsing the file.
  [[nodiscard]] bool posted(GstMessage* message) const;
  [[nodiscard]] GstElement* reader() const { return reader_; }

 private:
  Demuxer(GstElement* reader, GstElement* parser) : reader_(reader), parser_(parser) {}

  GstElement* reader_;
  GstElement* parser_;
};

}  // namespace tidepool::pipeline
