#include "service/pipeline/storage/destination.h"

#include <array>
#include <cerrno>
#include <random>

#include <fmt/format.h>

#include "service/pipeline/fields.h"
#include "service/pipeline/storage/root.h"

namespace tidepool::pipeline {
namespace {

/// FNV-1a. `std::hash` would not do, because another build must get the same digits.
std::string hash_digits(const std::string& text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) {
    hash = (hash ^ byte) * 0x100000001b3;
  }
  return fmt::format("{:016x}", hash);
}

std::string temp_stem(const Destination& to) { return fmt::format(".tidepool-{}-{}", to.run, to.index); }

}  // namespace

std::string run_digits(const std::string& run_id) {
  std::random_device random;
  return run_id.empty() ? fmt::format("{:08x}{:08x}", random(), random()) : hash_digits(run_id);
}

std::string Destination::temp_name(TempPart part) const {
  constexpr std::array endings{".part", "-segments.part", "-scratch.part"};
  return temp_stem(*this) + endings.at(static_cast<std::size_t>(part));
}

std::string Destination::run_tag() const { return hash_digits(temp_stem(*this)); }

Destination Destination::picture(std::uint32_t number) const {
  Destination other = *this;
  other.location = beside(location, series->name(number));
  return other;
}

std::optional<Destination> Destination::partner_for(const std::string& suffix,
                                                    const FolderPartners& partners) const {
  if (package->partner == nullptr || !partners.contains(suffix)) {
    return std::nullopt;
  }
  return Destination{
      .storage = storage, .location = beside(location, partners.at(suffix)), .package = package->partner};
}

Error Destination::error(int cause) const {
  if (cause == leaves_root) {
    return outside_error(location.text(), output_field("path"));
  }
  if (cause == EEXIST) {
    return fail(errc::output_exists, fmt::format("'{}' {}", shown_path(), existing_output_advice),
                output_field("path"))
        .value();
  }
  const char* place = cause == EACCES || cause == EROFS ? " in its folder" : "";
  return fail(cause == ENOSPC || cause == EDQUOT ? errc::disk_full : errc::output_unwritable,
              fmt::format("cannot write '{}'{}: {}", shown_path(),
                          location.is_local() ? place : " in the scratch folder",
                          std::generic_category().message(cause)),
              output_field("path"))
      .value();
}

Error Destination::locate(Error error) const { return OutputIndex{index}.locate(std::move(error)); }

}  // namespace tidepool::pipeline
