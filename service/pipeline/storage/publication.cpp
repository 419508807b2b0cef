#include "service/pipeline/storage/publication.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <tuple>

#include <fcntl.h>
#include <sys/stat.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/ladder_folder.h"

namespace tidepool::pipeline {
namespace {

using Part = Destination::Part;

bool rename_without_replacing(const UniqueFd& from, const std::string& old_name, const UniqueFd& to,
                              const std::string& new_name) {
  if (::renameat2(from.get(), old_name.c_str(), to.get(), new_name.c_str(), RENAME_NOREPLACE) == 0) {
    return true;
  }
  // Network filesystems lack that flag; a link also fails when its name is taken.
  return (errno == EINVAL || errno == ENOSYS) &&
         ::linkat(from.get(), old_name.c_str(), to.get(), new_name.c_str(), 0) == 0;
}

bool has_inode(const UniqueFd& folder, const std::string& name, std::uint64_t inode) {
  const std::optional<FileIdentity> found = identify(folder, name);
  return found && found->inode == inode;
}

/// One output's way from its hidden names to its final ones.
class Move {
 public:
  Move(const Destination& to, const Staged& staged, std::uint32_t index)
      : to_(&to),
        staged_(&staged),
        place_{index},
        waits_(static_cast<bool>(to.find(Part::file))),
        replaces_(to.overwrite() && identify(to.folder(), to.name())) {}

  /// One whose file is lost fails before any other appears. Then come those that replace nothing, since only
  /// they can be taken back.
  [[nodiscard]] auto turn() const { return std::tuple{waits_, replaces_, place_.output}; }
  [[nodiscard]] bool is_done() const { return identify(to_->folder(), to_->name()) == staged_->file; }

  /// The file is the first part to be removed, so a folder that still has it is whole.
  [[nodiscard]] bool is_ready() const {
    const auto& ladder = staged_->ladder;
    return identify(to_->find(Part::file), to_->hidden_name(Part::file)) == staged_->file &&
           (!ladder ||
            has_inode(to_->find(Part::segments), to_->hidden_name(Part::segments), ladder->inode) ||
            has_inode(to_->folder(), segments_name(), ladder->inode));
  }

  [[nodiscard]] Result<> carry_out() {
    return to_
        ->reach([&](const UniqueFd& parent, const std::string& name) { return make_folder(parent, name); })
        .and_then([&](const Root::Reach& reached) -> Result<> {
          int cause = reached.whole && waits_ ? move_segments(reached.folder) : ENOENT;
          cause = cause == 0 ? move_file(reached.folder) : cause;
          return cause == 0 ? Result<>{} : fail(to_->error(cause));
        })
        .map_error([&](Error error) { return place_.locate(std::move(error)); });
  }

  /// From then on nobody can publish it. If it was still hidden, its file stays under the scratch name, as
  /// proof that the publication was never whole.
  void withdraw() {
    const std::string hidden = to_->hidden_name(Part::file);
    if (const UniqueFd from = to_->find(Part::file);
        from &&
        ::renameat(from.get(), hidden.c_str(), from.get(), to_->hidden_name(Part::scratch).c_str()) != 0) {
      lacks_proof_ = errno != ENOENT;
      remove_entry(from, hidden);
    }
    if (const UniqueFd from = to_->find(Part::segments)) {
      remove_entry(from, to_->hidden_name(Part::segments));
    }
  }
  [[nodiscard]] bool is_withdrawn() const { return lacks_proof_ || to_->find(Part::scratch); }

  void take_back() const {
    if (const UniqueFd folder = to_->folder(); !replaces_ && identify(folder, to_->name()) == staged_->file) {
      ::unlinkat(folder.get(), to_->name().c_str(), 0);
    }
  }

  /// Makes the state of things last, and removes the segments that no viewer can be playing any more.
  void tidy(bool taken_back) const {
    const UniqueFd folder = to_->folder();
    sync_folder(folder);
    const auto& ladder = staged_->ladder;
    if (!ladder) {
      return;
    }
    const auto history = hls::FolderHistory::of_file(folder, to_->name());
    if (history.keeps(ladder->suffix) || is_done()) {
      for (const std::string& suffix : ladder->expired_suffixes) {
        if (!history.keeps(suffix)) {
          hls::remove_renditions(folder, hls::folder_name(to_->path(), suffix));
        }
      }
    } else if (taken_back && has_inode(folder, segments_name(), ladder->inode)) {
      hls::remove_renditions(folder, segments_name());
    }
  }

  /// Those that it made, if they are empty.
  void remove_new_folders() const {
    for (auto made = new_folders_.rbegin(); made != new_folders_.rend(); ++made) {
      (void)to_->reach([&](const UniqueFd& parent, const std::string& name) {
        if (has_inode(parent, name, *made)) {
          ::unlinkat(parent.get(), name.c_str(), AT_REMOVEDIR);
        }
        return 0;
      });
    }
  }

