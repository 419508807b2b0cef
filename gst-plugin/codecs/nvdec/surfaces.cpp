#include "gst-plugin/codecs/nvdec/surfaces.h"

#include <array>
#include <tuple>

#include <fmt/format.h>

#include "pool/backends/cuda/context.h"

namespace tidepool::nvdec {
namespace {

std::uint32_t even(std::uint32_t length) { return length + length % 2; }

/// NVDEC outputs only even sizes, so an odd size is rounded up here and cropped again by the download.
CUVIDDECODECREATEINFO settings_for(const CUVIDEOFORMAT& sequence, Size output) {
  const auto& area = sequence.display_area;
  return {.ulWidth = sequence.coded_width,
          .ulHeight = sequence.coded_height,
          .ulNumDecodeSurfaces = sequence.min_num_decode_surfaces,
          .CodecType = sequence.codec,
          .ChromaFormat = sequence.chroma_format,
          .ulCreationFlags = cudaVideoCreate_PreferCUVID,
          .bitDepthMinus8 = sequence.bit_depth_luma_minus8,
          .ulMaxWidth = sequence.coded_width,
          .ulMaxHeight = sequence.coded_height,
          .display_area = {0, 0, static_cast<short>(even(area.right)), static_cast<short>(even(area.bottom))},
          .OutputFormat =
              sequence.bit_depth_luma_minus8 > 0 ? cudaVideoSurfaceFormat_P016 : cudaVideoSurfaceFormat_NV12,
          .DeinterlaceMode = cudaVideoDeinterlaceMode_Weave,
          .ulTargetWidth = even(output.width),
          .ulTargetHeight = even(output.height),
          .ulNumOutputSurfaces = 1};
}

Result<> check_sequence(const cuda::Context& context, const NvdecCodec& codec,
                        const CUVIDEOFORMAT& sequence) {
  if (sequence.chroma_format != cudaVideoChromaFormat_420 ||
      sequence.bit_depth_chroma_minus8 != sequence.bit_depth_luma_minus8) {
    return fail(errc::unsupported_setting, "only 4:2:0 of one depth is decoded on an NVIDIA GPU");
  }
  if (sequence.display_area.left != 0 || sequence.display_area.top != 0) {
    return unsupported_crop_error();
  }
  const std::uint32_t depth = 8U + sequence.bit_depth_luma_minus8;
  return capabilities_of(context, codec, depth)
      .and_then([&](const std::vector<Capability>& found) -> Result<> {
        const std::string why =
            why_unsupported(found, codec.name, depth, {sequence.coded_width, sequence.coded_height});
        return why.empty() ? Result<>{} : fail(errc::unsupported_setting, why);
      });
}

}  // namespace

Result<> unsupported_crop_error() {
  return fail(errc::unsupported_setting,
              "a stream that is cropped at the left or the top is not decoded on an NVIDIA GPU");
}

Size display_size(const CUVIDEOFORMAT& sequence) {
  const auto& area = sequence.display_area;
  return {static_cast<std::uint32_t>(area.right - area.left),
          static_cast<std::uint32_t>(area.bottom - area.top)};
}

NvdecSurfaces::NvdecSurfaces(std::unique_ptr<void, NvdecDecoderDeleter> decoder,
                             const CUVIDEOFORMAT& sequence, Size output)
    : decoder_(std::move(decoder)), settings_(settings_for(sequence, output)), output_(output) {}

Result<NvdecSurfaces> NvdecSurfaces::create(const cuda::Context& context, const NvdecCodec& codec,
                                            const CUVIDEOFORMAT& sequence, Size output) {
  return check_sequence(context, codec, sequence).and_then(cuvid).and_then([&](const Cuvid* calls) {
    CUVIDDECODECREATEINFO settings = settings_for(sequence, output);
    CUvideodecoder decoder = nullptr;
    return cuda::in_context(
               context,
               [&](const cuda::Driver& /*cu*/) { return calls->decoder_create(&decoder, &settings); })
        .map([&] { return NvdecSurfaces{{decoder, NvdecDecoderDeleter{context, calls}}, sequence, output}; });
  });
}

void NvdecSurfaces::NvdecDecoderDeleter::operator()(CUvideodecoder decoder) const {
  if (const auto current = cuda::CurrentContext::push(context)) {
    calls->decoder_destroy.function(decoder);
  }
}

bool NvdecSurfaces::matches(const CUVIDEOFORMAT& sequence, Size output) const {
  const auto key = [](const CUVIDDECODECREATEINFO& of) {
    return std::tuple{of.ulWidth,        of.ulHeight,           of.ulNumDecodeSurfaces, of.ChromaFormat,
                      of.bitDepthMinus8, of.display_area.right, of.display_area.bottom};
  };
  return output == output_ && key(settings_for(sequence, output)) == key(settings_);
}

Result<> NvdecSurfaces::resize(const CUVIDEOFORMAT& sequence, Size output) {
  CUVIDDECODECREATEINFO next = settings_for(sequence, output);
  if (next.ulWidth > settings_.ulMaxWidth || next.ulHeight > settings_.ulMaxHeight) {
    return fail(
        errc::unsupported_setting,
        fmt::format("the pictures grow from {}x{} to {}x{} without a keyframe, which the GPU cannot follow",
                    settings_.ulMaxWidth, settings_.ulMaxHeight, next.ulWidth, next.ulHeight));
  }
  next.ulMaxWidth = settings_.ulMaxWidth;
  next.ulMaxHeight = settings_.ulMaxHeight;
  next.ulNumDecodeSurfaces = settings_.ulNumDecodeSurfaces;
  const auto& area = next.display_area;
  CUVIDRECONFIGUREDECODERINFO change{.ulWidth = sequence.coded_width,
                                     .ulHeight = sequence.coded_height,
                                     .ulTargetWidth = static_cast<unsigned>(next.ulTargetWidth),
                                     .ulTargetHeight = static_cast<unsigned>(next.ulTargetHeight),
                                     .ulNumDecodeSurfaces = static_cast<unsigned>(count()),
                                     .display_area = {area.left, area.top, area.right, area.bottom}};
  return cuda::in_context(
             context(),
             [&](const cuda::Driver& /*cu*/) { return calls().decoder_reconfigure(decoder_.get(), &change); })
      .map([&] {
        settings_ = next;
        output_ = output;
      });
}

Result<> NvdecSurfaces::decode(CUVIDPICPARAMS& picture) const {
  return cuda::in_context(
      context(), [&](const cuda::Driver& /*cu*/) { return calls().decode(decoder_.get(), &picture); });
}

Result<bool> NvdecSurfaces::download(const CUVIDPARSERDISPINFO& picture,
                                     std::span<const cuda::Plane> to) const {
  CUVIDPROCPARAMS how{.progressive_frame = picture.progressive_frame,
                      .top_field_first = picture.top_field_first,
                      .unpaired_field = picture.repeat_first_field < 0 ? 1 : 0};
  unsigned long long address = 0;  // NOLINT(google-runtime-int)
  unsigned pitch = 0;
  const auto current = cuda::CurrentContext::push(context());
  if (const Result<> mapped = current.and_then([&](const cuda::CurrentContext& /*pushed*/) {
        return calls().map(decoder_.get(), picture.picture_index, &address, &pitch, &how);
      });
      !mapped) {
    return fail(mapped.error());
  }
  const auto unmap = [&](const void* /*owner*/) { calls().unmap.function(decoder_.get(), address); };
  const std::unique_ptr<const void, decltype(unmap)> mapping{this, unmap};

  const Bytes luma = Bytes{pitch} * settings_.ulTargetHeight;
  const auto surface = cuda::Allocation::device(context(), address, luma + luma / 2);
  const std::array from{cuda::Plane{surface, 0, pitch}, cuda::Plane{surface, luma.count(), pitch}};
  const auto format = settings_.bitDepthMinus8 > 0 ? cuda::PixelFormat::p010 : cuda::PixelFormat::nv12;
  return cuda::copy_frame(from, to, cuda::plane_sizes(format, output_.width, output_.height)).map([&] {
    // Only some codecs report a decode status.
    CUVIDGETDECODESTATUS status{};
    return calls().decode_status.function(decoder_.get(), picture.picture_index, &status) == CUDA_SUCCESS &&
           status.decodeStatus >= cuvidDecodeStatus_Error;
  });
}

}  // namespace tidepool::nvdec
