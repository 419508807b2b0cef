#include "api/cli/batch/sources.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include <fmt/format.h>
#include <sys/stat.h>

#include "service/pipeline/output/container.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/pipeline/storage/root.h"
#include "service/queue/errors.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;
using BatchState = BatchFile::BatchState;
using pipeline::Location;

/// A file with any other extension is probed, since only its content tells what it is.
constexpr std::string_view media_extensions =
    ".mp4 .m4v .mov .qt .3gp .3g2 .mkv .webm .avi .divx .wmv .asf .flv .f4v .ts .m2ts .mts .m2t .mpg .mpeg "
    ".m2v "
    ".vob .mxf .ogv .dv .wtv .rm .rmvb .nut .y4m .ivf .obu .h264 .264 .h265 .265 .hevc .gif .m4a .m4b .mka "
    ".mp3 "
    ".mp2 .aac .ac3 .eac3 .dts .flac .wav .w64 .aif .aiff .caf .au .amr .ogg .oga .opus .wma .wv .ape";
/// These are not worth a probe. Some still images and segments would also pass as video.
constexpr std::string_view companion_extensions =
    ".jpg .jpeg .png .webp .bmp .tif .tiff .heic .heif .avif .svg .ico .psd .dng .cr2 .cr3 .nef .arw .thm "
    ".lrv "
    ".srt .vtt .ass .ssa .sub .idx .sup .lrc .cue .m3u .m3u8 .mpd .m4s .txt .md .nfo .log .json .xml .xmp "
    ".aae "
    ".csv .html .pdf .db .ini .url .zip .part .crdownload .tmp";

