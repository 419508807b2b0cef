#include <algorithm>
#include <set>

#include "tests/e2e/harness.h"
#include "tests/support/service/event_reader.h"
#include "tests/support/service/loopback_port.h"
#include "tests/support/service/postgres_server.h"

namespace tidepool::test {
namespace {

namespace json = wire::json;

/// Debian's Python, which has the yaml and jsonschema packages.
constexpr const char* python = "/usr/bin/python3";

/// Forbids members that a schema does not list, so that an undocumented field fails the test.
void close_objects(Json& schema) {
  if (json::object* object = schema.if_object()) {
    for (json::key_value_pair& member : *object) {
      close_objects(member.value());
    }
    if (object->contains("properties")) {
      (*object)["additionalProperties"] = false;
    }
  }
}

/// Collects real replies, each with the schema that openapi.yaml gives for it.
class Contract : public EndToEnd {
 protected:
  void SetUp() override {
    const Exit loaded =
        run({python, "-c", "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)",
             source_root / "api/openapi.yaml"});
    ASSERT_EQ(loaded.status, 0) << loaded.err;
    description = must(wire::parse(loaded.out));
    close_objects(description);
  }

  /// `path` is the path's pattern in openapi.yaml, and `target` is what is sent.
  Reply call(const std::string& method, const std::string& path, int status, const std::string& body = {},
             const std::string& target = {}) {
    std::string verb = method;
    std::ranges::transform(verb, verb.begin(),
                           [](char letter) { return static_cast<char>(letter - 'a' + 'A'); });
    Reply reply = asked->request(verb, target.empty() ? path : target, body);
    EXPECT_EQ(reply.status, status) << reply.body;
    const Json* response =
        &description.at("paths").at(path).at(method).at("responses").at(std::to_string(status));
    if (const std::string link = text_at(*response, "/$ref"); link != "absent") {
      response = &description.at_pointer(link.substr(1));
    }
    called.insert(method + ' ' + path);
    if (!response->as_object().contains("content")) {
      EXPECT_EQ(reply.body, "");
      return reply;
    }
    const std::string type = reply.headers["content-type"];
    if (const Json* schema =
            response->at("content").at(type.substr(0, type.find(';'))).as_object().if_contains("schema");
        schema != nullptr && text_at(*schema, "/format") != "binary") {
      schemas.push_back(*schema);
      replies.push_back(reply.json());
    }
    return reply;
  }

  void collect_events(const std::string& query) {
    for (const StreamedEvent& event : EventReader{service.url(), "follow=false&" + query}.all()) {
      schemas.push_back(json::object{
          {"$ref", event.name == "gap" ? "#/components/schemas/Gap" : "#/components/schemas/Event"}});
      replies.push_back(event.data);
    }
    call("get", "/v1/events", 200, "", "/v1/events?follow=false");
  }

