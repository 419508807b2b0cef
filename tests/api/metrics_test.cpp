// Prometheus misses the count with which a series first appears, so every failure counter must start at zero.
#include <set>

#include <fmt/format.h>

#include "tests/api/routes_fixture.h"

namespace tidepool::http {
namespace {

namespace fs = std::filesystem;

/// The codes of the kinds of error that are declared in a folder of the sources.
std::set<std::string> codes_declared_in(const fs::path& folder) {
  std::set<std::string> codes;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{TIDEPOOL_SOURCE / folder}) {
    std::istringstream lines{entry.path().extension() == ".h" ? test::contents_of(entry.path()) : ""};
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("inline constexpr ErrorKind ")) {
        const std::size_t start = line.find('"') + 1;
        codes.insert(line.substr(start, line.find('"', start) - start));
      }
    }
  }
  return codes;
}

class FreshMetrics : public RoutesTest {
 protected:
  [[nodiscard]] bool is_zero(const std::string& series) const {
    return text.find('\n' + series + " 0\n") != std::string::npos;
  }

  const std::string text = client.request("GET", "/metrics").body;
};

TEST_F(FreshMetrics, HaveEveryCodeThatAJobCanFailWith) {
  const std::set<std::string> never_a_jobs_failure{
      "cancelled",        "idempotency_conflict", "invalid_idempotency_key", "invalid_query",
      "job_finished",     "job_not_found",        "job_unfinished",          "lease_lost",
      "node_name_taken",  "node_not_found",       "output_conflict",         "queue_full",
      "probe_needs_room", "remote_refused",       "shutting_down",           "webhook_not_allowed",
      "file_busy",        "file_in_use",          "path_forbidden"};
  for (const char* place :
       {"pool/include/tidepool/pool", "service/pipeline", "service/net/remote", "service/queue"}) {
    const std::set<std::string> codes = codes_declared_in(place);
    EXPECT_FALSE(codes.empty()) << place;
    for (const std::string& code : codes) {
      EXPECT_NE(is_zero(fmt::format(R"(tidepool_job_failures_total{{code="{}"}})", code)),
                never_a_jobs_failure.contains(code))
          << code << " belongs in job_failures in api/http/metrics.cpp, or in the list above";
    }
  }
}

TEST_F(FreshMetrics, HaveFailedWebhooksAndFailedRequests) {
  for (const char* series :
       {R"(tidepool_webhook_attempts_total{state="failed"})",
        R"(tidepool_webhook_attempts_total{state="pending"})",
        R"(tidepool_http_replies_total{method="GET",route="/v1/jobs/{id}",status="503"})",
        R"(tidepool_http_replies_total{method="POST",route="/v1/plans",status="500"})",
        R"(tidepool_http_replies_total{method="POST",route="/v1/jobs",status="429"})"}) {
    EXPECT_TRUE(is_zero(series)) << series;
  }
}

}  // namespace
}  // namespace tidepool::http
