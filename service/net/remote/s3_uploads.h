#pragma once

#include "service/net/remote/s3_session.h"

// An attempt does not touch an output whose .tidepool-*.part object has gone, since someone has dealt with
// that output. So if an output is moved between its publication and the job's success, and the node dies
// just then, the rerun fails with `output_exists`. Cleanup after a cancel gives up at the first fault, or
// after 0.7 s of silence.
namespace tidepool::remote {

inline constexpr const char* run_tag_header = "x-amz-meta-tidepool-run";

/// One run's output in a bucket.
struct StagedUpload {
  ObjectName name;
  bool overwrite = false;
  /// It is stored in the object's metadata, and tells this run's object from any other.
  std::string run_tag;
  /// A small object that holds the upload's id, so that a process without the receipt can abort the upload.
  ObjectName marker;
  /// No other run's object has the same bytes. That is true of a manifest, which names its own segment
  /// folder.
  bool has_unique_content = false;
  const char* content_type = pipeline::unknown_content_type;
};

/// Everything that is needed to complete or abort a multipart upload.
struct MultipartUpload {
  std::string id;
  /// One for each part.
  std::vector<std::string> etags;

  /// One word of ASCII. It is stored in receipts, so later releases must still read it.
  [[nodiscard]] std::string print() const;
  [[nodiscard]] static MultipartUpload parse(const std::string& word);
};

/// The reply with an object's headers and its first bytes, which are enough for a manifest. Empty when there
/// is no such object.
using ObjectStart = std::optional<TransferReply>;

/// Whether there is an object, and it is that of the run with this tag.
[[nodiscard]] bool has_run_tag(const ObjectStart& found, const std::string& run_tag);

/// Stages and commits single objects. Its errors give only the cause, and each call is safe to repeat.
///
/// Every output is staged as a multipart upload, however small it is. That shows nothing until it is
/// completed, and any process can abort it, after which none can complete it.
class S3Uploads {
 public:
  /// The session must outlive it.
  explicit S3Uploads(S3Session& session) : session_(session) {}

  /// Fails if the object cannot be written, or exists and may not be replaced.
  [[nodiscard]] Result<> check(const StagedUpload& upload, const std::stop_token& stop);
  /// Writes the marker and sends the whole content. Returns a printed `MultipartUpload`.
  [[nodiscard]] Result<std::string> stage(const StagedUpload& upload, const Content& content,
                                          const std::stop_token& stop);
  /// Makes the object appear atomically. Fails with `output_exists`, and after `abort`.
  [[nodiscard]] Result<> commit(const StagedUpload& upload, const std::string& printed);
  /// If `printed` is empty, the upload's id is taken from the marker. Returns false if there is no marker
  /// either.
  [[nodiscard]] Result<bool> abort(const StagedUpload& upload, const std::string& printed);
  [[nodiscard]] Result<> remove_marker(const StagedUpload& upload);
  [[nodiscard]] Result<ObjectStart> peek(const ObjectName& name, const std::stop_token& stop);
  /// Deletes the object if it has the run's tag, and if the server can be told to delete that object and no
  /// later one. Otherwise the object stays, which is not an error. This may delete the marker too.
  [[nodiscard]] Result<> delete_if_safe(const StagedUpload& upload);

 private:
  [[nodiscard]] Result<ObjectStart> peek_once(const ObjectName& name, const std::stop_token& stop);
  [[nodiscard]] Result<std::string> begin_upload(const StagedUpload& upload, const std::stop_token& stop);
  /// Returns the part's `ETag`.
  [[nodiscard]] Result<std::string> send_part(RetryingClient& client, const ObjectName& name,
                                              const std::string& upload_id, std::size_t number,
                                              const Content& part, const std::stop_token& stop);
  [[nodiscard]] Result<> commit_once(const StagedUpload& upload, const MultipartUpload& multipart,
                                     const std::stop_token& stop);
  [[nodiscard]] Result<TransferReply> complete_once(const StagedUpload& upload,
                                                    const MultipartUpload& multipart,
                                                    const std::stop_token& stop);
  [[nodiscard]] Result<bool> honours_if_match(const StagedUpload& upload);
  [[nodiscard]] Result<> abort_upload(const ObjectName& name, const std::string& upload_id);

  S3Session& session_;
  /// The ids of the uploads that this process has begun, by their run tags, in case a marker could not be
  /// written.
  Fields begun_;
};

}  // namespace tidepool::remote
