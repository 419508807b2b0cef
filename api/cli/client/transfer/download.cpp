#include "api/cli/client/transfer/download.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <map>
#include <set>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/cli/client/errors.h"
#include "api/cli/output/streams.h"
#include "pool/unique_fd.h"
#include "service/pipeline/storage/folder.h"
#include "service/pipeline/storage/series.h"

namespace tidepool::cli {
namespace {

namespace fs = std::filesystem;

tl::unexpected<Error> odd_result(const std::string& what) {
  return fail(errc::unexpected_reply, "the service's result cannot be fetched: " + what);
}

/// Writes a reply's body to a new file, and refuses more than `most` bytes.
class FetchedFileSink final : public net::BodySink {
 public:
  FetchedFileSink(const fs::path& path, Bytes most, const FetchedOutput& output)
      : path_(path), most_(most), output_(output) {}

  Result<> begin(const net::TransferReply& head) override {
    if (head.status != 200) {
      return odd_result(fmt::format("it answered {} for a whole file", head.status));
    }
    file_ = UniqueFd{::open(path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666)};
    return checked(static_cast<bool>(file_));
  }

  Result<> take(std::string_view data) override {
    size_ += Bytes{data.size()};
    return size_ > most_ ? odd_result("a file is larger than was stated")
                         : checked(write_all(file_.get(), data));
  }

  /// Flushes the file to the disk, and returns its size.
  Result<Bytes> finish() {
    return checked(::fsync(file_.get()) == 0).map([&] { return size_; });
  }

 private:
  [[nodiscard]] Result<> checked(bool succeeded) const {
    return succeeded ? Result<>{} : fail(local_output_error(output_.local.path, output_.index, errno));
  }

  const fs::path& path_;
  const Bytes most_;
  const FetchedOutput& output_;
  UniqueFd file_;
  Bytes size_;
};

/// A hidden folder on the filesystem of an output, which is removed with all that is left in it.
class DownloadFolder {
 public:
  explicit DownloadFolder(fs::path path) : path_(std::move(path)) {}
  DownloadFolder(const DownloadFolder&) = delete;
  DownloadFolder& operator=(const DownloadFolder&) = delete;
  ~DownloadFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

/// A file or a folder of segments that has arrived, and waits for its name.
struct Arrival {
  fs::path staged;
  fs::path target;
  const FetchedOutput* output = nullptr;
};

/// Returns an error number, or 0.
int move_into_place(const Arrival& arrival, bool replaces) {
  std::error_code error;
  if (arrival.target.has_parent_path() &&
      (fs::create_directories(arrival.target.parent_path(), error), error)) {
    return error.value();
  }
  const char* from = arrival.staged.c_str();
  const char* to = arrival.target.c_str();
  // A private file stays private when it is replaced.
  if (struct stat old{}; replaces && ::lstat(to, &old) == 0 && S_ISREG(old.st_mode)) {
    ::chmod(from, old.st_mode & ACCESSPERMS);
  }
  // A folder replaces only an empty one.
  if (replaces || fs::is_directory(arrival.staged, error)) {
    return ::rename(from, to) == 0 ? 0 : errno == ENOTEMPTY ? EEXIST : errno;
  }
  const UniqueFd here{::open(".", O_PATH | O_CLOEXEC)};
  return pipeline::rename_without_replacing(here, from, here, to) ? 0 : errno;
}

class OutputFetcher {
 public:
  OutputFetcher(Service& service, const TransferLayout& layout, const Service::OnMoved& on_moved)
      : service_(service), layout_(layout), on_moved_(on_moved) {}

  /// Gives `result` its local paths.
  Result<> fetch(const FetchedOutput& output, Report::File& result) {
    const std::optional<pipeline::SeriesNames> series = pipeline::SeriesNames::of(output.local);
    return (series ? fetch_series(output, *series, result)
                   : fetch_file(output, output.remote.path, output.local.path, result.size))
        .and_then([&](Bytes own) {
          return (result.folder.empty() ? Result<Bytes>{} : fetch_folder(result)).map([&](Bytes more) {
            return own + more;
          });
        })
        .and_then([&](Bytes size) -> Result<> {
          if (size < result.size) {
            return odd_result(fmt::format("{} of the {} bytes of '{}' arrived", size.count(),
                                          result.size.count(), output.local.path.native()));
          }
          result.path = output.local.path;
          result.pattern = series ? series->pattern() : "";
          return {};
        });
  }

  /// The names are all checked first, so that a conflict leaves none of the files behind.
  Result<> publish() const {
    for (const Arrival& file : files_) {
      if (Result<> usable = check_local_target(layout_, *file.output, file.target); !usable) {
        return usable;
      }
    }
    std::set<fs::path> changed;
    for (const std::vector<Arrival>* arrivals : {&segment_folders_, &files_}) {
      for (const Arrival& arrival : *arrivals) {
        if (const int cause =
                move_into_place(arrival, arrivals == &files_ && arrival.output->local.overwrite)) {
          return fail(local_output_error(arrival.target, arrival.output->index, cause));
        }
        changed.insert(arrivals == &files_ ? arrival.target.parent_path() / "." : arrival.target);
      }
    }
    std::ranges::for_each(stale_pictures_, [](const fs::path& picture) { ::unlink(picture.c_str()); });
    // The service's copies are deleted next, so the new names must survive a power cut.
    for (const fs::path& folder : changed) {
      ::fsync(UniqueFd{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)}.get());
    }
    return {};
  }

