#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <set>

#include "service/queue/job_queue.h"
#include "service/queue/media_root.h"

// Keeps clients from changing the files of unfinished jobs.
//
// Each job has a set of marks, which are stored with it in the queue's index of paths. A change to a file has
// the marks that it conflicts with, so one lookup finds any job in its way. A submission locks its marks from
// before its probe until it is stored, and a change locks its own from the lookup until the file is renamed
// or removed, so neither can slip in between the other's steps. In a cluster the database holds these locks
// too.
namespace tidepool::errc {
/// An unfinished job reads or writes the file.
inline constexpr ErrorKind file_in_use{"file_in_use"};
/// A job cannot be submitted while a client's change to one of its files is still being made.
inline constexpr ErrorKind file_busy{"file_busy", true};
}  // namespace tidepool::errc

namespace tidepool::jobs {

/// A row of the index of paths, before it is hashed.
struct FileMark {
  /// An output's path, a folder above it, or a series' claim. Any other kind of mark starts with a null,
  /// which no path has.
  std::string text;
  bool is_output = false;

  auto operator<=>(const FileMark&) const = default;
};

/// An entry of a folder that is to be created, replaced or removed.
struct ChangedPath {
  /// Relative to the media root, with no links among its folders.
  std::filesystem::path path;
  /// How many of the folders above it are created with it.
  std::size_t new_folders = 0;
};

/// Each link that is followed on the way from the folder `from` along `path`, and last the place that the way
/// ends at. None has a link among its folders.
[[nodiscard]] std::vector<std::filesystem::path> trace_links(const std::filesystem::path& from,
                                                             const std::filesystem::path& path);

/// Thread-safe. Calls block on the database, and wait a few seconds for a lock.
class FileUses {
 public:
  /// Owns the locks on a set of marks. It must not outlive the `FileUses`.
  class MarkLock {
   public:
    MarkLock(MarkLock&& other) noexcept;
    MarkLock& operator=(MarkLock&&) = delete;
    ~MarkLock();

    /// Fails with `store_failed` if the database has dropped the locks. Call it just before the step that
    /// they guard.
    [[nodiscard]] Result<> confirm() const;
    /// The marks that `JobQueue::enqueue` does not derive from the outputs by itself.
    [[nodiscard]] std::vector<std::string> other_marks() const;

   private:
    friend class FileUses;
    MarkLock(FileUses& owner, std::set<FileMark> marks, bool exclusive, store::LockGeneration generation);

    FileUses* owner_;
    std::set<FileMark> marks_;
    bool exclusive_;
    store::LockGeneration generation_;
  };

  /// Both must outlive it.
  FileUses(JobQueue& queue, const MediaRoot& root) : queue_(queue), root_(root) {}

  [[nodiscard]] const MediaRoot& root() const { return root_; }

  /// Keeps the files of a valid job as they are, until the lock is dropped. Fails with `file_busy`.
  [[nodiscard]] Result<MarkLock> lock_for(const Job& job);
  /// Fails with `file_in_use` if an unfinished job needs one of the paths as it is. Otherwise no such job is
  /// accepted until the lock is dropped.
  [[nodiscard]] Result<MarkLock> lock_for(const std::vector<ChangedPath>& changes);
  /// The same check without the lock, for an early refusal.
  [[nodiscard]] Result<> check_unused(const std::vector<ChangedPath>& changes);

 private:
  /// Empty if others still hold the marks at the end of the wait.
  [[nodiscard]] Result<std::optional<MarkLock>> lock(const std::set<FileMark>& marks, bool exclusive);
  [[nodiscard]] bool try_lock_here(const std::set<FileMark>& marks, bool exclusive);
  void unlock_here(const std::set<FileMark>& marks);

  /// These two return the id of an unfinished job that has one of the marks, or an empty string.
  [[nodiscard]] Result<std::string> find_in_index(const std::set<FileMark>& marks);
  [[nodiscard]] Result<std::string> find_among_older_jobs(const std::set<FileMark>& marks);
  [[nodiscard]] Result<> read_older_jobs_locked();

  JobQueue& queue_;
  const MediaRoot& root_;

  std::mutex mutex_;
  std::condition_variable unlocked_;
  /// How many submissions hold each mark, or -1 while a change does.
  std::map<FileMark, int> holders_;

  std::mutex older_mutex_;
  /// The marks of the jobs that an earlier release stored with their outputs only. They are read once.
  std::optional<std::multimap<FileMark, std::string>> older_jobs_;
};

}  // namespace tidepool::jobs
