// The decoder of the fake libnvcuvid.so.1. It reports an H200's capabilities for H.264, HEVC, VP9 and MPEG-2.
// Only its mapped output surface takes device memory.

#include <utility>

#include "tests/support/cuda/nvdec/handles.h"

using namespace tidepool::test;

namespace {

struct Decoder {
  CUVIDDECODECREATEINFO settings;
  std::map<int, Av<AVFrame>> pictures;
  CUdeviceptr output = 0;
  bool mapped = false;

  [[nodiscard]] std::size_t pitch() const {
    return (settings.ulTargetWidth * (settings.bitDepthMinus8 > 0 ? 2 : 1) + 511) / 512 * 512;
  }

  void allocate_output(DriverState& state) {
    require(settings.ulTargetWidth % 2 == 0 && settings.ulTargetHeight % 2 == 0, "the target size is odd");
    state.allocations.erase(output);
    std::vector<std::byte> bytes(pitch() * settings.ulTargetHeight * 3 / 2);
    output = reinterpret_cast<CUdeviceptr>(bytes.data()) | DriverState::device_bit;
    state.allocations.emplace(output, DriverState::Allocation{state.current(), std::move(bytes)});
  }

  /// Writes a frame to the surface. Each output sample is the mean of the input samples that it covers.
  template <class Sample>
  void draw(const AVFrame& frame, std::byte* surface) const {
    const std::size_t step = settings.display_area.right / settings.ulTargetWidth;
    const std::size_t shift = sizeof(Sample) > 1 ? 6 : 0;
    for (std::size_t plane = 0; plane < 3; ++plane) {
      const std::size_t fewer = plane > 0 ? 2 : 1;
      for (std::size_t y = 0; y < settings.ulTargetHeight / fewer; ++y) {
        auto* row =
            reinterpret_cast<Sample*>(surface + (y + (plane > 0 ? settings.ulTargetHeight : 0)) * pitch());
        for (std::size_t x = 0; x < settings.ulTargetWidth / fewer; ++x) {
          std::size_t sum = 0;
          for (std::size_t part = 0; part < step * step; ++part) {
            sum += reinterpret_cast<const Sample*>(
                frame.data[plane] + (y * step + part / step) * frame.linesize[plane])[x * step + part % step];
          }
          row[x * fewer + plane / 2] =
              static_cast<Sample>(((sum << shift) + step * step / 2) / (step * step));
        }
      }
    }
  }
};

/// Each of these calls needs a current context.
CUresult with(const char* call, CUvideodecoder decoder,
              const std::function<void(DriverState&, Decoder&)>& body) {
  return perform(call, [&](DriverState& state) {
    (void)state.current();
    body(state, *static_cast<Decoder*>(decoder));
  });
}

}  // namespace

extern "C" {

CUresult cuvidGetDecoderCaps(CUVIDDECODECAPS* caps) {
  return perform(__func__, [&](DriverState& state) {
    (void)state.current();
    const bool recent = caps->eCodecType == cudaVideoCodec_HEVC || caps->eCodecType == cudaVideoCodec_VP9;
    const bool old = caps->eCodecType == cudaVideoCodec_H264 || caps->eCodecType == cudaVideoCodec_MPEG2;
    caps->bIsSupported = recent || (old && caps->nBitDepthMinus8 == 0) ? 1 : 0;
    caps->nMinWidth = caps->nMinHeight = recent ? 144 : 48;
    caps->nMaxWidth = caps->nMaxHeight = recent ? 8192 : 4096;
    caps->nMaxMBCount = caps->nMaxWidth * caps->nMaxHeight / 256;
  });
}

CUresult cuvidCreateDecoder(CUvideodecoder* decoder, CUVIDDECODECREATEINFO* settings) {
  return perform(__func__, [&](DriverState& state) {
    auto made = std::make_unique<Decoder>(Decoder{*settings});
    made->allocate_output(state);
    *decoder = made.release();
  });
}

CUresult cuvidReconfigureDecoder(CUvideodecoder decoder, CUVIDRECONFIGUREDECODERINFO* change) {
  return with(__func__, decoder, [&](DriverState& state, Decoder& self) {
    require(change->ulWidth <= self.settings.ulMaxWidth && change->ulHeight <= self.settings.ulMaxHeight,
            "a decoder was reconfigured beyond its largest size");
    self.settings.display_area.right = change->display_area.right;
    self.settings.ulTargetWidth = change->ulTargetWidth;
    self.settings.ulTargetHeight = change->ulTargetHeight;
    self.allocate_output(state);
  });
}

CUresult cuvidDestroyDecoder(CUvideodecoder decoder) {
  return with(__func__, decoder, [](DriverState& state, Decoder& self) {
    require(!self.mapped, "a decoder was destroyed with a frame mapped");
    state.allocations.erase(self.output);
    delete &self;
  });
}

CUresult cuvidDecodePicture(CUvideodecoder decoder, CUVIDPICPARAMS* picture) {
  return with(__func__, decoder, [&](DriverState& /*state*/, Decoder& self) {
    require(std::cmp_less(picture->CurrPicIdx, self.settings.ulNumDecodeSurfaces),
            "there is no such surface");
    self.pictures[picture->CurrPicIdx].reset(
        av_frame_clone(reinterpret_cast<const AVFrame*>(picture->pBitstreamData)));
  });
}

CUresult cuvidGetDecodeStatus(CUvideodecoder decoder, int /*picture*/, CUVIDGETDECODESTATUS* status) {
  return with(__func__, decoder, [&](DriverState& /*state*/, Decoder& /*self*/) {
    status->decodeStatus = cuvidDecodeStatus_Success;
  });
}

CUresult cuvidMapVideoFrame64(CUvideodecoder decoder, int picture, CUdeviceptr* address, unsigned* pitch,
                              CUVIDPROCPARAMS* /*how*/) {
  return with(__func__, decoder, [&](DriverState& state, Decoder& self) {
    require(!std::exchange(self.mapped, true), "two frames were mapped at once");
    require(self.pictures.contains(picture), "a surface was mapped that has no picture");
    std::byte* surface = state.allocations.at(self.output).bytes.data();
    const AVFrame& frame = *self.pictures[picture];
    self.settings.bitDepthMinus8 > 0 ? self.draw<std::uint16_t>(frame, surface)
                                     : self.draw<std::uint8_t>(frame, surface);
    *address = self.output;
    *pitch = self.pitch();
  });
}

CUresult cuvidUnmapVideoFrame64(CUvideodecoder decoder, CUdeviceptr address) {
  return with(__func__, decoder, [&](DriverState& /*state*/, Decoder& self) {
    require(std::exchange(self.mapped, false) && address == self.output, "what was unmapped is not mapped");
  });
}
}
