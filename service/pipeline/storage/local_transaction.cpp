#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>

#include <fcntl.h>
#include <sys/stat.h>

#include "service/pipeline/storage/local_series.h"
#include "service/pipeline/storage/local_storage.h"

namespace tidepool::pipeline {
namespace {

using TempPart = Destination::TempPart;

bool has_inode(const UniqueFd& folder, const std::string& name, std::uint64_t inode) {
  const std::optional<FileIdentity> found = identify(folder, name);
  return found && found->inode == inode;
}

/// Moves one output from its temporary names to its final ones.
class OutputRename {
 public:
  OutputRename(const Root& root, const StagedOutput& staged)
      : root_(&root),
        to_(staged.to),
        entry_(staged.entry),
        output_(root, *to_),
        series_(to_->series && entry_->pictures > 0 ? std::optional{LocalSeries{*to_, *entry_}}
                                                    : std::nullopt),
        is_staged_(output_.find(TempPart::file) || (series_ && has_begun())),
        replaces_(to_->overwrite && (identify(output_.folder(), to_->name()) ||
                                     (series_ && series_->has_any_name(output_.folder())))) {}

  /// An output whose temporary file is lost goes first, so that it fails before any other appears. Next come
  /// those that replace nothing, because only they can be rolled back.
  [[nodiscard]] auto order() const { return std::tuple{is_staged_, replaces_, to_->index}; }
  /// These two differ only for a series.
  [[nodiscard]] bool has_begun() const { return identify(output_.folder(), to_->name()) == entry_->file; }
  [[nodiscard]] bool is_committed() const {
    return has_begun() && (!series_ || series_->is_complete(output_.folder()));
  }

  [[nodiscard]] bool uses_folder_of(const OutputRename& other) const {
    return uses_partners_folder() && other.has_segments() &&
           other.entry_->folder->suffix == entry_->folder->suffix;
  }

  /// Cleanup removes the file before the segments, so the segments are complete if the file is still there.
  [[nodiscard]] bool is_intact() const {
    const auto& segments = entry_->folder;
    const bool has_file =
        identify(output_.find(TempPart::file), to_->temp_name(TempPart::file)) == entry_->file;
    if (series_ && entry_->pictures > 1) {
      return (has_file || has_begun()) &&
             identify(staged_pictures(), LocalSeries::staged_name(entry_->pictures));
    }
    return has_file && (!has_segments() ||
                        has_inode(output_.find(TempPart::segments), to_->temp_name(TempPart::segments),
                                  segments->inode) ||
                        has_inode(output_.folder(), segments_name(), segments->inode));
  }

  /// Creates the output's folder, and moves its segments there. Nothing refers to them yet.
  [[nodiscard]] Result<UniqueFd> prepare() {
    return output_
        .reach([&](const UniqueFd& parent, const std::string& name) { return make_folder(parent, name); })
        .and_then([&](Root::NearestFolder reached) -> Result<UniqueFd> {
          const int cause = reached.is_target && is_staged_ ? move_segments(reached.folder) : ENOENT;
          return cause == 0 ? Result<UniqueFd>{std::move(reached.folder)} : fail(to_->error(cause));
        })
        .map_error([&](Error error) { return to_->locate(std::move(error)); });
  }

  [[nodiscard]] Result<> commit() {
    return prepare().and_then([&](const UniqueFd& folder) -> Result<> {
      if (const int cause = move_file(folder); cause != 0 && !has_begun()) {
        return fail(to_->locate(to_->error(cause)));
      }
      return (series_ ? series_->commit(staged_pictures(), folder) : Result<>{}).map_error([&](Error error) {
        return to_->locate(std::move(error));
      });
    });
  }

  /// Afterwards no process can commit the output. Its temporary file or its last picture, if it still had
  /// one, stays under the scratch name as an abort marker.
  void abort() {
    if (const UniqueFd from = output_.find(TempPart::file)) {
      mark_aborted(from, to_->temp_name(TempPart::file), from);
    }
    if (const UniqueFd from = output_.find(TempPart::segments)) {
      if (const UniqueFd pictures = series_ ? staged_pictures() : UniqueFd{}) {
        mark_aborted(pictures, LocalSeries::staged_name(entry_->pictures), from);
      }
      remove_entry(from, to_->temp_name(TempPart::segments));
    }
  }
  [[nodiscard]] bool was_aborted() const {
    return aborted_without_marker_ || output_.find(TempPart::scratch);
  }

  void roll_back() const {
    const UniqueFd folder = output_.folder();
    if (!replaces_ && series_) {
      series_->roll_back(folder);
    }
    if (!replaces_ && identify(folder, to_->name()) == entry_->file) {
      ::unlinkat(folder.get(), to_->name().c_str(), 0);
    }
  }

