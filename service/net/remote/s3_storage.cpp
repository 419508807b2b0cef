#include "service/net/remote/s3_storage.h"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>

#include "service/net/remote/remote_source.h"
#include "service/net/remote/s3_folders.h"
#include "service/net/remote/s3_series.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/storage/staged_file.h"

namespace tidepool::remote {
namespace {

using pipeline::Destination;
using pipeline::FolderHistory;
using pipeline::ReceiptEntry;
using pipeline::StagedOutput;

Result<TransferReply> get_object_range(const S3& s3, const ObjectName& name, RetryingClient& client,
                                       const std::string& range, BodySink& sink,
                                       const std::stop_token& stop) {
  Result<TransferReply> reply =
      s3.send(client, {.name = name, .headers = {{"range", range}}, .sink = &sink}, stop);
  if (!reply || reply->succeeded() || reply->status == 416) {
    return reply;
  }
  const Error error = s3_refusal(*reply);
  return reply->status == 404 && !error_code(*reply).empty() ? fail(errc::input_not_found, error.message)
                                                             : fail(error);
}

class S3Storage final : public pipeline::WritableStorage {
 public:
  S3Storage(AllowList allowed, const AccessSettings& access, const ClientOptions& options)
      : allowed_(std::move(allowed)),
        s3_(access),
        inputs_(options, access.scratch_dir),
        session_(s3_, options) {}

  Result<std::shared_ptr<pipeline::Source>> open(const Location& input,
                                                 const std::stop_token& stop) override {
    return input.validate_as_input()
        .and_then([&] { return allowed_.check_input(input.object()); })
        .and_then([&] {
          return inputs_.open(input, std::bind_front(get_object_range, s3_, input.object()), stop);
        });
  }

  void wait_out_outages(const std::stop_token& stop) override { inputs_.wait_out_outages(stop); }
  void fail_fast() override { session_.fail_fast(); }

  Result<> check(const Destination& to, const Location& input, const std::stop_token& stop) override {
    if (input.kind() == pipeline::LocationKind::s3 && input.object() == to.location.object()) {
      return fail(errc::invalid_job, "the output is the input itself", pipeline::output_field("path"));
    }
    if (to.series && S3Series{session_, to}.has_name(input.object())) {
      return fail(errc::invalid_job, "a picture of the series is the input itself",
                  pipeline::output_field("path"));
    }
    return writing(to.location.object(), [&] { return uploads_.check(upload_for(to), stop); }).and_then([&] {
      return with_series(to, pipeline::most_series_pictures,
                         [&](const S3Series& series) { return series.check_vacant(stop); });
    });
  }

