#include "service/queue/file_uses.h"

#include <algorithm>
#include <charconv>

#include <boost/algorithm/hex.hpp>
#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "service/pipeline/storage/conflicts.h"
#include "service/queue/errors.h"
#include "service/queue/rows.h"

namespace tidepool::jobs {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds mark_lock_timeout{5};
/// Another node does not say when it has let go.
constexpr std::chrono::milliseconds mark_poll_interval{10};
/// PostgreSQL's table of locks is small and shared. Only a job with hundreds of files or folders has more
/// marks, and those are still locked on its own node, and checked once it is stored. A change locks all
/// of its marks.
constexpr std::size_t most_locks_of_job = 256;

/// Marks are stored, so their kinds and their form must never change.
FileMark mark_of(std::string_view kind, const fs::path& path) {
  return {fmt::format("{}{}:{}", '\0', kind, path.native())};
}

FileMark read_mark(const fs::path& path) { return mark_of("read", path); }
/// A package's folder is not named until its job runs, so `*` stands for the suffix in `folder`.
FileMark segments_mark(const fs::path& folder) { return mark_of("segments", folder); }
/// Every job has it that was stored with its marks.
FileMark marked_job_mark() { return mark_of("marked", {}); }

bool writes_segments(const Output& output) {
  const std::string extension = boost::algorithm::to_lower_copy(output.path.extension().string());
  return extension == ".m3u8" || extension == ".mpd" || (extension == ".vtt" && output.images);
}

std::set<FileMark> marks_of_job(const Job& job, const MediaRoot& root) {
  std::set<FileMark> marks{marked_job_mark()};
  const auto add_input = [&](const fs::path& input) {
    if (pipeline::Location{input}.is_local()) {
      const std::vector<fs::path> way = trace_links(root.path(), input);
      for (const fs::path& step : way) {
        marks.insert(read_mark(root.name_of(step)));
      }
      // The input may lie in a package's folder, which is deleted as a whole.
      marks.insert(read_mark(root.name_of(way.back().parent_path())));
    }
  };
  add_input(job.input);
  for (const pipeline::SideInput& side : pipeline::side_inputs_of(job)) {
    add_input(side.path);
  }
  const std::vector<fs::path> places = root.outputs_of(job);
  for (std::size_t index = 0; index < places.size(); ++index) {
    const Output& output = job.outputs[index];
    if (!pipeline::Location{output.path}.is_local()) {
      continue;
    }
    const std::vector<fs::path> way = trace_links(root.path(), output.path.parent_path());
    std::for_each(way.begin(), way.end() - 1,
                  [&](const fs::path& link) { marks.insert(read_mark(root.name_of(link))); });
    const fs::path path = root.name_of(places[index]);
    marks.insert({path, true});
    for (fs::path above = path.parent_path(); !above.empty(); above = above.parent_path()) {
      marks.insert({above});
    }
    if (writes_segments(output)) {
      marks.insert(segments_mark(path.parent_path() / pipeline::segment_folder_name(output.path, "*")));
    }
    for (const auto& [text, is_exclusive] : pipeline::series_claims(path)) {
      if (is_exclusive) {
        marks.insert({text, true});
      }
    }
  }
  return marks;
}

/// A change has a few marks for each name in its path, and the claims of one picture.
std::set<FileMark> marks_against(const std::vector<ChangedPath>& changes) {
  std::set<FileMark> marks;
  for (const auto& [path, new_folders] : changes) {
    marks.insert({{path}, read_mark(path)});
    // The nearest folder that exists matters too, because it may be a package's.
    fs::path entry = path;
    std::vector<std::string> claims;
    for (std::size_t height = 0; height <= new_folders + 1 && !entry.empty();
         entry = entry.parent_path(), ++height) {
      // No job writes a file where a folder already is.
      if (height <= new_folders) {
        marks.insert({entry, true});
        if (claims.empty()) {
          claims = pipeline::picture_claims(entry);
        }
      }
      const std::string name = entry.filename();
      if (const std::size_t suffix = name.rfind('-') + 1;
          suffix > 0 && pipeline::is_folder_suffix(name.substr(suffix))) {
        marks.insert(segments_mark(entry.parent_path() / (name.substr(0, suffix) + '*')));
      }
    }
    for (std::string& claim : claims) {
      marks.insert({std::move(claim), true});
    }
  }
  return marks;
}

std::vector<std::int64_t> database_keys_of(const std::set<FileMark>& marks, bool exclusive) {
  constexpr std::size_t key_digits = 15;
  std::vector<std::int64_t> keys;
  for (auto mark = marks.begin(); mark != marks.end() && (exclusive || keys.size() < most_locks_of_job);
       ++mark) {
    const std::string digits = store::path_hash(mark->text).substr(0, key_digits);
    std::int64_t key = 0;
    std::from_chars(digits.data(), digits.data() + digits.size(), key, 16);
    keys.push_back(mark->is_output ? -key : key);
  }
  return keys;
}

/// PostgreSQL stores a hash as bytes, and SQLite as hexadecimal digits.
store::SqlValue stored_hash_of(const FileMark& mark, const store::Database& database) {
  const std::string digits = store::path_hash(mark.text);
  return database.is_shared() ? boost::algorithm::unhex(digits) : digits;
}

void trace_from(fs::path& here, const fs::path& path, std::vector<fs::path>& links) {
  constexpr std::size_t most_links = 40;  // The kernel's limit.
  for (const fs::path& part : path) {
    if (part == "..") {
      here = here.parent_path();
    } else if (!part.empty() && part != ".") {
      std::error_code not_a_link;
      const fs::path target = fs::read_symlink(here / part, not_a_link);
      if (not_a_link || links.size() >= most_links) {
        here /= part;
      } else {
        links.push_back(here / part);
        trace_from(here, target, links);
      }
    }
  }
}

}  // namespace

