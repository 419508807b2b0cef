#include <algorithm>
#include <array>

#include "api/http/access.h"
#include "api/http/files/download.h"
#include "api/http/files/packages.h"
#include "api/http/handlers.h"
#include "api/http/problem.h"
#include "service/pipeline/storage/conflicts.h"
#include "service/wire/reader.h"

namespace tidepool::http {
namespace {

constexpr std::chrono::seconds usual_link_life = std::chrono::hours{1};
constexpr std::chrono::seconds longest_link_life = std::chrono::days{7};

struct LinkRequest {
  std::string path;
  std::uint64_t expires_seconds = usual_link_life.count();
};

void read(const wire::JsonNode& node, LinkRequest& into) {
  const wire::JsonMembers members{node};
  members.allow_only(std::array<std::string_view, 2>{"path", "expires_seconds"});
  members.required("path", into.path);
  if (const std::optional<wire::JsonNode> life = members.find("expires_seconds")) {
    wire::read(*life, into.expires_seconds);
    if (into.expires_seconds < 1 || std::cmp_greater(into.expires_seconds, longest_link_life.count())) {
      life->must_be(fmt::format("from 1 to {}", longest_link_life.count()));
    }
  }
}

Result<MediaTree> tree_for_links(const RouteCall& call) {
  return MediaTree::open(call.context.service.files().root());
}

std::filesystem::path current_folder_of(const TreeEntry& manifest, const std::filesystem::path& path) {
  const std::vector<OwnedFolder> folders = folders_owned_by(manifest, path);
  return folders.empty() ? std::filesystem::path{} : folders.front().path;
}

/// The file that a link's URL names.
std::filesystem::path first_file_of(const LinkGrant& grant) {
  return grant.is_series ? pipeline::SeriesNames::parse(grant.path.native())->name(1) : grant.path.native();
}

Result<LinkGrant> grant_for(const MediaTree& tree, const std::filesystem::path& path) {
  // A file that has the very name of a pattern is a file like any other.
  LinkGrant grant{.path = path, .is_series = pipeline::series_at(path) && !tree.find(path)};
  return tree.find(first_file_of(grant)).and_then([&](const TreeEntry& entry) -> Result<LinkGrant> {
    if (entry.is_folder()) {
      return fail(
          errc::invalid_path,
          fmt::format("'{}' is a folder; a link covers a file, a package or a series", path.native()));
    }
    grant.folder = grant.is_series ? std::filesystem::path{} : current_folder_of(entry, path);
    return grant;
  });
}

bool grant_covers(const MediaTree& tree, const LinkGrant& grant, const std::filesystem::path& path) {
  if (grant.is_series) {
    return pipeline::SeriesNames::parse(grant.path.native())->number_in(path.native()).has_value();
  }
  if (path == grant.path || grant.folder.empty() || !path.has_parent_path()) {
    return path == grant.path;
  }
  // A job may have replaced the package since, and the link then serves the new manifest.
  const auto refers_to_it = [&](const TreeEntry& manifest) {
    return current_folder_of(manifest, grant.path) == path.parent_path();
  };
  return path.parent_path() == grant.folder || tree.find(grant.path).map(refers_to_it).value_or(false);
}

Result<Response> linked_file_reply(const RouteCall& call) {
  Result<bool> download = false;
  // Other parameters are ignored, because players add their own.
  for (const auto& [name, value] : call.query) {
    download = name == "download" ? read_switch(name, value) : download;
  }
  const std::string_view target = call.path_parameter;
  const std::string_view signature = target.substr(0, target.find('/'));
  const Result<LinkGrant> grant = download
                                      ? call.context.files->signer->verify(
                                            signature, std::chrono::floor<std::chrono::seconds>(jobs::now()))
                                      : fail(download.error());
  const Result<MediaTree> tree = grant ? tree_for_links(call) : fail(grant.error());
  if (!tree) {
    return fail(tree.error());
  }
  const auto path = parse_media_path(target.substr(std::min(signature.size() + 1, target.size())));
  if (!path || !grant_covers(*tree, *grant, *path)) {
    return fail(errc::link_invalid, "the link does not cover this file");
  }
  return tree->find(*path).and_then([&](const TreeEntry& entry) -> Result<Response> {
    return entry.is_folder() ? file_error(ENOENT, *path) : file_reply(call.request, entry, *path, *download);
  });
}

}  // namespace

Result<Response> create_link(const RouteCall& call) {
  Result<LinkRequest> asked = wire::parse_as<LinkRequest>(call.request.body);
  if (!asked) {
    // The JSON decoder reports any wrong value as `invalid_job`, but this document is not a job.
    const Error& error = asked.error();
    return error.is(errc::invalid_job) ? fail(errc::bad_request, error.message, error.field) : fail(error);
  }
  const Result<MediaTree> tree = tree_for_links(call);
  if (!tree) {
    return fail(tree.error());
  }
  auto found =
      parse_media_path(asked->path).and_then([&](const auto& path) { return grant_for(*tree, path); });
  if (!found) {
    found.error().field = "/path";
    return fail(found.error());
  }
  LinkGrant& grant = *found;
  grant.expires_at =
      std::chrono::ceil<std::chrono::seconds>(jobs::now()) + std::chrono::seconds{asked->expires_seconds};
  return call.context.files->signer->sign(grant, bearer_token(call.request))
      .map([&](const std::string& signature) {
        return json_reply(wire::json::object{{"url", fmt::format("{}{}/{}", signed_link_prefix, signature,
                                                                 encoded_path(first_file_of(grant)))},
                                             {"expires_at", wire::print_time(grant.expires_at)}},
                          201);
      });
}

/// Whoever has the link may read the file, so any page may too. An error needs the same headers, or a player
/// could not tell it from a broken network.
Result<Response> get_linked_file(const RouteCall& call) {
  Result<Response> reply = linked_file_reply(call);
  Response response = reply ? std::move(*reply) : problem(reply.error());
  response.headers.insert(
      response.headers.end(),
      {{"Access-Control-Allow-Origin", "*"},
       {"Access-Control-Expose-Headers", "Accept-Ranges, Content-Disposition, Content-Range, ETag"},
       {"Cross-Origin-Resource-Policy", "cross-origin"},
       {"Referrer-Policy", "no-referrer"}});
  return response;
}

/// The signature is not checked, because a browser would hide the refusal from the page.
Result<Response> answer_link_preflight(const RouteCall& /*call*/) {
  return Response{
      .status = 204,
      .headers = {{"Access-Control-Allow-Origin", "*"},
                  {"Access-Control-Allow-Methods", "GET, HEAD"},
                  {"Access-Control-Allow-Headers", "Range, If-Range, If-None-Match, If-Modified-Since, *"},
                  {"Access-Control-Max-Age", "7200"}}};
}

}  // namespace tidepool::http