  Result<WorkFolder> work_folder(const Destination& to) override {
    UniqueFd scratch{::open(inputs_.scratch_folder().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    return scratch ? Result<WorkFolder>{WorkFolder{std::move(scratch)}} : fail(to.error(errno));
  }

  Result<FolderHistory> read_history(const Destination& to, const std::stop_token& stop) override {
    return peek(to, stop).map([&](const ObjectStart& found) {
      return to.package->history_in(found ? found->body : "", to.name());
    });
  }

  /// Keys cannot be renamed, so segments are uploaded to their final folder, which nothing refers to until
  /// the manifest is committed. The suffix derives from the run, so that a process without the receipt can
  /// find it.
  std::string new_folder_suffix(const Destination& to) override {
    return to.run_tag().substr(pipeline::folder_suffix_digits);
  }

  /// The manifest goes first, because its marker is what leads a recovery to the segments of a run that has
  /// died.
  Result<ReceiptEntry> stage(pipeline::StagedFile& file, const pipeline::PackageContents* package,
                             const std::stop_token& stop) override {
    const Destination& to = file.destination();
    const auto upload = [&] {
      return uploads_.stage(upload_for(to), {.file = &file.file(), .length = file.size()}, stop);
    };
    return writing(to.location.object(), upload)
        .and_then([&](const std::string& printed) -> Result<ReceiptEntry> {
          if (package == nullptr) {
            return ReceiptEntry{.upload = printed};
          }
          const ObjectName folder = to.segment_folder(package->folder_suffix, package->partners).object();
          return writing(folder,
                         [&] { return upload_folder(session_, folder, *to.package, package->files, stop); })
              .map([&] {
                return ReceiptEntry{
                    .folder = {{0, package->folder_suffix, package->expired_suffixes, package->partners}},
                    .upload = printed};
              });
        });
  }

  Result<ReceiptEntry> stage_series(pipeline::StagedFile& first, const pipeline::SeriesContents& rest,
                                    const std::stop_token& stop) override {
    return stage(first, nullptr, stop).and_then([&](ReceiptEntry entry) {
      entry.pictures = rest.count();
      return with_series(first.destination(), entry.pictures,
                         [&](const S3Series& series) { return series.stage(rest, stop); })
          .map([&] { return std::move(entry); });
    });
  }

  std::unique_ptr<pipeline::Transaction> begin(std::vector<StagedOutput> outputs) override;

  Result<> discard(const Destination& to) override {
    remove_scratch_name(to);
    const Result<bool> found = abort(to, {});
    if (!found) {
      // The server has had all its tries, and is not waited for again for each further output.
      fail_fast();
    }
    return found.value_or(false) ? remove_unused_folders(to, false, {})
                                       .and_then([&] { return remove_staged_pictures(to); })
                                       .and_then([&] { return remove_marker(to); })
                                 : Result<>{};
  }

 private:
  class S3Transaction;

  /// Checks the name against the settings, makes the call, and names the object in any error.
  template <class Work>
  std::invoke_result_t<Work> writing(const ObjectName& name, const Work& call,
                                     const char* verb = "write") const {
    return allowed_.check_output(name).and_then([&] {
      return call().map_error([&](Error cause) {
        return as_job_error(std::move(cause), errc::output_unwritable,
                            fmt::format("cannot {} '{}'", verb, name.url()), pipeline::output_field("path"));
      });
    });
  }

  /// Does nothing for an output that is not a series.
  Result<> with_series(const Destination& to, std::uint32_t count,
                       const std::function<Result<>(const S3Series&)>& call, const char* verb = "write") {
    const auto call_on_series = [&] { return call(S3Series{session_, to, count}); };
    return to.series ? writing(to.location.object().sibling(to.series->pattern()), call_on_series, verb)
                     : Result<>{};
  }

  Result<> remove_staged_pictures(const Destination& to) {
    return with_series(to, 0, &S3Series::remove_staged, "remove the temporary files of");
  }

  Result<ObjectStart> peek(const Destination& to, const std::stop_token& stop = {}) {
    return writing(to.location.object(), [&] { return uploads_.peek(to.location.object(), stop); });
  }

  Result<bool> abort(const Destination& to, const std::string& printed) {
    return writing(to.location.object(), [&] { return uploads_.abort(upload_for(to), printed); });
  }

  Result<> remove_marker(const Destination& to) {
    const StagedUpload upload = upload_for(to);
    return writing(upload.marker, [&] { return uploads_.remove_marker(upload); }, "remove");
  }

  /// A scratch file has a name for an instant on a filesystem without `O_TMPFILE`, and a crash can leave it.
  void remove_scratch_name(const Destination& to) {
    if (const Result<WorkFolder> work = work_folder(to)) {
      pipeline::remove_entry(work->folder, to.temp_name(Destination::TempPart::scratch));
    }
  }

  /// Removes the expired folders if the package has been published, even by a run that then failed, and
  /// otherwise the run's own folder. Whatever the receipt says, the folders that the current manifest keeps
  /// are left.
  Result<> remove_unused_folders(const Destination& to, bool published,
                                 const std::optional<ReceiptEntry::SegmentFolder>& staged) {
    if (to.package == nullptr) {
      return {};
    }
    ReceiptEntry::SegmentFolder folder =
        staged.value_or(ReceiptEntry::SegmentFolder{0, new_folder_suffix(to)});
    if (!staged && !to.partner.empty()) {
      folder.partners = {{folder.suffix, to.partner}};
    }
    if (published && folder.expired_suffixes.empty()) {
      return {};
    }
    return read_history(to, {}).and_then([&](const FolderHistory& history) {
      const std::vector own{folder.suffix};
      Result<> removed;
      for (const std::string& suffix :
           published || history.keeps(folder.suffix) ? folder.expired_suffixes : own) {
        if (removed && !history.keeps(suffix)) {
          removed = remove_unless_shared(to, suffix, folder.partners);
        }
      }
      return removed;
    });
  }

  /// A folder that the partner still keeps is left for the partner's replacement to remove.
  Result<> remove_unless_shared(const Destination& to, const std::string& suffix,
                                const pipeline::FolderPartners& partners) {
    const std::optional<Destination> partner = to.partner_for(suffix, partners);
    return (partner ? read_history(*partner, {}) : FolderHistory{})
        .and_then([&](const FolderHistory& history) {
          const ObjectName folder = to.segment_folder(suffix, partners).object();
          return history.keeps(suffix)
                     ? Result<>{}
                     : writing(
                           folder, [&] { return delete_folder(session_, folder, *to.package); }, "remove");
        });
  }

  AllowList allowed_;
  S3 s3_;
  RemoteInputs inputs_;
  S3Session session_;
  S3Uploads uploads_{session_};
};

/// Every process commits the outputs in the same order, and stops at its first failure.
class S3Storage::S3Transaction final : public pipeline::Transaction {
 public:
  S3Transaction(S3Storage& storage, std::vector<StagedOutput> outputs)
      : storage_(storage), outputs_(std::move(outputs)) {
    std::ranges::sort(outputs_, {}, [](const StagedOutput& output) {
      return std::pair{output.to->overwrite, output.to->index};
    });
  }

  Result<> check_vacant() override {
    return check_keys(outputs_).and_then([&] { return check_pictures(); });
  }

  /// Completing an upload checks its key, so only the later keys must be checked before anything is
  /// published.
  Result<> commit() override {
    Result<> committed =
        check_keys(std::span{outputs_}.subspan(1)).and_then([&] { return check_pictures(); }).and_then([&] {
          return complete_all();
        });
    if (!committed && committed.error().is(errc::cancelled)) {
      storage_.fail_fast();
    }
    return committed;
  }

  Result<bool> fence() override {
    bool all = true;
    const auto remove_pictures = [&](const StagedOutput& output) {
      return storage_.remove_staged_pictures(*output.to);
    };
    const auto examine = [&](const StagedOutput& output) {
      return is_complete(output).map([&](bool complete) { all = all && complete; });
    };
    return abort(outputs_)
        .and_then([&] { return each(outputs_, remove_pictures); })
        .and_then([&] { return each(outputs_, examine); })
        .map([&] { return all; });
  }

  Result<bool> resume(bool has_begun) override {
    // A completion may be in flight. Once the first upload is aborted, the publication either has begun or
    // never will, so no output can appear while the other uploads are being aborted.
    return abort(std::span{outputs_}.first(has_begun ? 0 : 1))
        .and_then([&] { return committed_outputs(); })
        .and_then([&](const Outputs& committed) -> Result<bool> {
          // Only a committed output proves that the run was allowed to publish.
          const Result<> rest = has_begun || !committed.empty() ? complete_all() : Result<>{};
          return rest || !rest.error().retryable ? fence() : fail(rest.error());
        });
  }

  /// An output without a marker has been cleaned up already, and is left alone from here on. Its job may have
  /// succeeded long ago, and the other outputs have been moved or replaced since.
  Result<std::vector<const Destination*>> roll_back() override {
    std::vector<StagedOutput> marked;
    const auto keep_if_marked = [&](const StagedOutput& output) {
      const ObjectName marker = upload_for(*output.to).marker;
      return storage_.writing(marker, [&] { return storage_.uploads_.peek(marker, {}); })
          .map([&](const ObjectStart& found) {
            if (found) {
              marked.push_back(output);
            }
          });
    };
    const auto remove = [&](const StagedOutput& output) {
      const auto call = [&] { return storage_.uploads_.delete_if_safe(upload_for(*output.to)); };
      const Result<> removed =
          output.to->overwrite ? Result<>{}
                               : storage_.writing(output.to->location.object(), call, "remove").and_then([&] {
                                   return storage_.with_series(*output.to, output.entry->pictures,
                                                               &S3Series::roll_back, "remove");
                                 });
      // An object that the server refuses to delete stays, like one that it cannot delete safely.
      return removed || removed.error().is(errc::output_unwritable) ? Result<>{} : removed;
    };
    Result<Outputs> staying =
        each(outputs_, keep_if_marked).and_then([&] { return each(marked, remove); }).and_then([&] {
          return marked.empty() ? Outputs{} : committed_outputs();
        });
    outputs_ = std::move(marked);
    return staying;
  }

  std::vector<Error> clean_up(Ending ending) override {
    std::vector<Error> failures;
    const auto succeeds = [&](const Result<>& step) {
      if (!step) {
        failures.push_back(step.error());
      }
      return step.has_value();
    };
    const bool published = ending == Ending::published;
    for (const auto& [to, entry] : outputs_) {
      storage_.remove_scratch_name(*to);
      const bool is_clean =
          succeeds(to->series ? clean_up_series({to, entry})
                              : storage_.remove_unused_folders(*to, published, entry->folder));
      // A failed run's marker must stay while its segments do, since it leads a later recovery to them.
      // Expired folders need no marker, because the manifest lists them.
      if ((published && !to->series) || (is_clean && ending != Ending::failed_for_good)) {
        succeeds(storage_.remove_marker(*to));
      }
    }
    return failures;
  }

 private:
  using Outputs = std::vector<const Destination*>;

  static Result<> each(std::span<const StagedOutput> outputs,
                       const std::function<Result<>(const StagedOutput&)>& step) {
    for (const StagedOutput& output : outputs) {
      if (Result<> done = step(output); !done) {
        return fail(output.to->locate(std::move(done.error())));
      }
    }
    return {};
  }

  Result<> check_keys(std::span<const StagedOutput> outputs) {
    return each(outputs, [&](const StagedOutput& output) {
      const auto check = [&](const ObjectStart& found) {
        return found && !has_run_tag(found, output.to->run_tag()) ? fail(output.to->error(EEXIST))
                                                                  : Result<>{};
      };
      return output.to->overwrite ? Result<>{} : storage_.peek(*output.to).and_then(check);
    });
  }

  Result<> complete_all() {
    return each(outputs_, [&](const StagedOutput& output) {
      return storage_
          .writing(output.to->location.object(),
                   [&] { return storage_.uploads_.commit(upload_for(*output.to), output.entry->upload); })
          .and_then(
              [&] { return storage_.with_series(*output.to, output.entry->pictures, &S3Series::commit); });
    });
  }

  Result<> check_pictures() {
    return each(outputs_, [&](const StagedOutput& output) {
      return storage_.with_series(*output.to, output.entry->pictures,
                                  [](const S3Series& series) { return series.check_vacant(); });
    });
  }

  /// Whether the output is committed, with all of its pictures if it is a series.
  Result<bool> is_complete(const StagedOutput& output) {
    const Destination& to = *output.to;
    return storage_.peek(to).and_then([&](const ObjectStart& found) -> Result<bool> {
      const auto has_last = [&] {
        return S3Series{storage_.session_, to, output.entry->pictures}.is_complete();
      };
      const bool has_begun = has_run_tag(found, to.run_tag());
      return has_begun && to.series ? storage_.writing(to.location.object(), has_last) : has_begun;
    });
  }

  Result<> clean_up_series(const StagedOutput& output) {
    const Destination& to = *output.to;
    return (to.overwrite ? is_complete(output) : false)
        .and_then([&](bool has_replaced) {
          return has_replaced ? storage_.with_series(to, output.entry->pictures, &S3Series::remove_stale,
                                                     "remove the rest of")
                              : Result<>{};
        })
        .and_then([&] { return storage_.remove_staged_pictures(to); });
  }

  Result<> abort(std::span<const StagedOutput> outputs) {
    return each(outputs, [&](const StagedOutput& output) {
      return storage_.abort(*output.to, output.entry->upload).map([](bool /*found*/) {});
    });
  }

  /// A series counts from its first picture on.
  Result<Outputs> committed_outputs() {
    Outputs committed;
    const auto keep_if_own = [&](const StagedOutput& output) {
      return storage_.peek(*output.to).map([&](const ObjectStart& found) {
        if (has_run_tag(found, output.to->run_tag())) {
          committed.push_back(output.to);
        }
      });
    };
    return each(outputs_, keep_if_own).map([&] { return committed; });
  }

  S3Storage& storage_;
  std::vector<StagedOutput> outputs_;
};

std::unique_ptr<pipeline::Transaction> S3Storage::begin(std::vector<StagedOutput> outputs) {
  return std::make_unique<S3Transaction>(*this, std::move(outputs));
}

}  // namespace

StagedUpload upload_for(const Destination& to) {
  const ObjectName& name = to.location.object();
  return {name,
          to.overwrite,
          to.run_tag(),
          name.sibling(to.temp_name(Destination::TempPart::file)),
          to.package != nullptr,
          to.content_type};
}

std::shared_ptr<pipeline::WritableStorage> s3_storage(AllowList allowed, const AccessSettings& access,
                                                      const ClientOptions& options) {
  return std::make_shared<S3Storage>(std::move(allowed), access, options);
}

}  // namespace tidepool::remote