bool has_extension(const fs::path& path, std::string_view extensions) {
  std::string extension = path.extension();
  std::ranges::transform(extension, extension.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return pipeline::lists(extensions, extension);
}

/// The device and inode, which are the same for every name of a file.
using InodeKey = std::pair<dev_t, ino_t>;

/// Follows links. The result is empty for a URL, and for a file that cannot be found.
std::optional<InodeKey> inode_at(const fs::path& path) {
  struct stat status{};
  return Location{path}.is_local() && ::stat(path.c_str(), &status) == 0
             ? std::optional{InodeKey{status.st_dev, status.st_ino}}
             : std::nullopt;
}

bool is_one_file(const fs::path& a, const fs::path& b) {
  const std::optional<InodeKey> inode = inode_at(a);
  return a == b || (inode && inode == inode_at(b));
}

/// Whether Tidepool made the folder `name` for a manifest that is among `siblings`.
bool is_segment_folder(const std::string& name, const std::set<fs::path>& siblings) {
  const std::string suffix = name.substr(name.rfind('-') + 1);  // npos wraps to 0.
  return pipeline::is_folder_suffix(suffix) && std::ranges::any_of(siblings, [&](const fs::path& sibling) {
           return has_extension(sibling, ".m3u8 .mpd .vtt") &&
                  pipeline::segment_folder_name(sibling, suffix) == name;
         });
}

class BatchLister {
 public:
  BatchLister(const BatchLayout& layout, std::stop_token stop)
      : layout_(layout), stop_(std::move(stop)), output_dir_(inode_at(layout.output_dir)) {}

  Result<std::vector<BatchFile>> list() && {
    find_sources();
    if (stop_.stop_requested()) {
      return fail(errc::cancelled, "the batch was cancelled");
    }
    drop_repeats();
    set_aside_own_outputs();
    name_apart();
    // A file that may not be media at all must not take a name from one that is.
    for (const bool should_be_media : {true, false}) {
      for (BatchFile& file : files_) {
        if (file.state == BatchState::pending && file.should_be_media == should_be_media) {
          claim_output(file);
        }
      }
    }
    return std::move(files_);
  }

 private:
  [[nodiscard]] bool is_output_dir(const fs::path& folder) const {
    return output_dir_ && inode_at(folder) == output_dir_;
  }

  void find_sources() {
    const auto is_folder = [](const fs::path& input) {
      std::error_code missing;
      return Location{input}.is_local() && fs::is_directory(input, missing);
    };
    std::set<std::optional<InodeKey>> folders;
    for (const std::string& input : layout_.inputs) {
      if (is_folder(input) && !is_output_dir(input)) {
        folders.insert(inode_at(input));
      }
    }
    for (const fs::path input : layout_.inputs) {
      if (!is_folder(input)) {
        add_source(input, layout_.output_dir / fs::path{pipeline::shown(input)}.filename(), true);
        continue;
      }
      // Several folders keep their own names, so that their trees do not mix.
      std::error_code ignored;
      const fs::path name = (fs::absolute(input, ignored) / "").lexically_normal().parent_path().filename();
      walk(input,
           folders.size() > 1 && !is_output_dir(input) ? layout_.output_dir / name : layout_.output_dir);
    }
    for (const fs::path& path : layout_.side_inputs) {
      protect(path);
    }
  }

  void walk(const fs::path& folder, const fs::path& destination) {
    std::set<fs::path> names;
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
      if (const fs::path name = entry->path().filename(); !name.native().starts_with('.')) {
        names.insert(name);
      }
    }
    if (error) {
      files_.emplace_back(BatchFile{folder})
          .fail_with(
              fail(errc::input_unreadable, "cannot list the folder: " + error.message(), "/input").value());
    }
    for (auto name = names.begin(); name != names.end() && !stop_.stop_requested(); ++name) {
      const fs::path path = folder / *name;
      const fs::file_status status = fs::status(path, error);
      if (!fs::is_directory(status)) {
        add_found_file(path, status, destination / *name);
      } else if (is_output_dir(path) || is_segment_folder(*name, names)) {
        continue;
      } else if (fs::is_symlink(path, error)) {
        files_.emplace_back(BatchFile{path})
            .leave_out(BatchState::ignored, "a link to a folder is followed only if it is named as an input",
                       true);
      } else {
        walk(path, destination / *name);
      }
    }
  }

  void add_found_file(const fs::path& path, const fs::file_status& status, fs::path output) {
    const bool should_be_media = has_extension(path, media_extensions);
    // A broken link that has a media file's name is kept, so that it is reported as a failure.
    if (has_extension(path, companion_extensions) ||
        !(fs::is_regular_file(status) || (should_be_media && !fs::exists(status)))) {
      files_.emplace_back(BatchFile{path}).leave_out(BatchState::ignored, "it is not a video or audio file");
    } else {
      add_source(path, std::move(output), should_be_media);
    }
  }

  void add_source(const fs::path& input, fs::path output, bool should_be_media) {
    BatchFile& file = files_.emplace_back(
        BatchFile{input, output.replace_extension() += layout_.extension, should_be_media});
    protect(input);
    // A source that is missing must not be taken for done because an output has its name.
    if (std::error_code error; Location{input}.is_local() && !fs::exists(fs::status(input, error))) {
      const bool is_missing =
          error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory;
      file.output.clear();
      file.fail_with(fail(is_missing ? errc::input_not_found : errc::input_unreadable,
                          "cannot open it: " + error.message(), "/input")
                         .value());
    }
  }

  void protect(const fs::path& source) {
    if (!Location{source}.is_local()) {
      source_places_.insert(source);
    } else if (const std::optional<InodeKey> inode = inode_at(source)) {
      sources_.insert(*inode);
      std::error_code not_a_link;
      for (fs::path place = place_of(source); !not_a_link && source_places_.insert(place).second;) {
        place = place_of(place.parent_path() / fs::read_symlink(place, not_a_link));
      }
    }
  }

  /// A series replaces or removes any file that has one of its names.
  [[nodiscard]] bool would_replace_source(const fs::path& output) const {
    const std::optional<InodeKey> existing = inode_at(output);
    if (existing && sources_.contains(*existing)) {
      return true;
    }
    const std::string place = place_of(output);
    const std::optional<pipeline::SeriesNames> series = pipeline::series_at(place);
    const std::string& prefix = series ? series->prefix : place;
    for (auto source = source_places_.lower_bound(prefix);
         source != source_places_.end() && source->starts_with(prefix); ++source) {
      if (pipeline::clash(place, *source)) {
        return true;
      }
    }
    return false;
  }

  /// The same for two spellings of one output.
  [[nodiscard]] std::string place_of(const fs::path& output) const {
    return Location{output}.is_local()
               ? pipeline::follow_links(start_, output.parent_path()) / output.filename()
               : output;
  }

  /// A file may have been named twice, or both by itself and through its folder.
  void drop_repeats() {
    std::set<std::pair<InodeKey, std::string>> seen;
    std::vector<BatchFile> kept;
    for (BatchFile& file : files_) {
      const std::optional<InodeKey> inode =
          file.state == BatchState::pending ? inode_at(file.input) : std::nullopt;
      if (!inode || seen.emplace(*inode, place_of(file.output)).second) {
        kept.push_back(std::move(file));
      }
    }
    files_ = std::move(kept);
  }

  /// In a batch that works in place, these are mostly the outputs of an earlier run.
  void set_aside_own_outputs() {
    std::set<std::string> wanted;
    std::vector<BatchFile*> own_outputs;
    for (BatchFile& file : files_) {
      if (file.state == BatchState::pending && is_one_file(file.input, file.output)) {
        own_outputs.push_back(&file);
      } else if (file.state == BatchState::pending) {
        wanted.insert(place_of(file.output));
      }
    }
    for (BatchFile* file : own_outputs) {
      if (layout_.overwrite) {
        file->fail_with(replaces_source(*file));
      } else {
        file->leave_out(BatchState::skipped, "it would be its own output, and a source is never replaced",
                        !wanted.contains(place_of(file->output)));
      }
    }
  }

  /// `a.mov` and `a.mkv` become `a.mov.mp4` and `a.mkv.mp4`. Neither keeps `a.mp4`, because a file of that
  /// name from an earlier run could have been made from the other.
  void name_apart() {
    std::map<std::string, std::vector<BatchFile*>> rivals;
    for (BatchFile& file : files_) {
      if (file.state == BatchState::pending) {
        rivals[place_of(file.output)].push_back(&file);
      }
    }
    const auto name_of_source = [](const BatchFile* file) {
      return fs::path{pipeline::shown(file->input)}.filename();
    };
    for (const auto& [place, files] : rivals) {
      for (BatchFile* file : files) {
        if (std::ranges::any_of(files, [&](const BatchFile* other) {
              return name_of_source(other) != name_of_source(file) &&
                     (other->should_be_media || !file->should_be_media);
            })) {
          file->output.replace_filename(name_of_source(file)) += layout_.extension;
        }
      }
    }
  }

  static Error replaces_source(const BatchFile& file) {
    return fail(errc::output_conflict,
                fmt::format("its output, '{}', would replace a source; choose another --output-dir",
                            file.output.native()))
        .value();
  }

  void claim_output(BatchFile& file) {
    const auto [owner, is_first] = owners_.emplace(place_of(file.output), &file);
    if (is_first) {
      check_existing_output(file);
      return;
    }
    const std::string why = fmt::format("'{}' is already the output of '{}'", file.output.native(),
                                        pipeline::shown(owner->second->input));
    if (file.should_be_media) {
      file.fail_with(fail(errc::output_conflict, why).value());
    } else {
      file.leave_out(BatchState::ignored, why, true);
    }
  }

  /// Outputs appear only when they are complete, so one that exists is done. An empty file is not an output.
  void check_existing_output(BatchFile& file) const {
    std::error_code ignored;
    const bool is_file = inode_at(file.output) && fs::is_regular_file(file.output, ignored);
    file.replaces = layout_.overwrite || (is_file && fs::is_empty(file.output, ignored));
    if (file.replaces && would_replace_source(file.output)) {
      file.fail_with(replaces_source(file));
    } else if (is_file && !file.replaces) {
      const bool is_stale = inode_at(file.input) && fs::last_write_time(file.output, ignored) <
                                                        fs::last_write_time(file.input, ignored);
      file.leave_out(
          BatchState::skipped,
          is_stale ? "its output exists, although it is older than the source" : "its output exists",
          is_stale);
    }
  }

  const BatchLayout& layout_;
  const std::stop_token stop_;
  const std::optional<InodeKey> output_dir_;
  const fs::path start_ = pipeline::Root{}.start();
  std::vector<BatchFile> files_;
  std::set<InodeKey> sources_;
  /// Each source by `place_of`, and each link and file that it leads to.
  std::set<std::string> source_places_;
  /// The file that each output belongs to, by `place_of`.
  std::map<std::string, const BatchFile*> owners_;
};

}  // namespace

Result<std::vector<BatchFile>> list_batch(const BatchLayout& layout, const std::stop_token& stop) {
  return BatchLister{layout, stop}.list();
}

}  // namespace tidepool::cli
