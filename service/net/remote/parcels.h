#pragma once

#include "service/net/remote/s3_session.h"
#include "service/net/remote/ticket.h"

namespace tidepool::remote {

using pipeline::Parcel;
using pipeline::Remote;

/// Publishes outputs on an S3 server. Its calls are those of `Remote`, and its errors are causes alone.
///
/// Every output is staged as a multipart upload, however small it is. That shows nothing until it is
/// completed, and any process can abort it, after which none can complete it.
class Parcels {
 public:
  /// The session must outlive it.
  explicit Parcels(S3Session& session) : session_(session) {}

  [[nodiscard]] Result<> check(const Parcel& parcel, const std::stop_token& stop);
  [[nodiscard]] Result<std::string> stage(const Parcel& parcel, const Content& content,
                                          const std::stop_token& stop);
  [[nodiscard]] Result<> commit(const Parcel& parcel, const std::string& ticket);
  [[nodiscard]] Result<bool> withdraw(const Parcel& parcel, const std::string& ticket);
  [[nodiscard]] Result<> forget(const Parcel& parcel);
  [[nodiscard]] Result<std::optional<Remote::Found>> look(const Parcel& parcel, const std::stop_token& stop);
  [[nodiscard]] Result<> take_back(const Parcel& parcel);

 private:
  /// Empty when there is no such object.
  [[nodiscard]] Result<std::optional<Reply>> get_start(const ObjectName& name, const std::stop_token& stop);
  [[nodiscard]] Result<std::optional<Reply>> get_start_once(const ObjectName& name,
                                                            const std::stop_token& stop);
  [[nodiscard]] Result<std::string> begin_upload(const Parcel& parcel, const std::stop_token& stop);
  /// Returns the part's `ETag`.
  [[nodiscard]] Result<std::string> send_part(Client& client, const ObjectName& name,
                                              const std::string& upload_id, std::size_t number,
                                              const Content& part, const std::stop_token& stop);
  [[nodiscard]] Result<> commit_once(const Parcel& parcel, const Ticket& upload, const std::stop_token& stop);
  [[nodiscard]] Result<Reply> complete_once(const Parcel& parcel, const Ticket& upload,
                                            const std::stop_token& stop);
  [[nodiscard]] Result<bool> honours_if_match(const Parcel& parcel);
  [[nodiscard]] Result<> abort_upload(const ObjectName& name, const std::string& upload_id);

  S3Session& session_;
  /// The ids of the uploads that this process has begun, by their marks, in case a note could not be written.
  Fields begun_;
};

}  // namespace tidepool::remote
