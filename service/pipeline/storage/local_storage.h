#pragma once

#include "service/pipeline/storage/root.h"
#include "service/pipeline/storage/storage.h"

namespace tidepool::pipeline {

/// Files on a mounted filesystem, opened through `root`.
[[nodiscard]] std::shared_ptr<WritableStorage> local_storage(Root root);

/// Commits by renaming, and creates missing folders. An output that has replaced a file cannot be rolled
/// back. The process may be killed at any instant, and a later transaction goes on from there.
[[nodiscard]] std::unique_ptr<Transaction> local_transaction(const Root& root,
                                                             std::vector<StagedOutput> outputs);

/// Finds the folders of an output on a local disk. It keeps no folder open, so each call walks down from the
/// root again. The root and the destination must outlive it.
class LocalOutput {
 public:
  LocalOutput(const Root& root, const Destination& to) : root_(&root), to_(&to) {}

  /// The output's folder or its nearest existing ancestor, which is where temporary files are made.
  [[nodiscard]] Result<Root::NearestFolder> reach(const Root::Visit& visit = {}) const;
  /// The output's folder, or no descriptor if it is missing or cannot be reached.
  [[nodiscard]] UniqueFd folder() const;
  /// The folder on the way to the output that holds this temporary part, or no descriptor.
  [[nodiscard]] UniqueFd find(Destination::TempPart part) const;
  /// Removes the temporary parts, the file first.
  void remove_temp_parts() const;
  /// The history in the manifest that is at the output's path now.
  [[nodiscard]] FolderHistory history() const;
  /// Whether that manifest keeps the folder with this suffix, or cannot be read and so might.
  [[nodiscard]] bool may_keep(std::string_view suffix) const;

 private:
  void visit_folders(const std::function<void(const UniqueFd&)>& visit) const;

  const Root* root_;
  const Destination* to_;
};

}  // namespace tidepool::pipeline
