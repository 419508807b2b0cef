#pragma once

#include "api/http/files/file_options.h"
#include "api/http/files/media_tree.h"
#include "api/http/message.h"
#include "service/pipeline/storage/folder.h"
#include "service/queue/file_uses.h"

namespace tidepool::http {

/// What a change at this place must not take from a job. That includes the file that a link leads to.
[[nodiscard]] std::vector<jobs::ChangedPath> changes_at(const TreePlace& place);

/// Removes the name if it is the temporary file of an upload, and has not been written for a day.
void remove_if_abandoned(const UniqueFd& folder, const std::string& name);

/// A file that is being received. It has no name, and its folders are not made, until `commit`, so that even
/// a kill leaves nothing. On a filesystem without `O_TMPFILE`, such as NFS, it has a hidden name meanwhile.
/// All calls block on the disk, and so does the destructor.
class FileUpload {
 public:
  struct UploadRequest {
    std::filesystem::path path;
    bool overwrite = false;
    /// Empty for a chunked body.
    std::optional<Bytes> length;
    /// For its conditions, such as `If-Match`.
    ServerRequest message;
  };

  /// Makes every check that `commit` will make again, so that a client learns of a refusal before it sends
  /// the body. `uses` and `options` must outlive the calls.
  [[nodiscard]] static Result<FileUpload> begin(jobs::FileUses& uses, const FileOptions& options,
                                                UploadRequest request);

  [[nodiscard]] const std::filesystem::path& path() const { return request_.path; }

  [[nodiscard]] Result<> write(std::string_view bytes);
  /// Flushes the file to the disk, and gives it its name.
  [[nodiscard]] Result<FileStatus> commit();

 private:
  FileUpload(jobs::FileUses& uses, const FileOptions& options, UploadRequest request)
      : uses_(&uses), options_(&options), request_(std::move(request)) {}

  [[nodiscard]] Result<> check_size(Bytes size) const;
  /// Finds the file's place, and fails if it may not go there.
  [[nodiscard]] Result<TreePlace> find_place() const;
  [[nodiscard]] Result<> create_in(UniqueFd folder);
  /// Returns the folders that have gained an entry.
  [[nodiscard]] Result<std::vector<UniqueFd>> publish(TreePlace place);
  /// Returns an error number, or 0.
  [[nodiscard]] int give_name(const UniqueFd& folder, const std::string& name);

  jobs::FileUses* uses_;
  const FileOptions* options_;
  UploadRequest request_;
  /// Empty while the file has no name.
  std::optional<pipeline::TemporaryName> temporary_;
  UniqueFd file_;
  Bytes size_;
  /// The disk has been told to write this much.
  Bytes flushing_;
};

}  // namespace tidepool::http
