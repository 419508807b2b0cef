#include "tests/e2e/harness.h"

#include <fmt/format.h>

#include "build_features.h"

namespace tidepool::test {
namespace {

namespace fs = std::filesystem;

/// Made once for all tests.
const fs::path& clip() {
  static const ScratchFolder folder;
  static const fs::path file = [] {
    const Exit made =
        Process{{"ffmpeg", "-f", "lavfi", "-i", "testsrc2=s=320x240:r=25:d=2", "-f", "lavfi", "-i",
                 "sine=d=2", "-c:v", "libx264", "-preset", "veryfast", "-c:a", "aac", "clip.mkv"},
                folder.path()}
            .wait();
    if (made.status != 0) {
      throw std::runtime_error{made.err};
    }
    return folder / "clip.mkv";
  }();
  return file;
}

bool has_ended(const Json& job) { return text_at(job, "/finished_at") != "null"; }

}  // namespace

Service::Service(const fs::path& media, const fs::path& state, const Words& flags, const Words& launcher)
    : process(launcher +
                  Words{TIDEPOOL_PROGRAM, "serve", "--listen", "127.0.0.1:0", "--media-root", media,
                        "--state-dir", state} +
                  flags,
              state) {
  const std::string lead = "listening on ";
  if (!process.prints(lead)) {
    throw std::runtime_error{"the service did not start: " + process.err()};
  }
  const std::string log = process.err();
  std::istringstream{log.substr(log.find(lead) + lead.size())} >> url_;
}

Reply Service::request(const std::string& method, const std::string& target, const std::string& body,
                       const std::string& headers) const {
  return HttpClient{url_}.request(method, target, body, headers);
}

std::string Service::submit(const std::string& job) const {
  const Reply reply = request("POST", "/v1/jobs", job);
  if (reply.status != 201) {
    throw std::runtime_error{"the job was refused: " + reply.body};
  }
  return reply.headers.at("location");
}

Json Service::finished(const std::string& job) const {
  EXPECT_TRUE(eventually([&] { return has_ended(get(job)); })) << process.err();
  return get(job);
}

bool Service::under_way(const std::string& job, std::uint64_t attempt) const {
  Json latest;
  return eventually([&] {
           latest = get(job);
           return has_ended(latest) ||
                  (number_at(latest, "/attempts") == attempt && number_at(latest, "/progress/frames") > 0);
         }) &&
         !has_ended(latest);
}

std::string job_json(const std::string& input, const std::string& output, const std::string& video,
                     const std::string& engine) {
  return fmt::format(R"({{"input": "{}", "engine": "{}", "outputs": [{{"path": "{}", "video": {{{}}}}}]}})",
                     input, engine, output, video);
}

EndToEnd::EndToEnd() {
  ::setenv("TIDEPOOL_BUDGET_DIR", state.path().c_str(), 1);
  fs::copy_file(clip(), media / "clip.mkv");
}

void EndToEnd::add_long_clip() const {
  const Exit made = run({"ffmpeg", "-stream_loop", "299", "-i", "clip.mkv", "-an", "-c", "copy", "long.mkv"});
  ASSERT_EQ(made.status, 0) << made.err;
}

std::string EndToEnd::probe(const std::string& file, const std::string& entries,
                            const std::string& kind) const {
  const bool decode = entries.find("nb_read_frames") != std::string::npos;
  const Exit found =
      run({"ffprobe", "-v", "error", decode ? "-count_frames" : "-count_packets", "-select_streams",
           kind + ":0", "-show_entries", "stream=" + entries, "-of", "csv=p=0", "file:" + file});
  // A stream is listed again in each program or group that it belongs to.
  const std::string first = found.out.substr(0, found.out.find('\n'));
  return found.status == 0 ? first.substr(0, first.find_last_not_of(',') + 1) : found.err;
}

Words EndToEnd::files_in(const std::string& folder) const {
  Words names;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator{media / folder, absent}) {
    names.push_back(entry.path().filename());
  }
  return names;
}

bool EndToEnd::add_from_corpus(const std::string& name) const {
  const char* corpus = std::getenv("TIDEPOOL_CORPUS");
  std::istringstream folders{corpus == nullptr ? "" : corpus};
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::exists(fs::path{folder} / name)) {
      return fs::copy_file(fs::path{folder} / name, media / name);
    }
  }
  return false;
}

std::optional<Words> EndToEnd::render_node() const {
  constexpr int skipped = 77;
  Words launcher{"env", "RENDER_NODE_LIBRARY=" TIDEPOOL_RENDER_NODE,
                 source_root / "tests/support/render-node/run"};
  if (TIDEPOOL_HAS_VPL == 0 || run(launcher + Words{"--prepare"}).status == skipped) {
    return std::nullopt;
  }
  return launcher;
}

Json json_of(const Exit& exit) { return must(wire::parse(exit.out)); }

}  // namespace tidepool::test