std::vector<fs::path> trace_links(const fs::path& from, const fs::path& path) {
  std::vector<fs::path> way;
  fs::path here = from;
  trace_from(here, path, way);
  way.push_back(std::move(here));
  return way;
}

FileUses::MarkLock::MarkLock(FileUses& owner, std::set<FileMark> marks, bool exclusive,
                             store::LockGeneration generation)
    : owner_(&owner), marks_(std::move(marks)), exclusive_(exclusive), generation_(generation) {}

FileUses::MarkLock::MarkLock(MarkLock&& other) noexcept
    : owner_(std::exchange(other.owner_, nullptr)),
      marks_(std::move(other.marks_)),
      exclusive_(other.exclusive_),
      generation_(other.generation_) {}

FileUses::MarkLock::~MarkLock() {
  if (owner_ != nullptr) {
    owner_->queue_.database().unlock(database_keys_of(marks_, exclusive_), exclusive_, generation_);
    owner_->unlock_here(marks_);
  }
}

Result<> FileUses::MarkLock::confirm() const { return owner_->queue_.database().confirm_locks(generation_); }

std::vector<std::string> FileUses::MarkLock::other_marks() const {
  std::vector<std::string> texts;
  for (const FileMark& mark : marks_) {
    if (mark.text.starts_with('\0')) {
      texts.push_back(mark.text);
    }
  }
  return texts;
}

Result<FileUses::MarkLock> FileUses::lock_for(const Job& job) {
  return lock(marks_of_job(job, root_), false).and_then([](std::optional<MarkLock> held) -> Result<MarkLock> {
    if (!held) {
      return fail(errc::file_busy, "one of the job's files is being replaced or deleted");
    }
    return std::move(*held);
  });
}

Result<FileUses::MarkLock> FileUses::lock_for(const std::vector<ChangedPath>& changes) {
  return lock(marks_against(changes), true).and_then([&](std::optional<MarkLock> held) -> Result<MarkLock> {
    if (!held) {
      return fail(errc::file_in_use, fmt::format("'{}' is needed by a job that is being submitted",
                                                 changes.front().path.native()));
    }
    return check_unused(changes).map([&] { return std::move(*held); });
  });
}

Result<> FileUses::check_unused(const std::vector<ChangedPath>& changes) {
  const std::set<FileMark> marks = marks_against(changes);
  return find_in_index(marks)
      .and_then([&](const std::string& id) { return id.empty() ? find_among_older_jobs(marks) : id; })
      .and_then([&](const std::string& id) -> Result<> {
        if (id.empty()) {
          return {};
        }
        return fail(errc::file_in_use, fmt::format("job {} needs '{}'; wait for it to end, or cancel it", id,
                                                   changes.front().path.native()));
      });
}

