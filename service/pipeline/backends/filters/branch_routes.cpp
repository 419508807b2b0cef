#include "service/pipeline/backends/filters/branch_routes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tidepool::pipeline {
namespace {

template <class Filter>
bool has_filter(std::span<const VideoFilter> filters) {
  return std::ranges::any_of(filters, [](const VideoFilter& one) { return holds_alternative<Filter>(one); });
}

/// How many filters come before the first of any of these kinds.
template <class... Filters>
std::size_t count_before(std::span<const VideoFilter> filters) {
  const auto is_one = [](const VideoFilter& one) { return (holds_alternative<Filters>(one) || ...); };
  return std::ranges::find_if(filters, is_one) - filters.begin();
}

std::uint64_t pixels_of(const BranchRequest& branch) {
  return std::uint64_t{branch.rendition.picture.width} * branch.rendition.picture.height;
}

/// Whether two videos show the same frames, the same part of them, and the same range of light.
bool show_the_same(const BranchRequest& one, const BranchRequest& other) {
  const Rendition& a = one.rendition;
  const Rendition& b = other.rendition;
  return !a.images && !b.images && a.picture.crop == b.picture.crop &&
         a.settings.max_frame_rate == b.settings.max_frame_rate &&
         has_filter<ToneMapFilter>(one.filters) == has_filter<ToneMapFilter>(other.filters);
}

/// Whether the picture has the cropped source's shape, but for the rounding of its size. Otherwise it has
/// borders, which a smaller picture would blur and misplace.
bool has_no_borders(const BranchRequest& branch) {
  const VideoTrack& source = branch.video.source;
  const Picture& picture = branch.rendition.picture;
  const Crop& crop = picture.crop;
  const double stored = value_of(source.pixel_aspect) * (source.width - crop.left - crop.right) /
                        (source.height - crop.top - crop.bottom);
  const double shape = turns_on_side(source.orientation) ? 1 / stored : stored;
  constexpr double rounding = 1.5;
  return std::max(picture.width - picture.height * shape, picture.height - picture.width / shape) <= rounding;
}

/// A bicubic scaler passes the lower half of its output's frequencies all but unchanged, and those are all
/// that a picture of half the size keeps.
bool can_scale_from(const BranchRequest& larger, const BranchRequest& smaller, const FrameFormat& decoded) {
  const Picture& from = larger.rendition.picture;
  const Picture& to = smaller.rendition.picture;
  // Rounding to even sizes may leave a side a little short of twice the other.
  constexpr double least_ratio = 1.95;
  return from.width >= least_ratio * to.width && from.height >= least_ratio * to.height &&
         from.bit_depth >= to.bit_depth && has_no_borders(larger) && has_no_borders(smaller) &&
         pixels_of(larger) < std::uint64_t{decoded.width - from.crop.left - from.crop.right} *
                                 (decoded.height - from.crop.top - from.crop.bottom);
}

/// The filters that make a branch's picture from upright ones. The first `done` of its own are not needed.
std::vector<VideoFilter> remaining_filters(const BranchRequest& branch, std::size_t done) {
  const Picture& picture = branch.rendition.picture;
  const auto rest = std::span{branch.filters}.subspan(done);
  std::vector<VideoFilter> filters{
      ScaleFilter{picture.width, picture.height, has_filter<ToneMapFilter>(rest) ? 10 : picture.bit_depth}};
  filters.insert(filters.end(), rest.begin(), rest.end());
  return filters;
}

}  // namespace

std::vector<BranchRoute> route_branches(std::span<const BranchRequest> branches,
                                        const PooledFrames& decoded) {
  std::vector<BranchRoute> routes;
  for (const BranchRequest& branch : branches) {
    const auto own = std::span{branch.filters}.subspan(shared_filter_count(branch.filters));
    routes.push_back({.filters = {own.begin(), own.end()}});
  }
  const bool on_gpu = !decoded.domain.is_host();
  std::vector<std::size_t> by_size(branches.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::ranges::stable_sort(by_size, std::greater{}, [&](std::size_t at) { return pixels_of(branches[at]); });
  // The branches that scale for themselves, the smallest first.
  std::vector<std::size_t> scalers;
  for (const std::size_t index : by_size) {
    const BranchRequest& branch = branches[index];
    // Of a GPU's videos, only those that the CPU tone-maps have costly work to share.
    if (on_gpu && (!has_filter<ToneMapFilter>(branch.filters) ||
                   branch.rendition.settings.driver_tone_mapping.value_or(false))) {
      continue;
    }
    const auto twin = std::ranges::find_if(scalers, [&](std::size_t other) {
      const auto size = [](const Picture& of) { return std::tie(of.width, of.height, of.bit_depth); };
      return show_the_same(branches[other], branch) &&
             size(branches[other].rendition.picture) == size(branch.rendition.picture);
    });
    if (twin != scalers.end()) {
      routes[index] = {FilterTap{*twin, count_before<DrawFilter>(routes[*twin].filters)},
                       remaining_filters(branch, count_before<DrawFilter>(branch.filters))};
      continue;
    }
    const auto larger = std::ranges::find_if(scalers, [&](std::size_t other) {
      return show_the_same(branches[other], branch) &&
             can_scale_from(branches[other], branch, decoded.format);
    });
    // Each video is tone-mapped at its own size, since the curve does not commute with scaling.
    if (larger != scalers.end() && !on_gpu) {
      routes[index] = {FilterTap{*larger, count_before<ToneMapFilter, DrawFilter>(routes[*larger].filters)},
                       remaining_filters(branch, count_before<ToneMapFilter, DrawFilter>(branch.filters))};
    }
    scalers.insert(scalers.begin(), index);
  }
  return routes;
}

}  // namespace tidepool::pipeline