 private:
  /// A name that nothing has yet, from which a rename can reach the output's folder.
  Result<fs::path> staging_name(const FetchedOutput& output) {
    auto found = staging_.find(output.index);
    if (found == staging_.end()) {
      std::string name = nearest_existing_folder(output.local.path) / ".tidepool-XXXXXX";
      if (::mkdtemp(name.data()) == nullptr) {
        return fail(local_output_error(output.local.path, output.index, errno));
      }
      found = staging_.emplace(output.index, name).first;
    }
    return found->second.path() / std::to_string(files_.size() + segment_folders_.size());
  }

  Result<Bytes> receive(const FetchedOutput& output, const fs::path& remote, const fs::path& staged,
                        Bytes most) {
    FetchedFileSink sink{staged, most, output};
    return service_.get_file(remote, sink, [&](Bytes moved) { on_moved_(moved_ + moved); })
        .and_then([&] { return sink.finish(); })
        .map([&](Bytes size) {
          on_moved_(moved_ += size);
          return size;
        });
  }

  Result<Bytes> fetch_file(const FetchedOutput& output, const fs::path& remote, const fs::path& target,
                           Bytes most) {
    return staging_name(output).and_then([&](const fs::path& staged) {
      files_.push_back({staged, target, &output});
      return receive(output, remote, staged, most);
    });
  }

  Result<Bytes> fetch_series(const FetchedOutput& output, const pipeline::SeriesNames& local,
                             const Report::File& result) {
    if (result.frames > pipeline::most_series_pictures) {
      return odd_result("a series has too many pictures");
    }
    const pipeline::SeriesNames remote = pipeline::SeriesNames::of(output.remote).value_or(local);
    Result<Bytes> total = Bytes{};
    for (std::uint32_t number = 1; total && number <= result.frames; ++number) {
      const Bytes before = *total;
      total = fetch_file(output, remote.name(number), local.name(number), result.size - before)
                  .map([&](Bytes size) { return before + size; });
    }
    // As on the service, a shorter series leaves no pictures of the one that it replaces.
    std::error_code ignored;
    for (auto number = static_cast<std::uint32_t>(result.frames) + 1;
         fs::is_regular_file(local.name(number), ignored) &&
         check_local_target(layout_, output, local.name(number));
         ++number) {
      stale_pictures_.push_back(local.name(number));
    }
    return total;
  }

  /// The output whose manifest the folder is named after, or null. Two manifests may share a folder.
  [[nodiscard]] const FetchedOutput* owner_of(const std::string& folder) const {
    const std::string suffix = folder.substr(folder.rfind('-') + 1);  // npos wraps to 0.
    const auto found = std::ranges::find_if(layout_.downloads, [&](const FetchedOutput& output) {
      const fs::path& manifest = output.remote.path;
      return manifest.parent_path() / pipeline::segment_folder_name(manifest, suffix) == folder;
    });
    return found == layout_.downloads.end() || !pipeline::is_folder_suffix(suffix) ? nullptr : &*found;
  }

  Result<Bytes> fetch_folder(Report::File& result) {
    const std::string remote = result.folder;
    const FetchedOutput* owner = owner_of(remote);
    if (owner == nullptr) {
      return odd_result(fmt::format("'{}' is not the folder of one of its outputs", remote));
    }
    result.folder = owner->local.path.parent_path() / fs::path{remote}.filename();
    if (const auto known = folder_sizes_.find(remote); known != folder_sizes_.end()) {
      return known->second;
    }
    Bytes& total = folder_sizes_[remote];
    return staging_name(*owner).and_then([&](const fs::path& staged) -> Result<Bytes> {
      if (::mkdir(staged.c_str(), 0777) != 0) {
        return fail(local_output_error(result.folder, owner->index, errno));
      }
      segment_folders_.push_back({staged, result.folder, owner});
      const auto fetch_entry = [&](const RemoteEntry& entry) {
        return (entry.is_folder
                    ? odd_result("a folder of segments holds another folder")
                    : receive(*owner, fs::path{remote} / entry.name, staged / entry.name, entry.size))
            .and_then([&](Bytes size) {
              total += size;
              return size == entry.size ? Result<>{} : odd_result("a file is smaller than was stated");
            });
      };
      return service_.for_each_entry(remote, fetch_entry).map([&] { return total; });
    });
  }

  Service& service_;
  const TransferLayout& layout_;
  const Service::OnMoved& on_moved_;
  Bytes moved_;
  /// By the output's index.
  std::map<std::size_t, DownloadFolder> staging_;
  /// By the service's path.
  std::map<std::string, Bytes> folder_sizes_;
  std::vector<Arrival> segment_folders_;
  std::vector<Arrival> files_;
  std::vector<fs::path> stale_pictures_;
};

}  // namespace

Result<std::vector<Report::File>> download_outputs(Service& service, const TransferLayout& layout,
                                                   std::vector<Report::File> results,
                                                   const Service::OnMoved& on_moved) {
  if (results.size() != layout.job.outputs.size()) {
    return odd_result("it does not list the job's outputs");
  }
  OutputFetcher fetcher{service, layout, on_moved};
  for (const FetchedOutput& output : layout.downloads) {
    if (const Result<> fetched = fetcher.fetch(output, results[output.index]); !fetched) {
      return fail(fetched.error());
    }
  }
  return fetcher.publish().map([&] { return std::move(results); });
}

}  // namespace tidepool::cli