  /// Flushes the folder to the disk, and removes the segments that no viewer can be playing any more.
  void clean_up(bool rolled_back) const {
    const UniqueFd folder = output_.folder();
    if (series_ && to_->overwrite && is_committed()) {
      series_->remove_stale(folder);
    }
    sync_folder(folder);
    const auto& segments = entry_->folder;
    if (!segments || to_->package == nullptr) {
      return;
    }
    const auto history = output_.history();
    if (history.keeps(segments->suffix) || is_committed()) {
      for (const std::string& suffix : segments->expired_suffixes) {
        if (!history.keeps(suffix)) {
          remove_unless_shared(suffix);
        }
      }
    } else if (rolled_back && has_inode(folder, segments_name(), segments->inode)) {
      remove_unless_shared(segments->suffix);
    }
  }

  /// Removes the folders that `commit` created, if they are empty.
  void remove_new_folders() const {
    for (auto made = new_folders_.rbegin(); made != new_folders_.rend(); ++made) {
      (void)output_.reach([&](const UniqueFd& parent, const std::string& name) {
        if (has_inode(parent, name, *made)) {
          ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
        }
        return 0;
      });
    }
  }

 private:
  [[nodiscard]] std::string segments_name() const {
    return segment_folder_name(to_->name(), entry_->folder->suffix);
  }

  [[nodiscard]] bool uses_partners_folder() const {
    return entry_->folder && to_->package != nullptr &&
           to_->package->uses_partners_folder(entry_->folder->suffix, entry_->folder->partners);
  }
  [[nodiscard]] bool has_segments() const { return entry_->folder && !uses_partners_folder(); }
  [[nodiscard]] UniqueFd staged_pictures() const {
    return open_subfolder(output_.find(TempPart::segments), to_->temp_name(TempPart::segments));
  }

  void mark_aborted(const UniqueFd& from, const std::string& temp, const UniqueFd& work_folder) {
    if (::renameat(from.get(), temp.c_str(), work_folder.get(), to_->temp_name(TempPart::scratch).c_str()) !=
        0) {
      aborted_without_marker_ = aborted_without_marker_ || errno != ENOENT;
      remove_entry(from, temp);
    }
  }

  /// A folder that the partner still keeps is left for the partner's replacement to remove.
  void remove_unless_shared(const std::string& suffix) const {
    const FolderPartners& partners = entry_->folder->partners;
    const std::optional<Destination> partner = to_->partner_for(suffix, partners);
    if (!partner || !LocalOutput{*root_, *partner}.may_keep(suffix)) {
      const Destination& owner = partner && to_->package->shares_partners_segments ? *partner : *to_;
      remove_folder(LocalOutput{*root_, owner}.folder(), segment_folder_name(owner.name(), suffix),
                    to_->package->writes_file);
    }
  }

  // These return an error number, or 0.
  int make_folder(const UniqueFd& parent, const std::string& name) {
    if (identify(parent, name)) {
      return 0;
    }
    if (::mkdirat(parent.get(), name.c_str(), 0777) != 0) {
      return errno == EEXIST ? 0 : errno;
    }
    new_folders_.push_back(identify(parent, name).value_or(FileIdentity{}).inode);
    sync_folder(parent);
    return 0;
  }

  [[nodiscard]] int move_segments(const UniqueFd& folder) const {
    if (!has_segments()) {
      return 0;
    }
    const std::string name = segments_name();
    const UniqueFd from = output_.find(TempPart::segments);
    if (!from) {
      return has_inode(folder, name, entry_->folder->inode) ? 0 : ENOENT;
    }
    // A rename replaces a folder only if that folder is empty.
    if (::renameat(from.get(), to_->temp_name(TempPart::segments).c_str(), folder.get(), name.c_str()) != 0) {
      return errno;
    }
    sync_folder(folder);
    return 0;
  }

  int move_file(const UniqueFd& folder) {
    const std::string temp = to_->temp_name(TempPart::file);
    const std::string name = to_->name();
    const UniqueFd from = output_.find(TempPart::file);
    if (!from) {
      return ENOENT;
    }
    if (!replaces_ && rename_without_replacing(from, temp, folder, name)) {
      return 0;
    }
    replaces_ = to_->overwrite;
    return replaces_ && ::renameat(from.get(), temp.c_str(), folder.get(), name.c_str()) == 0 ? 0 : errno;
  }

