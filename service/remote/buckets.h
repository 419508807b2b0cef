#pragma once

#include <atomic>

#include "service/remote/s3.h"

namespace tidepool::remote {

using pipeline::Parcel;
using pipeline::Remote;

/// Writes to an S3 server. Its calls are those of `Remote`, and its errors are causes alone.
///
/// Every output is staged as a multipart upload, however small it is. That shows nothing until it is
/// completed, and any process can abort it, after which none can complete it.
class Buckets {
 public:
  Buckets(S3 s3, Client::Options options) : s3_(std::move(s3)), client_(std::move(options)) {}

  [[nodiscard]] Result<> check(const Parcel& parcel, const std::stop_token& stop);
  [[nodiscard]] Result<std::string> stage(const Parcel& parcel, const Content& content,
                                          const std::stop_token& stop);
  [[nodiscard]] Result<> commit(const Parcel& parcel, const std::string& ticket);
  [[nodiscard]] Result<bool> withdraw(const Parcel& parcel, const std::string& ticket);
  [[nodiscard]] Result<> forget(const Parcel& parcel);
  [[nodiscard]] Result<std::optional<Remote::Found>> look(const Parcel& parcel, const std::stop_token& stop);
  [[nodiscard]] Result<> take_back(const Parcel& parcel);
  [[nodiscard]] Result<> fill_folder(const ObjectName& folder, std::span<const Remote::File> files,
                                     const std::stop_token& stop);
  [[nodiscard]] Result<> remove_files(const ObjectName& folder,
                                      const std::function<bool(std::string_view name)>& is_doomed);
  void hurry();

 private:
  using Step = std::function<Result<>(Client& client, std::size_t index, const std::stop_token& stop)>;

  /// A status that is neither a success nor `expected` is an error.
  [[nodiscard]] Result<Reply> ask_once(Client& client, const S3::Call& call,
                                       std::initializer_list<long> expected, const std::stop_token& stop);
  /// The same with retries.
  [[nodiscard]] Result<Reply> ask(Client& client, const S3::Call& call, std::initializer_list<long> expected,
                                  const std::stop_token& stop);
  /// The same with a header that not every server knows, and without it for one that says so.
  [[nodiscard]] Result<Reply> ask_if(const Fields::value_type& condition, S3::Call call);
  /// Takes `count` steps on a few connections at once. The first failure stops the rest.
  [[nodiscard]] Result<> in_parallel(std::size_t count, const Step& step, const std::stop_token& stop);

  /// Empty when there is no such object.
  [[nodiscard]] Result<std::optional<Reply>> get_start(const ObjectName& name, const std::stop_token& stop);
  [[nodiscard]] Result<> put(Client& client, const ObjectName& name, const Content& content,
                             const std::stop_token& stop);
  [[nodiscard]] Result<std::string> begin_upload(const Parcel& parcel, const std::stop_token& stop);
  [[nodiscard]] Result<> take_back_once(const Parcel& parcel);
  [[nodiscard]] Result<> abort_upload(const ObjectName& name, const std::string& upload_id);
  [[nodiscard]] Result<> remove_keys(const std::string& bucket, const std::vector<std::string>& keys);

  S3 s3_;
  Client client_;
  /// The ids of the uploads that this process has begun, by their marks, in case a note could not be written.
  Fields begun_;
  bool hurried_ = false;
  std::atomic<bool> given_up_ = false;
};

}  // namespace tidepool::remote