  Exit validate() {
    const json::object schema{{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                              {"components", description.at("components")},
                              {"prefixItems", schemas}};
    return run({python, "-m", "jsonschema", "--instance", state.write("replies.json", wire::print(replies)),
                state.write("schema.json", wire::print(schema))});
  }

  LoopbackPort receiver{LoopbackPort::refuses};
  /// The service gets an emulated GPU if possible, so that the list of devices is not empty.
  Service service{media.path(),
                  state.path(),
                  {"--max-jobs", "1", "--max-queued", "1", "--budget", "1G", "--webhook-hosts",
                   receiver.address(), "--webhook-secret-file", state.write("secret", "hush")},
                  render_node().value_or(Words{})};
  const Service* asked = &service;
  Json description;
  json::array schemas;
  json::array replies;
  std::set<std::string> called;
};

TEST_F(Contract, EveryOperationRepliesAsDescribed) {
  add_long_clip();
  const std::string small = job_json("clip.mkv", "a.mp4", R"("quality": 23)");
  const std::string huge = job_json("clip.mkv", "b.mp4", R"("height": 4320)");
  const std::string first =
      call("post", "/v1/jobs", 201, job_json("long.mkv", "c.mp4", slow_video)).headers["location"];
  const std::string second =
      call("post", "/v1/jobs", 201,
           R"({"labels": {"a": "b"}, "webhook": "http://)" + receiver.address() + "/\"," + small.substr(1))
          .headers["location"];
  call("post", "/v1/jobs", 429, job_json("clip.mkv", "f.mp4"));
  call("delete", "/v1/jobs/{id}", 409, "", first);
  call("post", "/v1/jobs", 400, R"({"colour": 1})");
  call("get", "/v1/budget", 200);
  call("patch", "/v1/budget", 200, R"({"host": {"limit_bytes": "900MiB"}})");
  call("patch", "/v1/budget", 400, R"({"host": 1})");
  EXPECT_TRUE(eventually([&] {
    return service.request("GET", "/v1/budget/history").body.find(R"("name":"job )") != std::string::npos;
  }));
  call("post", "/v1/jobs/{id}/cancel", 200, "", first + "/cancel");
  EXPECT_EQ(text_at(service.finished(second), "/state"), "succeeded");
  call("post", "/v1/jobs", 409, small);
  call("post", "/v1/jobs", 422, huge);
  call("post", "/v1/jobs/{id}/cancel", 409, "", second + "/cancel");
  call("get", "/v1/jobs/{id}", 200, "", second);
  call("get", "/v1/jobs/{id}", 404, "", "/v1/jobs/none");
  call("get", "/v1/jobs", 200, "", "/v1/jobs?limit=1");
  const Json latest = call("get", "/v1/jobs", 200, "", "/v1/jobs?order=finished&search=.MKV&limit=1").json();
  EXPECT_EQ("/v1/jobs/" + text_at(latest, "/jobs/0/id"), second);
  call("get", "/v1/jobs", 400, "", "/v1/jobs?order=name");
  const std::string probed = R"({"input": ")" + text_at(latest, "/jobs/0/request/input") + R"("})";
  EXPECT_EQ(call("post", "/v1/probes", 200, probed).json(), latest.at_pointer("/jobs/0/input"));
  EXPECT_EQ(text_at(latest, "/jobs/0/input/format"), "matroska");
  EXPECT_EQ(text_at(call("post", "/v1/probes", 422, R"({"input": "../a.mkv"})").json(), "/code"),
            "path_outside_media_root");
  EXPECT_EQ(text_at(call("post", "/v1/probes", 422, R"({"input": "none.mkv"})").json(), "/code"),
            "input_not_found");
  EXPECT_EQ(text_at(call("post", "/v1/probes", 400, R"({"input": ""})").json(), "/field"), "/input");
  EXPECT_THAT(call("post", "/v1/plans", 200, small).body, testing::Not(testing::HasSubstr(media.path())));
  EXPECT_EQ(text_at(call("post", "/v1/plans", 200, huge).json(), "/fits"), "false");
  const std::string deep = job_json("long.mkv", "d.mp4", R"("height": 1080, "lookahead": 250)");
  EXPECT_THAT(call("post", "/v1/plans", 200, R"({"fit": true, )" + deep.substr(1)).body,
              testing::HasSubstr(R"("from":250)"));
  media.write("words.srt", "1\n00:00:00,000 --> 00:00:01,000\nHello\n");
  ASSERT_EQ(run({"ffmpeg", "-i", "clip.mkv", "-i", "words.srt", "-c", "copy", "words.mkv"}).status, 0);
  const Json several = call("post", "/v1/plans", 200, R"({
      "input": "words.mkv", "engine": "software", "trim": {"start_seconds": 0.5, "end_seconds": 1.5}, "outputs": [
        {"path": "e.mkv", "audio": {"codec": "opus", "tracks": [0], "channels": 1, "bitrate_kbps": 32}},
        {"path": "e.m3u8", "preset": "hls-720p", "renditions": [{"height": 240}, {"height": 120}]},
        {"path": "e.m4a"}]})")
                           .json();
  EXPECT_EQ(text_at(several, "/input/subtitles/0/codec"), "subrip");
  EXPECT_EQ(text_at(several, "/effective/outputs/0/subtitles"), "[0]");
  EXPECT_EQ(number_at(several, "/effective/outputs/0/audio/0/bitrate_kbps"), 32U);
  EXPECT_EQ(number_at(several, "/effective/outputs/1/renditions/1/width"), 160U);
  call("get", "/v1/devices", 200);
  call("get", "/v1/presets", 200);
  call("delete", "/v1/jobs/{id}", 204, "", first);
  call("delete", "/v1/jobs/{id}", 404, "", first);
  const std::size_t before = replies.size();
  collect_events("after=0");
  collect_events("after=99");
  EXPECT_EQ(replies.size() - before, 8U);
  call("get", "/v1/events", 400, "", "/v1/events?after=x");
  call("get", "/v1/budget/history", 200);
  call("get", "/v1/budget/history", 400, "", "/v1/budget/history?after=soon");
  EXPECT_EQ(call("get", "/", 200).body, contents_of(source_root / "api/web/index.html"));
  for (const auto& file : std::filesystem::directory_iterator{source_root / "api/web"}) {
    if (std::set<std::string>{".css", ".js", ".svg"}.contains(file.path().extension())) {
      EXPECT_EQ(call("get", "/web/{file}", 200, "", "/web" / file.path().filename()).body,
                contents_of(file.path()));
    }
  }
  call("get", "/web/{file}", 404, "", "/web/none.js");
  call("put", "/v1/files/{path}", 201, "bytes", "/v1/files/new%2Fa.bin");
  call("put", "/v1/files/{path}", 409, "bytes", "/v1/files/new%2Fa.bin");
  call("get", "/v1/files/", 200, "", "/v1/files/?limit=1");
  call("get", "/v1/files/{path}/", 200, "", "/v1/files/new/");
  EXPECT_EQ(call("get", "/v1/files/{path}", 200, "", "/v1/files/new%2Fa.bin").body, "bytes");
  const Json link = call("post", "/v1/links", 201, R"({"path": "new/a.bin"})").json();
  EXPECT_EQ(call("get", "/v1/links/{signature}/{path}", 200, "", text_at(link, "/url")).body, "bytes");
  call("delete", "/v1/files/{path}", 204, "", "/v1/files/new%2Fa.bin");
  call("get", "/v1/files/{path}", 404, "", "/v1/files/new%2Fa.bin");
  call("get", "/metrics", 200);
  call("get", "/readyz", 200);
  call("get", "/healthz", 200);
  EXPECT_EQ(call("get", "/openapi.yaml", 200).body, contents_of(source_root / "api/openapi.yaml"));

  EXPECT_EQ(text_at(call("get", "/v1/nodes", 200).json(), "/nodes"), "[]");
  call("post", "/v1/nodes/{name}/drain", 404, "", "/v1/nodes/one/drain");
  PostgresServer database;
  const ScratchFolder node_state;
  const Service node{media.path(),
                     node_state.path(),
                     {"--store", database.new_database(), "--node-name", "one", "--budget", "1G"}};
  asked = &node;
  call("post", "/v1/nodes/{name}/drain", 200, "", "/v1/nodes/one/drain");
  call("post", "/v1/jobs", 201, huge);
  call("get", "/v1/jobs", 200);
  call("post", "/v1/nodes/{name}/resume", 200, "", "/v1/nodes/one/resume");
  call("post", "/v1/nodes/{name}/resume", 404, "", "/v1/nodes/two/resume");
  call("get", "/v1/nodes", 200);

  const Exit checked = validate();
  EXPECT_EQ(checked.status, 0) << checked.err;
  for (const json::key_value_pair& path : description.at("paths").as_object()) {
    for (const json::key_value_pair& method : path.value().as_object()) {
      const std::string operation = std::string{method.key()} + ' ' + std::string{path.key()};
      EXPECT_TRUE(method.key() == "parameters" || called.contains(operation)) << operation;
    }
  }

  // The check itself must be able to fail.
  replies.front().at("memory").at("host").as_object()["undocumented"] = 1;
  EXPECT_THAT(validate().err, testing::HasSubstr("'undocumented' was unexpected"));
}

}  // namespace
}  // namespace tidepool::test