Result<std::optional<FileUses::MarkLock>> FileUses::lock(const std::set<FileMark>& marks, bool exclusive) {
  const std::vector<std::int64_t> keys = database_keys_of(marks, exclusive);
  const auto deadline = std::chrono::steady_clock::now() + mark_lock_timeout;
  while (std::chrono::steady_clock::now() < deadline) {
    if (try_lock_here(marks, exclusive)) {
      const Result<std::optional<store::LockGeneration>> locked = queue_.database().try_lock(keys, exclusive);
      if (const std::optional<store::LockGeneration> generation = locked.value_or(std::nullopt)) {
        return std::optional{MarkLock{*this, marks, exclusive, *generation}};
      }
      unlock_here(marks);
      if (!locked) {
        return fail(locked.error());
      }
    }
    std::unique_lock waiting{mutex_};
    unlocked_.wait_for(waiting, mark_poll_interval);
  }
  return std::nullopt;
}

bool FileUses::try_lock_here(const std::set<FileMark>& marks, bool exclusive) {
  const std::scoped_lock guard{mutex_};
  const auto is_taken = [&](const FileMark& mark) {
    const auto found = holders_.find(mark);
    return found != holders_.end() && (exclusive || found->second < 0);
  };
  if (std::ranges::any_of(marks, is_taken)) {
    return false;
  }
  for (const FileMark& mark : marks) {
    holders_[mark] += exclusive ? -1 : 1;
  }
  return true;
}

void FileUses::unlock_here(const std::set<FileMark>& marks) {
  const std::scoped_lock guard{mutex_};
  for (const FileMark& mark : marks) {
    if (--holders_[mark] <= 0) {
      holders_.erase(mark);
    }
  }
  unlocked_.notify_all();
}

Result<std::string> FileUses::find_in_index(const std::set<FileMark>& marks) {
  store::SqlValues hashes;
  std::vector<std::string> lookups;
  // Each kind has a list of its own, since PostgreSQL would not use the index for an OR.
  for (const bool is_output : {true, false}) {
    std::string places = "NULL";
    for (const FileMark& mark : marks) {
      if (mark.is_output == is_output) {
        hashes.push_back(stored_hash_of(mark, queue_.database()));
        places += fmt::format(", ${}", hashes.size());
      }
    }
    lookups.push_back(fmt::format("SELECT sequence FROM tidepool_paths WHERE hash IN ({}) AND whole = {}",
                                  places, is_output));
  }
  return queue_.database()
      .read(fmt::format("SELECT id FROM tidepool_jobs WHERE sequence = ({} LIMIT 1)",
                        fmt::join(lookups, " UNION ALL ")),
            hashes)
      .map([](const store::Rows& rows) { return rows.empty() ? std::string{} : rows[0][0]; });
}

Result<std::string> FileUses::find_among_older_jobs(const std::set<FileMark>& marks) {
  const std::scoped_lock guard{older_mutex_};
  if (const Result<> read = older_jobs_ ? Result<>{} : read_older_jobs_locked(); !read) {
    return fail(read.error());
  }
  for (const FileMark& mark : marks) {
    for (auto [entry, end] = older_jobs_->equal_range(mark); entry != end;
         entry = older_jobs_->erase(entry)) {
      const Result<Record> job = queue_.get(entry->second);
      if (job ? !is_final(job->state) : !job.error().is(errc::job_not_found)) {
        return job.map([](const Record& unfinished) { return unfinished.id; });
      }
    }
  }
  return std::string{};
}

Result<> FileUses::read_older_jobs_locked() {
  const std::string sql = fmt::format(
      "SELECT {} FROM tidepool_job_rows j WHERE state IN ('queued', 'running') AND NOT EXISTS ("
      "SELECT 1 FROM tidepool_paths p WHERE hash = $1 AND whole = false AND p.sequence = j.sequence)",
      store::record_columns());
  store::Database& database = queue_.database();
  return database.scan(sql, {stored_hash_of(marked_job_mark(), database)}).map([&](const store::Rows& rows) {
    older_jobs_.emplace();
    for (const store::Row& row : rows) {
      // A damaged job cannot run, so it needs no file.
      if (const Result<Record> job = store::record_of(row)) {
        for (const FileMark& mark : marks_of_job(job->request, root_)) {
          older_jobs_->emplace(mark, job->id);
        }
      }
    }
  });
}

}  // namespace tidepool::jobs
