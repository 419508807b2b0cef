#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "pool/unique_fd.h"
#include "service/pipeline/storage/address.h"
#include "service/pipeline/storage/source.h"

namespace tidepool::pipeline {

/// The most that the source of an address holds of it.
inline constexpr Bytes remote_input_bytes = mib(8);

/// A text, or else a part of a file, which must outlive it.
struct Content {
  std::string text;
  const UniqueFd* file = nullptr;
  Bytes offset;
  Bytes length;

  [[nodiscard]] Bytes size() const { return file != nullptr ? length : Bytes{text.size()}; }
};

/// One run's output in a bucket.
struct Parcel {
  ObjectName name;
  bool overwrite = false;
  /// Tells this run's object from any other.
  std::string mark;
  /// Until `forget`, this object says how to withdraw the upload, for a process that has no ticket.
  ObjectName note;
  /// No other run's object has the same bytes. That holds for a master playlist, which names its folder.
  bool has_unique_content = false;
};

/// Reaches what a job names by an address. Calls block, give up on a server that does not answer, and may be
/// repeated. Errors name `/input`, or the fields of the first output. Use it on one thread at a time.
class Remote {
 public:
  virtual ~Remote() = default;

  /// Every source of one address has the same bytes, or fails with `input_changed`.
  [[nodiscard]] virtual Result<std::shared_ptr<Source>> open(const std::filesystem::path& address,
                                                             const std::stop_token& stop) = 0;

  /// Where outputs are made before they are sent.
  [[nodiscard]] virtual const std::filesystem::path& scratch_folder() const = 0;
  /// Fails when the object cannot be written, or exists and may not be replaced.
  [[nodiscard]] virtual Result<> check(const Parcel& parcel, const std::stop_token& stop) = 0;

  /// Sends the whole content, of which nothing shows until `commit`. The result is a ticket: one word of
  /// ASCII.
  [[nodiscard]] virtual Result<std::string> stage(const Parcel& parcel, const Content& content,
                                                  const std::stop_token& stop) = 0;
  /// Makes the object appear, whole and at once. Fails with `output_exists`, and after `withdraw`.
  [[nodiscard]] virtual Result<> commit(const Parcel& parcel, const std::string& ticket) = 0;
  /// From then on no process can commit it. With an empty ticket it goes by the note, and is false if there
  /// is none.
  [[nodiscard]] virtual Result<bool> withdraw(const Parcel& parcel, const std::string& ticket) = 0;
  [[nodiscard]] virtual Result<> forget(const Parcel& parcel) = 0;

  struct Found {
    /// Whether it has the parcel's mark.
    bool is_own = false;
    /// Its first bytes: enough for a master playlist.
    std::string start;
  };
  /// What is at the parcel's name now, if anything.
  [[nodiscard]] virtual Result<std::optional<Found>> look(const Parcel& parcel,
                                                          const std::stop_token& stop) = 0;
  /// Removes the object if it has the parcel's mark, and if the server can be told to remove that object and
  /// no later one. Otherwise it stays, which is no error. Call it before `forget`; it may remove the note.
  [[nodiscard]] virtual Result<> take_back(const Parcel& parcel) = 0;

  struct File {
    std::string name;
    Content content;
  };
  /// Writes the files into a folder, in any order.
  [[nodiscard]] virtual Result<> fill_folder(const ObjectName& folder, std::span<const File> files,
                                             const std::stop_token& stop) = 0;
  [[nodiscard]] virtual Result<> remove_files(
      const ObjectName& folder, const std::function<bool(std::string_view name)>& is_doomed) = 0;

  /// For a run, whose work a failure would discard: from now on, calls and sources wait minutes for a server
  /// that is unavailable. `stop` ends such a wait with `cancelled`, also in the calls that take none.
  virtual void wait_out_outages(const std::stop_token& stop) = 0;
  /// For clearing up after a cancel: from now on, a server that is silent for a moment is given up for good.
  virtual void hurry() = 0;
};

}  // namespace tidepool::pipeline
