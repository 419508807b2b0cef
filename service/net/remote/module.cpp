#include "service/net/remote/module.h"

#include "service/net/remote/folders.h"
#include "service/net/remote/parcels.h"
#include "service/net/remote/remote_source.h"

namespace tidepool::remote {
namespace {

namespace fs = std::filesystem;

/// How long a run waits for a server, while it holds its job slot and its memory.
constexpr std::chrono::minutes run_outage_limit{10};

/// Holds each address against the settings, hands it to its client, and names it in any error.
class Clients final : public Remote {
 public:
  Clients(Gate gate, const Access& access, std::function<void()> on_activity)
      : gate_(std::move(gate)),
        s3_(access),
        options_{access.ca_file, access.timeout, access.timeout * 3, access.retries, std::move(on_activity)},
        scratch_folder_(access.scratch_dir),
        session_(s3_, options_) {}

  Result<std::shared_ptr<pipeline::Source>> open(const fs::path& address,
                                                 const std::stop_token& stop) override {
    // What was planned is then what is run.
    if (const auto known = sources_.find(address.native()); known != sources_.end()) {
      return known->second;
    }
    return origin_of(address)
        .and_then([&](std::unique_ptr<Origin> origin) {
          return open_source({std::move(origin), options_, scratch_folder_}, address, stop);
        })
        .map([&](std::shared_ptr<pipeline::Source> source) {
          return sources_[address.native()] = std::move(source);
        });
  }

  [[nodiscard]] const fs::path& scratch_folder() const override { return scratch_folder_; }

  Result<> check(const Parcel& parcel, const std::stop_token& stop) override {
    return writing(parcel.name, [&] { return parcels_.check(parcel, stop); });
  }
  Result<std::string> stage(const Parcel& parcel, const Content& content,
                            const std::stop_token& stop) override {
    return writing(parcel.name, [&] { return parcels_.stage(parcel, content, stop); });
  }
  Result<> commit(const Parcel& parcel, const std::string& ticket) override {
    return writing(parcel.name, [&] { return parcels_.commit(parcel, ticket); });
  }
  Result<bool> withdraw(const Parcel& parcel, const std::string& ticket) override {
    return writing(parcel.name, [&] { return parcels_.withdraw(parcel, ticket); });
  }
  Result<> forget(const Parcel& parcel) override {
    return writing(parcel.note, [&] { return parcels_.forget(parcel); }, "remove");
  }
  Result<std::optional<Found>> look(const Parcel& parcel, const std::stop_token& stop) override {
    return writing(parcel.name, [&] { return parcels_.look(parcel, stop); });
  }
  Result<> take_back(const Parcel& parcel) override {
    return writing(parcel.name, [&] { return parcels_.take_back(parcel); }, "remove");
  }
  Result<> fill_folder(const ObjectName& folder, std::span<const File> files,
                       const std::stop_token& stop) override {
    return writing(folder, [&] { return remote::fill_folder(session_, folder, files, stop); });
  }
  Result<> remove_files(const ObjectName& folder,
                        const std::function<bool(std::string_view name)>& is_doomed) override {
    return writing(folder, [&] { return remote::remove_files(session_, folder, is_doomed); }, "remove");
  }

  void wait_out_outages(const std::stop_token& stop) override {
    options_.outage_limit->time = run_outage_limit;
    on_stop_.emplace(stop, EndWaiting{options_.outage_limit->stop});
  }
  void hurry() override { session_.hurry(); }

 private:
  struct EndWaiting {
    std::stop_source waiting;
    void operator()() const { waiting.request_stop(); }
  };

  [[nodiscard]] Result<std::unique_ptr<Origin>> origin_of(const fs::path& address) const {
    if (pipeline::scheme_of(address) == pipeline::Scheme::s3) {
      return gate_.object_input(address).map(
          [&](ObjectName name) { return object_origin(std::move(name), s3_); });
    }
    return gate_.web_input(address).map([&](Url url) { return web_origin(std::move(url), gate_); });
  }

  template <class Work>
  std::invoke_result_t<Work> writing(const ObjectName& name, const Work& work,
                                     const char* verb = "write") const {
    return gate_.check_output(name).and_then([&] {
      return work().map_error([&](Error cause) { return about_output(std::move(cause), name, verb); });
    });
  }

  Gate gate_;
  S3 s3_;
  Client::Options options_;
  fs::path scratch_folder_;
  S3Session session_;
  Parcels parcels_{session_};
  std::map<std::string, std::shared_ptr<pipeline::Source>> sources_;
  std::optional<std::stop_callback<EndWaiting>> on_stop_;
};

}  // namespace
}  // namespace tidepool::remote

void tidepool_open_remote_2(tidepool::remote::Opening& opening) {
  using namespace tidepool::remote;
  opening.remote = Gate::open(opening.access).map([&](Gate gate) -> std::shared_ptr<Remote> {
    return std::make_shared<Clients>(std::move(gate), opening.access, opening.on_activity);
  });
}
