#include <algorithm>

#include <boost/algorithm/hex.hpp>
#include <boost/beast/core/string.hpp>

#include "api/http/files/conditions.h"
#include "api/http/files/download.h"
#include "api/http/files/listing.h"
#include "api/http/files/removal.h"
#include "api/http/files/upload.h"
#include "api/http/handlers.h"
#include "api/http/problem.h"
#include "service/wire/conversions.h"
#include "service/wire/text.h"

namespace tidepool::http {
namespace {

constexpr std::int64_t longest_folder_page = 1000;

struct FileQuery {
  bool download = false;
  std::size_t limit = longest_folder_page;
  /// The last name of the page before.
  std::string after;
};

Result<> add_parameter(FileQuery& query, const std::string& name, const std::string& value) {
  if (name == "download") {
    return read_switch(name, value).map([&](bool download) { query.download = download; });
  }
  if (name == "limit") {
    return read_number(name, value, 1, longest_folder_page).map([&](std::int64_t limit) {
      query.limit = static_cast<std::size_t>(limit);
    });
  }
  if (name != "cursor") {
    return unknown_parameter(name, "download, limit and cursor");
  }
  // The cursor is in hex because a name need not be UTF-8.
  if (value.size() % 2 != 0 || value.find_first_not_of("0123456789abcdef") != std::string::npos) {
    return fail(errc::invalid_query, "cursor must be the next_cursor of an earlier page");
  }
  query.after = boost::algorithm::unhex(value);
  return {};
}

Result<Response> folder_reply(const RouteCall& call, const MediaTree& tree, const TreeEntry& folder,
                              const std::filesystem::path& path, const FileQuery& query) {
  const pipeline::SystemResult<FolderPage> page = list_folder(tree, folder, query.after, query.limit);
  if (!page) {
    return file_error(page.error(), path);
  }
  wire::json::array entries;
  for (const auto& [name, status] : page->entries) {
    const bool is_folder = S_ISDIR(status.st_mode);
    entries.push_back(wire::json::object{{"name", name},
                                         {"type", is_folder ? "folder" : "file"},
                                         {"size_bytes", is_folder ? 0 : status.st_size},
                                         {"modified_at", wire::print_time(modified_time(status))}});
  }
  const std::string cursor = page->has_more ? boost::algorithm::hex_lower(page->entries.rbegin()->first) : "";
  Response response =
      json_reply(wire::json::object{{"path", path.native()},
                                    {"entries", std::move(entries)},
                                    {"next_cursor", wire::text_or_null(cursor)},
                                    {"max_upload_bytes", call.context.files->max_upload.count()}});
  response.headers.emplace_back("Cache-Control", "no-store");
  return response;
}

/// A job could not name a file whose path is not UTF-8, and a control character would garble lists and logs.
Result<std::filesystem::path> parse_upload_path(const std::string& text) {
  return parse_media_path(text).and_then([&](std::filesystem::path path) -> Result<std::filesystem::path> {
    if (path.empty() || text.ends_with('/') || text.ends_with("/.")) {
      return fail(errc::invalid_path, "the path must end with the file's name");
    }
    if (!wire::is_utf8(text) ||
        std::ranges::any_of(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; })) {
      return fail(errc::invalid_path, "the path must be UTF-8, with no control characters");
    }
    return path;
  });
}

/// The length of an upload, or nothing if it is chunked. It refuses any body that is not simply the file,
/// since that would be stored as if it were.
Result<std::optional<Bytes>> upload_length(const ServerRequest& request) {
  constexpr std::string_view form = "multipart/form-data";
  const std::optional<std::string> coding = request.header("Transfer-Encoding");
  if (request.header("Content-Range") || (coding && !boost::beast::iequals(*coding, "chunked")) ||
      !boost::beast::iequals(request.header("Content-Encoding").value_or("identity"), "identity") ||
      boost::beast::iequals(request.header("Content-Type").value_or("").substr(0, form.size()), form)) {
    return fail(errc::bad_request,
                "the body must be the whole file as it is: not a form, not a range, and not compressed");
  }
  if (coding) {
    return std::nullopt;
  }
  const std::string text = request.header("Content-Length").value_or("");
  std::uint64_t length = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), length).ec != std::errc{}) {
    return fail(errc::length_required, "an upload needs Content-Length, or a chunked body");
  }
  return Bytes{length};
}