  const Root* root_;
  const Destination* to_;
  const ReceiptEntry* entry_;
  LocalOutput output_;
  std::optional<LocalSeries> series_;
  /// Whether it had something to commit when this object was made.
  bool is_staged_;
  /// It was aborted where the marker could not be made, as on a full disk.
  bool aborted_without_marker_ = false;
  /// Whether it replaces a file. For an output that was already committed, whether it may have.
  bool replaces_;
  /// The inodes of the folders that `commit` created, from the top down.
  std::vector<std::uint64_t> new_folders_;
};

class LocalTransaction final : public Transaction {
 public:
  LocalTransaction(const Root& root, std::vector<StagedOutput> outputs)
      : root_(root), outputs_(std::move(outputs)) {}

  Result<> check_vacant() override {
    for (const auto& [to, entry] : outputs_) {
      if (to->overwrite) {
        continue;
      }
      const UniqueFd folder = LocalOutput{root_, *to}.folder();
      if (identify(folder, to->name()).value_or(entry->file) != entry->file) {
        return fail(to->locate(to->error(EEXIST)));
      }
      if (const Result<> vacant = LocalSeries{*to, *entry}.check_vacant(folder); !vacant) {
        return fail(to->locate(vacant.error()));
      }
    }
    return {};
  }

  Result<> check_readable() override {
    for (const auto& [to, entry] : outputs_) {
      const Result<Root::NearestFolder> reached = LocalOutput{root_, *to}.reach();
      if (!reached) {
        return fail(reached.error());
      }
      if (reached->is_target && !identify(reached->folder, to->name()) && errno != ENOENT) {
        return fail(to->error(errno));
      }
    }
    return {};
  }

  Result<> commit() override {
    for (OutputRename& rename : renames()) {
      // A node that has taken the job over may be finishing the same publication, and win the race.
      if (Result<> done = rename.is_committed() ? Result<>{} : commit_one(rename);
          !done && !rename.is_committed()) {
        return done;
      }
    }
    return {};
  }

  Result<bool> fence() override {
    std::ranges::for_each(renames(), &OutputRename::abort);
    return std::ranges::all_of(renames(), &OutputRename::is_committed);
  }

  Result<bool> resume(bool has_begun) override {
    const auto can_commit = [](const OutputRename& rename) {
      return rename.is_intact() || rename.is_committed();
    };
    // Only a committed output proves that the run was allowed to publish.
    if ((has_begun || std::ranges::any_of(renames(), &OutputRename::has_begun)) &&
        std::ranges::all_of(renames(), can_commit) && commit()) {
      return true;
    }
    return fence();
  }

  /// Nothing is removed without an abort marker, which proves that the publication was never complete. The
  /// job may otherwise have succeeded long ago, and one of its outputs have been moved since.
  Result<std::vector<const Destination*>> roll_back() override {
    rolled_back_ = std::ranges::any_of(renames(), &OutputRename::was_aborted);
    if (rolled_back_) {
      std::ranges::for_each(renames(), &OutputRename::roll_back);
    }
    return {};
  }

  std::vector<Error> clean_up(Ending ending) override {
    for (const OutputRename& rename : renames()) {
      rename.clean_up(rolled_back_);
    }
    // The abort markers go after the segments, in case this process is killed.
    for (const StagedOutput& output : outputs_) {
      LocalOutput{root_, *output.to}.remove_temp_parts();
    }
    if (ending != Ending::published) {
      std::for_each(renames_.rbegin(), renames_.rend(), std::mem_fn(&OutputRename::remove_new_folders));
    }
    return {};
  }

 private:
  /// A manifest that uses its partner's folder may go before its partner, but never before that folder is in
  /// place.
  Result<> commit_one(OutputRename& rename) {
    for (OutputRename& owner : renames()) {
      if (rename.uses_folder_of(owner) && !owner.is_committed()) {
        if (const Result<UniqueFd> prepared = owner.prepare(); !prepared && !owner.is_committed()) {
          return fail(prepared.error());
        }
      }
    }
    return rename.commit();
  }

  /// The disk is first examined here, because another store's commit may take minutes before this one's
  /// begins.
  std::vector<OutputRename>& renames() {
    if (renames_.empty()) {
      for (const StagedOutput& output : outputs_) {
        renames_.emplace_back(root_, output);
      }
      std::ranges::sort(renames_, {}, &OutputRename::order);
    }
    return renames_;
  }

  const Root& root_;
  std::vector<StagedOutput> outputs_;
  std::vector<OutputRename> renames_;
  bool rolled_back_ = false;
};

}  // namespace

std::unique_ptr<Transaction> local_transaction(const Root& root, std::vector<StagedOutput> outputs) {
  return std::make_unique<LocalTransaction>(root, std::move(outputs));
}

}  // namespace tidepool::pipeline
