#include <fcntl.h>
#include <sys/stat.h>

#include "service/pipeline/custody.h"
#include "service/pipeline/fields.h"
#include "service/pipeline/output/staged_file.h"
#include "service/pipeline/storage/places.h"

namespace tidepool {
namespace pipeline {
namespace {

bool are_one_file(const Attempt<UniqueFd>& a, const Attempt<UniqueFd>& b) {
  struct stat first{};
  struct stat second{};
  return a && b && ::fstat(a->get(), &first) == 0 && ::fstat(b->get(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

Result<> check_vacant(const Destination& output, const UniqueFd& folder) {
  const std::string name = output.name();
  struct stat status{};
  if (::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return errno == ENOENT ? Result<>{} : fail(output.error(errno));
  }
  if (S_ISDIR(status.st_mode)) {
    return fail(output.error(EISDIR));
  }
  return output.overwrite() ? Result<>{} : fail(output.error(EEXIST));
}

Result<> check_object(const std::filesystem::path& input, const Destination& output,
                      const std::stop_token& stop) {
  if (output.remote() == nullptr) {
    return fail(no_remote_error(output.path(), output_field("path")));
  }
  const Parcel parcel = output.parcel();
  if (const auto source = ObjectName::parse(input); source && source->address() == parcel.name.address()) {
    return fail(errc::invalid_job, "the output is the input itself", output_field("path"));
  }
  return StagedFile::scratch(output).and_then(
      [&](const StagedFile& /*trial*/) { return output.remote()->check(parcel, stop); });
}

Result<> check_file(const Root& root, const std::filesystem::path& input, const Destination& output) {
  const Attempt<UniqueFd> present = root.open(output.path(), O_PATH);
  if (!present && present.error() == leaves_root) {
    return fail(output.error(leaves_root));
  }
  if (!is_address(input) && are_one_file(root.open(input, O_PATH), present)) {
    return fail(errc::invalid_job, "the output is the input file itself", output_field("path"));
  }
  return output.reach()
      .and_then([&](const Root::Reach& reached) {
        return reached.whole ? check_vacant(output, reached.folder) : Result<>{};
      })
      .and_then([&] { return StagedFile::scratch(output); })
      .map([](const StagedFile& /*trial*/) {});
}

}  // namespace

Result<> check_outputs_in(const Root& root, const Job& job, const std::string& job_id,
                          const std::stop_token& stop) {
  const std::vector<Destination> outputs = Destination::all_of(job, root, job_id);
  for (std::uint32_t index = 0; index < outputs.size(); ++index) {
    const Destination& output = outputs[index];
    const bool is_object = is_address(output.path());
    if (auto usable = is_object ? check_object(job.input, output, stop) : check_file(root, job.input, output);
        !usable) {
      return fail(Place{index}.locate(std::move(usable.error())));
    }
  }
  return check_distinct(places_of(job, root.start()));
}

}  // namespace pipeline

Result<> check_outputs(const Job& job) { return pipeline::check_outputs_in({}, job); }

}  // namespace tidepool
