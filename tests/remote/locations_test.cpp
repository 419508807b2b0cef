// Checks of URLs and signatures that need no server.
#include <gmock/gmock.h>

#include "service/net/remote/allow_list.h"
#include "service/net/remote/s3_storage.h"
#include "service/queue/forms.h"
#include "service/queue/stored_form.h"
#include "tests/support/service/scratch.h"

namespace tidepool::remote {
namespace {

using namespace std::chrono_literals;
using test::error_of;
using test::must;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;

Job job_of(const std::string& input, const std::string& output = "out.mp4") {
  return {.input = input, .outputs = {{.path = output}}};
}

// The examples of "Signature Calculations for the Authorization Header" in Amazon S3's API reference.
TEST(Signature, AgreesWithAmazonsExamples) {
  const auto signature = [](Signable request, std::string_view body = {}) {
    request.headers["host"] = "examplebucket.s3.amazonaws.com";
    request.payload_hash = Digest{}.add(body).hex();
    return signed_headers(std::move(request),
                          {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, "us-east-1",
                          std::chrono::sys_days{2013y / 5 / 24})["authorization"];
  };
  EXPECT_EQ(signature({"GET", "/test.txt", {}, {{"range", "bytes=0-9"}}}),
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_THAT(
      signature({"PUT",
                 encoded_path("/test$file.text"),
                 {},
                 {{"date", "Fri, 24 May 2013 00:00:00 GMT"}, {"x-amz-storage-class", "REDUCED_REDUNDANCY"}}},
                "Welcome to Amazon S3."),
      EndsWith("=98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"));
  EXPECT_THAT(signature({"GET", "/", {{"lifecycle", ""}}}),
              EndsWith("=fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));
  EXPECT_THAT(signature({"GET", "/", {{"prefix", "J"}, {"max-keys", "2"}}}),
              EndsWith("=34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

TEST(S3, PutsTheBucketInTheHostOnlyWhereThatIsKnownToWork) {
  const auto url = [](const AccessSettings& access, const ObjectName& name) {
    return S3{access}.url_of(name);
  };
  EXPECT_EQ(url({.s3_region = "eu-west-3"}, {"films", "a b/c+%2F.mp4"}),
            "https://films.s3.eu-west-3.amazonaws.com/a%20b/c%2B%252F.mp4");
  EXPECT_EQ(url({.s3_region = "eu-west-3"}, {"my.films", "a"}),
            "https://s3.eu-west-3.amazonaws.com/my.films/a");
  EXPECT_EQ(url({.s3_endpoint = "http://s3.invalid:9000/"}, {"films", "a"}),
            "http://s3.invalid:9000/films/a");
}

TEST(MultipartUpload, IsPrintedAsOneWordInTheFormOfTheFirstRelease) {
  const MultipartUpload upload{"a b,c%41+/é-._~", {"\"1\"", "W/\"2,\""}};
  EXPECT_EQ(upload.print(), "a%20b%2Cc%2541%2B%2F%C3%A9-._~,%221%22,W%2F%222%2C%22");
  const MultipartUpload parsed = MultipartUpload::parse(upload.print());
  EXPECT_EQ(parsed.id, upload.id);
  EXPECT_EQ(parsed.etags, upload.etags);
}

TEST(StagedUpload, HasTheTagMarkerAndFolderThatTheFirstReleaseLeftInBuckets) {
  const pipeline::Destination to{.location = Location{"s3://films/web/a.m3u8"},
                                 .run = pipeline::run_digits("job.1")};
  const StagedUpload upload = upload_for(to);
  EXPECT_EQ(upload.marker.url(), "s3://films/web/.tidepool-f2c5f080200b3865-0.part");
  EXPECT_EQ(upload.run_tag, "444ebbbd00cf1613");
  EXPECT_EQ(s3_storage(must(AllowList::open({})), {}, {})->new_folder_suffix(to), upload.run_tag.substr(8));
}

TEST(Location, IsShownWithoutItsSecretsHoweverItIsWritten) {
  const std::pair<const char*, const char*> cases[]{
      {"in/a?b#c@d.mp4", "in/a?b#c@d.mp4"},
      {"HTTPS://me:hush@a.invalid:8443/b@2x.mp4?key=hush#hush", "HTTPS://a.invalid:8443/b@2x.mp4"},
      {"https://me:hu@sh@[::1]:80?hush/hush@hush", "https://[::1]:80"},
      {"https://me:hush/hush@a.invalid/b", "https://..."},
      {"https://me:hush?@a.invalid/b", "https://..."},
      {"https:///me:hush@a.invalid/b", "https://..."},
      {"https://\\/me:hush@a.invalid/b", "https://..."},
      {"https://[me:hush/@a.invalid/b", "https://..."},
      {"https://a.invalid\\hush", "https://..."},
      {"https:/me:hush@a.invalid/b://c", "https:..."},
      {"HTTP:\\\\me:hush@a.invalid\\b", "HTTP:..."},
      {" https://me:hush@a.invalid/b?hush", " https://a.invalid/b"},
      {"http:b.mp4", "http:b.mp4"},
      {"./http:/b.mp4", "./http:/b.mp4"},
      {"s3:///key:hush@films/a", "s3://..."},
      {"ftp://hush@a.invalid/b?hush", "ftp://a.invalid/b"},
      {"s3://films/a?b#c.mp4", "s3://films/a?b#c.mp4"},
      {"s3://films?hush", "s3://films"},
      {"s3://key:hush/hush@films/a", "s3://..."}};
  for (const auto& [address, expected] : cases) {
    EXPECT_EQ(pipeline::shown(address), expected);
  }
}

TEST(Location, IsStoredWholeOnlyUntilItsJobEnds) {
  jobs::Record record = jobs::Record::create(job_of("https://a.invalid/b.mp4?key=hush"));
  EXPECT_EQ(must(jobs::read_stored_form(jobs::stored_form(record))).request, record.request);
  EXPECT_THAT(wire::print(to_json(record)), Not(HasSubstr("hush")));
  record.cancel();
  EXPECT_THAT(jobs::stored_form(record), Not(HasSubstr("hush")));
}

TEST(AllowList, AllowsOnlyWhatIsListedAndRepeatsNoSecret) {
  const AllowList gate = must(AllowList::open(
      {.input_hosts = {"a.invalid"}, .input_buckets = {"raw"}, .output_buckets = {"films/web", "all"}}));
  const std::tuple<const char*, const char*, const char*> cases[]{
      {"https://me:hush@A.invalid/b?hush", "s3://films/web/a.mp4", "none"},
      {"S3://raw/a//b", "s3://all/a.mp4", "none"},
      {"https://a.invalid:8443/b?hush", "a.mp4", "remote_not_allowed"},
      {"https://a.invalid:hush@b.invalid/", "a.mp4", "remote_not_allowed"},
      {"s3://all/a.mp4", "a.mp4", "remote_not_allowed"},
      {"s3://raw2/a.mp4", "a.mp4", "remote_not_allowed"},
      {"a.mp4", "s3://raw/a.mp4", "remote_not_allowed"},
      {"a.mp4", "s3://films/website/a.mp4", "remote_not_allowed"},
      {"a.mp4", "s3://films/web/../a.mp4", "invalid_job"},
      {"a.mp4", "s3://all//a.mp4", "invalid_job"},
      {"a.mp4", "https://a.invalid/a.mp4?hush", "invalid_job"},
      {"s3://key:hush@raw/a", "a.mp4", "invalid_job"},
      {"https:///me:hush@a.invalid/b", "a.mp4", "invalid_job"},
      {"https:/me:hush@a.invalid/b", "a.mp4", "invalid_job"},
      {"https:\\\\me:hush@a.invalid/b", "a.mp4", "invalid_job"},
      {"https://\\/me:hush@a.invalid/b", "a.mp4", "invalid_job"},
      {"\thttps://me:hush@a.invalid/b", "a.mp4", "invalid_job"},
      {"a.mp4", "s3:/all/a.mp4", "invalid_job"},
      {"s3://raw", "a.mp4", "invalid_job"},
      {"s3://raw/a\r\nb", "a.mp4", "invalid_job"},
      {"ftp://me:hush@a.invalid/b", "a.mp4", "invalid_job"}};
  for (const auto& [input, output, code] : cases) {
    const Error error = error_of(gate.check(job_of(input, output)));
    EXPECT_EQ(error.code, code) << input << " to " << output;
    EXPECT_THAT(error.message + error_of(validate(job_of(input, output))).message, Not(HasSubstr("hush")));
  }
}

TEST(AllowList, SaysThatAFolderIsNoOutput) {
  const Job job = job_of("a.mp4", "s3://films/web/");
  EXPECT_THAT(error_of(must(AllowList::open({.output_buckets = {"films"}})).check(job)).message,
              HasSubstr("add the output's name"));
  EXPECT_THAT(error_of(validate(job)).message, HasSubstr("add the output's name"));
}

TEST(AllowList, NamesTheSettingThatIsWrong) {
  const std::pair<AccessSettings, const char*> cases[]{
      {{.input_hosts = {"https://a.invalid/?hush"}}, "input_hosts"},
      {{.input_buckets = {"s3://raw"}}, "input_buckets"},
      {{.output_buckets = {"films/*"}}, "output_buckets"},
      {{.s3_endpoint = "s3.invalid"}, "s3_endpoint"},
      {{.s3_endpoint = "https://s3.invalid/films"}, "s3_endpoint"},
      {{.s3_endpoint = "https://me:hush@s3.invalid"}, "s3_endpoint"},
      {{.ca_file = "/nonexistent/ca.pem"}, "remote_ca_file"}};
  for (const auto& [access, setting] : cases) {
    const Error error = error_of(AllowList::open(access));
    EXPECT_EQ(error.code + ' ' + error.field, std::string{"invalid_setting "} + setting);
    EXPECT_THAT(error.message, Not(HasSubstr("hush")));
  }
}

}  // namespace
}  // namespace tidepool::remote
