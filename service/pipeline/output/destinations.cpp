#include "service/pipeline/output/destinations.h"

#include "service/pipeline/fields.h"
#include "service/pipeline/output/container.h"
#include "service/pipeline/output/shared_segments.h"
#include "service/pipeline/output/storyboard_layout.h"
#include "service/pipeline/spec/images.h"
#include "service/pipeline/storage/publication.h"
#include "service/pipeline/storage/stores.h"

namespace tidepool::pipeline {

Result<std::vector<Destination>> destinations_of(const Job& job, const Root& root,
                                                 const std::string& run_id) {
  const std::string run = run_digits(run_id);
  std::vector<Destination> all;
  for (std::uint32_t index = 0; index < job.outputs.size(); ++index) {
    const Output& output = job.outputs[index];
    const std::optional<SeriesNames> series = SeriesNames::of(output);
    Location location{series ? series->name(1) : output.path.native()};
    auto storage = std::dynamic_pointer_cast<WritableStorage>(find_storage(root, location));
    if (!storage) {
      return fail(no_remote_error(location, output_field("path", index)));
    }
    all.push_back({std::move(storage), std::move(location), output.overwrite, index, run});
    if (const Container* container = container_of(output.path)) {
      all.back().content_type = container->content_type;
      all.back().package = is_storyboard(output) ? &storyboard::package_format : container->package;
    }
    if (series) {
      all.back().series = series->file_names();
    }
    if (const std::optional<std::uint32_t> partner = segment_partner(job, index)) {
      all.back().partner = relative_manifest_path(job.outputs[*partner], output);
    }
  }
  return all;
}

Result<bool> recover_run(const Job& job, const Root& root, const std::string& run_id,
                         const std::string& receipt) {
  return destinations_of(job, root, run_id).and_then([&](const std::vector<Destination>& destinations) {
    return recover(destinations, parse_receipt(receipt));
  });
}

}  // namespace tidepool::pipeline
