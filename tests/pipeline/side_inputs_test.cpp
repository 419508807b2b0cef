#include "service/pipeline/run_context.h"
#include "service/pipeline/storage/storage.h"
#include "service/queue/media_root.h"
#include "tests/pipeline/drawing_clips.h"

namespace tidepool::test {
namespace {

using pipeline::Root;

/// A store that has the same bytes at every URL.
class OneObjectStore final : public pipeline::Storage {
 public:
  explicit OneObjectStore(std::string bytes) : object_(std::make_shared<StoredObject>(std::move(bytes))) {}

  Result<std::shared_ptr<pipeline::Source>> open(const pipeline::Location& /*input*/,
                                                 const std::stop_token& /*stop*/) override {
    return object_;
  }

 private:
  struct StoredObject final : pipeline::Source {
    explicit StoredObject(std::string contents) : bytes(std::move(contents)) {}

    [[nodiscard]] std::optional<Bytes> size() const override { return Bytes{bytes.size()}; }
    Result<std::size_t> read(Bytes offset, std::span<char> into, const std::stop_token& /*stop*/) override {
      // A download may give fewer bytes than were asked for.
      return bytes.copy(into.data(), std::min<std::size_t>(into.size(), 7),
                        std::min<std::size_t>(offset.count(), bytes.size()));
    }

    std::string bytes;
  };

  std::shared_ptr<pipeline::Source> object_;
};

class SideInputs : public DrawingClips {
 protected:
  static constexpr const char* image_field = " /outputs/0/video/overlays/0/image";
  static constexpr const char* file_field = " /outputs/0/video/burn_subtitles/file";

  SideInputs() {
    make_logo();
    shell("mkdir root && cp in.mkv logo.png words.srt root");
  }

  /// These jobs have paths that are relative to `root`.
  static Job with_image(const std::string& image) {
    return {"in.mkv",
            Engine::software,
            {{"out.mkv",
              {.quality = 0,
               .speed = Speed::ultrafast,
               .overlays = std::vector<Overlay>{{image, OverlayPosition::center}}}}}};
  }
  static Job with_subtitles(const std::string& file) {
    return {"in.mkv",
            Engine::software,
            {{"out.mkv", {.speed = Speed::ultrafast, .burn_subtitles = BurnedSubtitles{.file = file}}}}};
  }

  [[nodiscard]] Root root() const { return must(Root::at(folder / "root")); }
  [[nodiscard]] Result<JobPlan> plan(const Job& planned) const {
    return pipeline::plan_in(root(), planned, {});
  }
  [[nodiscard]] Result<Report> run(const JobPlan& planned) const {
    return pipeline::run_in({root()}, planned, {});
  }
};

TEST_F(SideInputs, AreConfinedToTheMediaRoot) {
  shell("ln -s ../logo.png root/link");
  const jobs::MediaRoot media = must(jobs::MediaRoot::open(folder / "root"));
  const std::string outside = "path_outside_media_root";
  for (const std::string& path :
       {std::string{"../logo.png"}, (folder / "logo.png").string(), std::string{"link"}}) {
    EXPECT_EQ(refusal(media.confine(with_image(path))), outside + image_field);
    EXPECT_EQ(refusal(media.confine(with_subtitles(path))), outside + file_field);
    EXPECT_EQ(refusal(plan(with_image(path))), outside + image_field);
    EXPECT_EQ(refusal(plan(with_subtitles(path))), outside + file_field);
  }
  must(media.confine(with_image("logo.png")));

  const JobPlan planned = must(plan(with_image("logo.png")));
  shell("ln -sf ../logo.png root/logo.png");
  EXPECT_EQ(refusal(run(planned)), outside + image_field);
}

TEST_F(SideInputs, MustNotChangeBetweenPlanAndRun) {
  const JobPlan image = must(plan(with_image("logo.png")));
  const JobPlan subtitles = must(plan(with_subtitles("words.srt")));
  make("-y root/logo.png", "-f lavfi -i color=size=600x600 -frames:v 1");
  shell("sed -i s/Second/Latter/ root/words.srt");
  EXPECT_EQ(refusal(run(image)), std::string{"input_changed"} + image_field);
  EXPECT_EQ(refusal(run(subtitles)), std::string{"input_changed"} + file_field);
  JobPlan edited = subtitles;
  edited.job = with_image("logo.png");
  EXPECT_EQ(refusal(run(edited)), std::string{"invalid_job"} + image_field);
  EXPECT_EQ(shell("ls -A root | xargs"), "in.mkv logo.png words.srt");
}

TEST_F(SideInputs, CannotBeReplacedByAnOutput) {
  shell("cd root && cp logo.png out.mkv && ln -s out.mkv link && ln -s . here");
  for (const char* path : {"out.mkv", "link", "here/out.mkv"}) {
    Job replacing = with_image(path);
    replacing.outputs[0].overwrite = true;
    EXPECT_EQ(refusal(run(must(plan(replacing)))), "invalid_job /outputs/0/path") << path;
  }
  EXPECT_EQ(contents_of(folder / "root/out.mkv"), contents_of(folder / "logo.png"));
}

TEST_F(SideInputs, MayBeUrlsWhereAnInputMayAndTheirSecretsAreHidden) {
  const std::string shown = "https://media.invalid/logo.png";
  const Job remote = with_image(shown + "?signature=secret");
  const std::string not_allowed = std::string{"remote_not_allowed"} + image_field;
  EXPECT_TRUE(pipeline::has_urls(remote));
  EXPECT_EQ(pipeline::shown(remote), with_image(shown));
  EXPECT_EQ(pipeline::shown(with_subtitles(shown + "?signature=secret")), with_subtitles(shown));
  EXPECT_EQ(refusal(plan(remote)), not_allowed);
  EXPECT_EQ(refusal(must(jobs::MediaRoot::open(folder / "root")).confine(remote)), not_allowed);
  const jobs::MediaRoot listing_one = must(jobs::MediaRoot::open(folder / "root", [&](const Job& asked) {
    const bool allowed = asked.input == "in.mkv" || asked.input.native().starts_with(shown);
    return allowed ? Result<>{} : fail(errc::remote_not_allowed, "not listed", "/input");
  }));
  must(listing_one.confine(remote));
  EXPECT_EQ(refusal(listing_one.confine(with_image("https://other.invalid/logo.png"))), not_allowed);

  Root with_store = root();
  with_store.set_remote_stores(
      {{pipeline::LocationKind::web, std::make_shared<OneObjectStore>(contents_of(folder / "logo.png"))}});
  const JobPlan planned = must(pipeline::plan_in(with_store, remote, {}));
  expect_explained(planned);
  EXPECT_EQ(planned.effective.outputs.at(0).video.value().overlays.value().at(0).image, shown);
  must(pipeline::run_in({with_store}, planned, {}));
  EXPECT_GT(worst_psnr("-i in.mkv -i logo.png", "[0][1]overlay=128:96", "root/out.mkv"), 55);
}

}  // namespace
}  // namespace tidepool::test