 private:
  [[nodiscard]] std::string segments_name() const {
    return hls::folder_name(to_->path(), staged_->ladder->suffix);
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
    if (!staged_->ladder) {
      return 0;
    }
    const std::string name = segments_name();
    const UniqueFd from = to_->find(Part::segments);
    if (!from) {
      return has_inode(folder, name, staged_->ladder->inode) ? 0 : ENOENT;
    }
    // This would replace only a folder that is empty.
    if (::renameat(from.get(), to_->hidden_name(Part::segments).c_str(), folder.get(), name.c_str()) != 0) {
      return errno;
    }
    sync_folder(folder);
    return 0;
  }

  int move_file(const UniqueFd& folder) {
    const std::string hidden = to_->hidden_name(Part::file);
    const std::string name = to_->name();
    const UniqueFd from = to_->find(Part::file);
    if (!from) {
      return ENOENT;
    }
    if (!replaces_ && rename_without_replacing(from, hidden, folder, name)) {
      return 0;
    }
    replaces_ = to_->overwrite();
    return replaces_ && ::renameat(from.get(), hidden.c_str(), folder.get(), name.c_str()) == 0 ? 0 : errno;
  }

  const Destination* to_;
  const Staged* staged_;
  Place place_;
  /// Whether its hidden file was there at the start.
  bool waits_;
  /// It was withdrawn where nothing can be renamed, as on a full disk.
  bool lacks_proof_ = false;
  /// For one that was found done, whether it may have replaced a file.
  bool replaces_;
  /// Their inodes, from the top down.
  std::vector<std::uint64_t> new_folders_;
};

std::vector<Move> moves_for(std::span<const Destination> destinations, const Receipt& receipt) {
  std::vector<Move> moves;
  for (std::uint32_t index = 0; index < receipt.size() && receipt.size() == destinations.size(); ++index) {
    if (destinations[index].remote() == nullptr) {
      moves.emplace_back(destinations[index], receipt[index], index);
    }
  }
  std::ranges::sort(moves, {}, &Move::turn);
  return moves;
}

Result<> carry_out(std::vector<Move>& moves) {
  Result<> outcome;
  for (auto move = moves.begin(); move != moves.end() && outcome; ++move) {
    if (!move->is_done()) {
      // A node that has taken the job over may be finishing the same publication.
      outcome = move->carry_out().or_else(
          [&](Error error) { return move->is_done() ? Result<>{} : fail(std::move(error)); });
    }
  }
  return outcome;
}

/// Another process may finish a publication until it is withdrawn, so only then is it known whether it is
/// published. Without proof that it never was, nothing is taken back: its job may have succeeded long ago,
/// and an output have been moved since. The proof is swept last, in case this process is killed.
bool conclude(std::span<const Destination> destinations, std::vector<Move>& moves, bool published) {
  if (!published) {
    std::ranges::for_each(moves, &Move::withdraw);
    published = !moves.empty() && std::ranges::all_of(moves, &Move::is_done);
  }
  const bool takes_back = !published && std::ranges::any_of(moves, &Move::is_withdrawn);
  if (takes_back) {
    std::ranges::for_each(moves, &Move::take_back);
  }
  std::ranges::for_each(moves, [&](const Move& move) { move.tidy(takes_back); });
  std::ranges::for_each(destinations, &Destination::sweep);
  if (!published) {
    std::for_each(moves.rbegin(), moves.rend(), std::mem_fn(&Move::remove_new_folders));
  }
  return published;
}

}  // namespace

Result<> publish(std::span<const Destination> destinations, const Receipt& receipt) {
  std::vector<Move> moves = moves_for(destinations, receipt);
  Result<> outcome = carry_out(moves);
  return conclude(destinations, moves, outcome.has_value()) ? Result<>{} : outcome;
}

Result<> check_visible(std::span<const Destination> destinations) {
  for (const Destination& destination : destinations) {
    if (destination.remote() != nullptr) {
      continue;
    }
    const Result<Root::Reach> reached = destination.reach();
    if (!reached) {
      return fail(reached.error());
    }
    if (reached->whole && !identify(reached->folder, destination.name()) && errno != ENOENT) {
      return fail(destination.error(errno));
    }
  }
  return {};
}

bool clear_up(std::span<const Destination> destinations, const Receipt& receipt, bool has_begun) {
  std::vector<Move> moves = moves_for(destinations, receipt);
  // Only an output in its place shows that the run had leave to publish.
  const bool published =
      (has_begun || std::ranges::any_of(moves, &Move::is_done)) &&
      std::ranges::all_of(moves, [](const Move& move) { return move.is_ready() || move.is_done(); }) &&
      carry_out(moves);
  return conclude(destinations, moves, published);
}

}  // namespace tidepool::pipeline