class UploadSink final : public RequestBodySink {
 public:
  UploadSink(FileUpload upload, Metrics& metrics) : upload_(std::move(upload)), metrics_(metrics) {}

  std::optional<Response> write(std::string_view bytes) override {
    const Result<> written = upload_.write(bytes);
    return written ? std::nullopt : std::optional{counted(problem(written.error()))};
  }

  Response finish() override {
    const Result<FileStatus> stored = upload_.commit();
    if (!stored) {
      return counted(problem(stored.error()));
    }
    Response response = json_reply(
        wire::json::object{{"path", upload_.path().native()}, {"size_bytes", stored->st_size}}, 201);
    response.headers = {{"Location", "/v1/files/" + encoded_path(upload_.path())},
                        {"ETag", entity_tag(*stored)}};
    return counted(std::move(response));
  }

 private:
  Response counted(Response response) {
    metrics_.count_reply("PUT", file_route, response.status);
    return response;
  }

  FileUpload upload_;
  Metrics& metrics_;
};

}  // namespace

Result<Response> get_file(const RouteCall& call) {
  FileQuery query;
  for (const auto& [name, value] : call.query) {
    if (const Result<> added = add_parameter(query, name, value); !added) {
      return fail(added.error());
    }
  }
  const Result<std::filesystem::path> path = parse_media_path(call.path_parameter);
  const Result<MediaTree> tree =
      path ? MediaTree::open(call.context.service.files().root()) : fail(path.error());
  if (!tree) {
    return fail(tree.error());
  }
  return tree->find(*path)
      .and_then([&](const TreeEntry& entry) -> Result<Response> {
        if (entry.is_folder()) {
          return folder_reply(call, *tree, entry, *path, query);
        }
        return call.path_parameter.ends_with('/') ? file_error(ENOTDIR, call.path_parameter)
                                                  : file_reply(call.request, entry, *path, query.download);
      })
      .map([](Response response) {
        // This keeps out the images and players of other sites in a browser that sends no `Sec-Fetch-Site`.
        response.headers.emplace_back("Cross-Origin-Resource-Policy", "same-origin");
        return response;
      });
}

Result<Response> put_file(const RouteCall& call) {
  Result<bool> overwrite = false;
  for (auto parameter = call.query.begin(); overwrite && parameter != call.query.end(); ++parameter) {
    const auto& [name, value] = *parameter;
    overwrite = name == "overwrite" ? read_switch(name, value) : unknown_parameter(name, "overwrite");
  }
  if (!overwrite) {
    return fail(overwrite.error());
  }
  return parse_upload_path(call.path_parameter)
      .and_then([&](const std::filesystem::path& path) {
        return upload_length(call.request).and_then([&](std::optional<Bytes> length) {
          return FileUpload::begin(call.context.service.files(), *call.context.files,
                                   {path, *overwrite, length, call.request});
        });
      })
      .map([&](FileUpload upload) {
        return Response{.sink = std::make_shared<UploadSink>(std::move(upload), call.context.metrics)};
      });
}

Result<Response> delete_file(const RouteCall& call) {
  if (!call.query.empty()) {
    return unknown_parameter(call.query.front().first, "none");
  }
  jobs::FileUses& uses = call.context.service.files();
  return parse_media_path(call.path_parameter)
      .and_then([&](const std::filesystem::path& path) {
        return MediaTree::open(uses.root()).and_then([&](const MediaTree& tree) {
          return remove_path(tree, uses, path, call.request);
        });
      })
      .map([] { return Response{204}; });
}

}  // namespace tidepool::http
