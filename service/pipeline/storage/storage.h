#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "service/pipeline/storage/destination.h"
#include "service/pipeline/storage/receipt.h"
#include "service/pipeline/storage/source.h"

// The interface to the places where inputs and outputs are kept: local files, S3 and, for reading only, HTTP.
// An output is written to a temporary file, staged where it outlasts this process but nobody sees it, and
// then committed.
namespace tidepool::pipeline {

class StagedFile;

/// The most memory that the source of a remote input uses for its buffers.
inline constexpr Bytes remote_input_bytes = mib(8);

/// A store that inputs can be read from. Calls block, give up on a server that does not answer, and are safe
/// to repeat. Errors name `/input`, or the fields of the first output. Use it on one thread at a time.
class Storage {
 public:
  virtual ~Storage() = default;

  [[nodiscard]] virtual Result<std::shared_ptr<Source>> open(const Location& input,
                                                             const std::stop_token& stop) = 0;

  /// From now on, calls and sources wait minutes for an unavailable server, because a failure would discard a
  /// run's work. `stop` ends such a wait with `cancelled`, even in the calls that take no stop token.
  virtual void wait_out_outages(const std::stop_token& /*stop*/) {}
  /// From now on, writes give up for good on a server that fails or is briefly silent. It is for the cleanup
  /// after a cancel.
  virtual void fail_fast() {}
};

/// A staged output. The destination and the entry must outlive any transaction that is given it.
struct StagedOutput {
  const Destination* to;
  const ReceiptEntry* entry;
};

/// Commits one or more staged outputs of one store together. The run that staged them and any number of nodes
/// that recover after it may each have a transaction for the same outputs at the same time. publication.h
/// makes these calls in the right order.
class Transaction {
 public:
  enum class Ending { published, failed, failed_for_good };

  virtual ~Transaction() = default;

  /// Fails with `output_exists` if `commit` would, but commits nothing.
  [[nodiscard]] virtual Result<> check_vacant() = 0;
  /// Fails if the store cannot say what is at the final names, and `resume` would mistake that for nothing.
  [[nodiscard]] virtual Result<> check_readable() { return {}; }

  /// Commits the outputs and stops at the first failure. Those that replace nothing go first, because only
  /// they can be rolled back.
  [[nodiscard]] virtual Result<> commit() = 0;
  /// Aborts the outputs that are not committed, and returns whether all were committed. No process can commit
  /// any afterwards, so every process that asks gets the same answer.
  [[nodiscard]] virtual Result<bool> fence() = 0;
  /// Commits the rest if one output is committed or the publication `has_begun` in another store, and fences
  /// the rest otherwise. Returns whether all are committed. After a retryable error it can be tried again.
  [[nodiscard]] virtual Result<bool> resume(bool has_begun) = 0;

  /// After a failed publication, removes the committed outputs that replaced nothing. Returns the outputs
  /// that stay although the job fails, if the job's error should name them.
  [[nodiscard]] virtual Result<std::vector<const Destination*>> roll_back() = 0;
  /// Removes temporary files and the segment folders that no viewer needs. After `failed_for_good` it keeps
  /// what a repeated recovery needs to give the same error. Its failures do not change the outcome.
  [[nodiscard]] virtual std::vector<Error> clean_up(Ending ending) = 0;
};

/// A store that also takes outputs.
class WritableStorage : public Storage {
 public:
  /// The local folder in which an output's temporary files are made.
  struct WorkFolder {
    UniqueFd folder;
    /// True if the output is committed by renaming its temporary file, which must therefore be durable.
    bool is_renamed_from = false;
  };

  /// Fails if the output cannot be written, is the input itself, or exists and may not be replaced. For a
  /// series this covers every name that a picture could have, since their count is not known yet.
  [[nodiscard]] virtual Result<> check(const Destination& to, const Location& input,
                                       const std::stop_token& stop) = 0;
  [[nodiscard]] virtual Result<WorkFolder> work_folder(const Destination& to) = 0;

  /// The history in the manifest that is at a package's final name now.
  [[nodiscard]] virtual Result<FolderHistory> read_history(const Destination& to,
                                                           const std::stop_token& stop) = 0;
  /// The suffix for this run's segment folder.
  [[nodiscard]] virtual std::string new_folder_suffix(const Destination& to) = 0;

  /// Stages a finished file or, with a `package`, a manifest and its segment folder. On a local disk they
  /// stay staged only for as long as `file` exists. A partner's folder is staged with its owner instead.
  [[nodiscard]] virtual Result<ReceiptEntry> stage(StagedFile& file, const PackageContents* package,
                                                   const std::stop_token& stop) = 0;
  /// Stages a series, in the same way.
  [[nodiscard]] virtual Result<ReceiptEntry> stage_series(StagedFile& first, const SeriesContents& rest,
                                                          const std::stop_token& stop) = 0;
  /// The storage must outlive the transaction.
  [[nodiscard]] virtual std::unique_ptr<Transaction> begin(std::vector<StagedOutput> outputs) = 0;
  /// Removes whatever is staged for an output that has no receipt. It fails only if the store answers and
  /// refuses to delete.
  [[nodiscard]] virtual Result<> discard(const Destination& to) = 0;
};

}  // namespace tidepool::pipeline
