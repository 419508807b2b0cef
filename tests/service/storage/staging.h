#pragma once

#include <deque>
#include <set>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "service/pipeline/output/dash_layout.h"
#include "service/pipeline/output/destinations.h"
#include "service/pipeline/output/hls_layout.h"
#include "service/pipeline/output/shared_segments.h"
#include "service/pipeline/storage/publication.h"
#include "service/pipeline/storage/staged_file.h"
#include "tests/service/storage/package_folders.h"
#include "tests/support/service/scratch.h"

// Stages outputs of a few bytes in any store, without a codec.
namespace tidepool::test {

inline Output series_output(const std::string& path, bool overwrite = false) {
  return {.path = path, .overwrite = overwrite, .images = Images{.every = std::chrono::seconds{1}}};
}

/// A run whose outputs are staged. A file's text is the run's id and, after a space, the picture's number.
class StagedRun {
 public:
  StagedRun(const Job& job, const pipeline::Root& root, const std::string& id, std::uint32_t pictures = 0)
      : destinations_(must(pipeline::destinations_of(job, root, id))) {
    std::vector<std::string> suffixes;
    suffixes.reserve(destinations_.size());
    for (const pipeline::Destination& to : destinations_) {
      suffixes.push_back(to.storage->new_folder_suffix(to));
    }
    pipeline::Receipt receipt;
    for (const pipeline::Destination& to : destinations_) {
      pipeline::StagedFile& file = files_.emplace_back(must(pipeline::StagedFile::create(to)));
      if (to.package != nullptr) {
        receipt.push_back(
            stage_package(file, suffixes[pipeline::segment_owner(job, to.index).value_or(to.index)]));
      } else {
        must(file.write(id + " 1"));
        receipt.push_back(to.series ? stage_series(file, id, pictures)
                                    : must(to.storage->stage(file, nullptr, {})));
      }
    }
    receipt_ = pipeline::parse_receipt(pipeline::print_receipt(receipt));
  }

  [[nodiscard]] Result<std::vector<Warning>> publish() const {
    return pipeline::publish(destinations_, receipt_);
  }
  [[nodiscard]] Result<bool> recover() const { return pipeline::recover(destinations_, receipt_); }
  [[nodiscard]] Result<bool> recover_without_receipt() const { return pipeline::recover(destinations_, {}); }
  /// Does what a run has done if it is killed when it has just begun to publish.
  [[nodiscard]] Result<> commit_without_cleanup() const {
    return destinations_.front().storage->begin({{&destinations_.front(), &receipt_.front()}})->commit();
  }

 private:
  static pipeline::ReceiptEntry stage_series(pipeline::StagedFile& first, const std::string& id,
                                             std::uint32_t pictures) {
    const pipeline::StagedFile scratch = must(pipeline::StagedFile::scratch(first.destination()));
    pipeline::SeriesContents rest{&scratch.file()};
    for (std::uint32_t number = 2; number <= pictures; ++number) {
      must(scratch.write(fmt::format("{} {}", id, number), scratch.size()));
      rest.ends.push_back(scratch.size());
    }
    return must(first.destination().storage->stage_series(first, rest, {}));
  }

  static pipeline::ReceiptEntry stage_package(pipeline::StagedFile& manifest, const std::string& suffix) {
    const pipeline::Destination& to = manifest.destination();
    pipeline::FolderHistory history = must(to.storage->read_history(to, {}));
    if (!to.partner.empty()) {
      history.partners[suffix] = to.partner;
    }
    pipeline::PackageContents package{suffix, history.expiring(), {}, history.partners};
    if (!to.package->uses_partners_folder(suffix, history.partners)) {
      package.files.push_back({"video0-00001.m4s", {"segment"}});
    }
    if (to.package == &pipeline::hls::package_format) {
      const std::string folder = pipeline::segment_folder_name(to.name(), suffix);
      must(manifest.write(pipeline::hls::with_history("#EXTM3U\n" + folder + "/video0.m3u8\n", history)));
    } else {
      history.suffixes.insert(history.suffixes.begin(), suffix);
      must(manifest.write(pipeline::dash::history_comments(to.name(), history)));
    }
    return must(to.storage->stage(manifest, &package, {}));
  }

  std::vector<pipeline::Destination> destinations_;
  std::deque<pipeline::StagedFile> files_;
  pipeline::Receipt receipt_;
};

/// Replaces a playlist and an MPD, together and alone, in each order that matters. The segment folders that
/// are `present` must always be the current and the previous one of each. Paths start after `prefix`.
inline void expect_no_folder_lost_or_leaked(const pipeline::Root& root, const std::string& prefix,
                                            const std::function<std::string(const std::string&)>& read,
                                            const std::function<std::set<std::filesystem::path>()>& present) {
  const std::map<char, std::string> manifests{{'h', "for--hls/a b.m3u8"}, {'d', "dash/x/b--c.mpd"}};
  std::map<char, std::vector<std::filesystem::path>> folders;
  int runs = 0;
  // The history of one manifest has only four folders, so it forgets those that the other still keeps.
  for (const std::string letters :
       {"hd", "dh", "hd", "h", "h", "h", "h", "h", "d", "d", "hd", "d", "d", "d", "d", "d", "h", "h"}) {
    SCOPED_TRACE(++runs);
    Job job;
    for (const char letter : letters) {
      job.outputs.push_back({.path = prefix + manifests.at(letter), .overwrite = true});
    }
    EXPECT_THAT(must(StagedRun{job, root, std::to_string(runs)}.publish()), testing::IsEmpty());
    std::set<std::filesystem::path> kept;
    for (const auto& [letter, path] : manifests) {
      if (letters.find(letter) != std::string::npos) {
        folders[letter].insert(folders[letter].begin(), pipeline::package_folders(path, read(path)).at(0));
      }
      kept.insert(folders[letter].begin(), folders[letter].begin() + (folders[letter].size() > 1 ? 2 : 1));
    }
    EXPECT_EQ(folders['h'].front() == folders['d'].front(), letters.size() == 2);
    EXPECT_EQ(present(), kept);
  }
}

}  // namespace tidepool::test
