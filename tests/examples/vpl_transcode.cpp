// A plain oneVPL program whose surfaces come out of a Tidepool budget. It decodes an H.264 or HEVC elementary
// stream of one picture size, scales it, and encodes it as H.264.
#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <fcntl.h>
#include <tidepool/vpl/frame_allocator.h>
#include <va/va_drm.h>
#include <vpl/mfxdispatcher.h>

namespace {

constexpr const char* render_node = "/dev/dri/renderD128";
constexpr mfxU16 async_depth = 1;  // Each frame is waited for, which keeps the program short.
constexpr mfxU32 sync_timeout_ms = 60'000;

void check(mfxStatus status, const std::string& step) {
  if (status < MFX_ERR_NONE) {
    throw std::runtime_error{step + " failed with status " + std::to_string(status)};
  }
}

template <class Call>
mfxStatus when_device_is_free(Call call) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds{sync_timeout_ms};
  while (std::chrono::steady_clock::now() < deadline) {
    if (const mfxStatus status = call(); status != MFX_WRN_DEVICE_BUSY) {
      return status;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  return MFX_ERR_GPU_HANG;
}

template <class Handle, auto release>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, decltype([](Handle handle) { release(handle); })>;

class Display {
 public:
  Display() {
    int major = 0;
    int minor = 0;
    if (!display_ || vaInitialize(get(), &major, &minor) != VA_STATUS_SUCCESS) {
      throw std::runtime_error{std::string{"cannot use "} + render_node};
    }
  }
  [[nodiscard]] VADisplay get() const { return display_.get(); }

 private:
  Owned<std::FILE*, std::fclose> node_{fdopen(open(render_node, O_RDWR | O_CLOEXEC), "r+")};
  Owned<VADisplay, vaTerminate> display_{node_ ? vaGetDisplayDRM(fileno(node_.get())) : nullptr};
};

/// The surfaces between two stages.
class Surfaces {
 public:
  Surfaces(mfxFrameAllocator* allocator, mfxFrameAllocRequest producer, const mfxFrameAllocRequest& consumer)
      : allocator_(allocator) {
    producer.Type |= consumer.Type;
    producer.NumFrameSuggested += consumer.NumFrameSuggested;
    check(allocator_->Alloc(allocator_->pthis, &producer, &response_), "allocating surfaces");
    for (mfxU16 i = 0; i < response_.NumFrameActual; ++i) {
      surfaces_.push_back({.Info = producer.Info, .Data = {.MemId = response_.mids[i]}});
    }
  }
  Surfaces(const Surfaces&) = delete;
  Surfaces& operator=(const Surfaces&) = delete;
  ~Surfaces() { allocator_->Free(allocator_->pthis, &response_); }

  /// Returns the first free surface. Reusing early ones saves memory, since a surface is created on first
  /// use.
  mfxFrameSurface1* unused() {
    const auto found =
        std::ranges::find_if(surfaces_, [](const auto& surface) { return surface.Data.Locked == 0; });
    check(found == surfaces_.end() ? MFX_ERR_MORE_SURFACE : MFX_ERR_NONE, "finding a free surface");
    return &*found;
  }

 private:
  mfxFrameAllocator* allocator_;
  mfxFrameAllocResponse response_{};
  std::vector<mfxFrameSurface1> surfaces_;
};

/// Feeds a file to the decoder.
class Input {
 public:
  explicit Input(const std::string& path) : file_(path, std::ios::binary) {}

  mfxBitstream* bitstream() { return &bitstream_; }

  /// False at the end of the file.
  bool read_more() {
    constexpr mfxU32 chunk = 1 << 20;
    bytes_.erase(bytes_.begin(), bytes_.begin() + bitstream_.DataOffset);
    bytes_.resize(bitstream_.DataLength + chunk);
    file_.read(reinterpret_cast<char*>(&bytes_[bitstream_.DataLength]), chunk);
    bitstream_.Data = bytes_.data();
    bitstream_.DataOffset = 0;
    bitstream_.DataLength += file_.gcount();
    bitstream_.MaxLength = bytes_.size();
    return file_.gcount() > 0;
  }

 private:
  std::ifstream file_;
  std::vector<mfxU8> bytes_;
  mfxBitstream bitstream_{};
};

struct Settings {
  std::string input;
  std::string output;
  mfxU16 width = 0;
  mfxU16 height = 0;
};

class Transcoder {
 public:
  Transcoder(const Settings& settings, VADisplay display, mfxFrameAllocator* allocator)
      : input_(settings.input) {
    open_session(display, allocator);
    mfxVideoParam decoder = decoder_for(settings.input);
    mfxVideoParam scaler = scaler_for(decoder.mfx.FrameInfo, settings);
    mfxVideoParam encoder = encoder_for(scaler.vpp.Out);

    mfxFrameAllocRequest decoder_needs{};
    std::array<mfxFrameAllocRequest, 2> scaler_needs{};
    mfxFrameAllocRequest encoder_needs{};
    check(MFXVideoDECODE_QueryIOSurf(session(), &decoder, &decoder_needs), "asking the decoder");
    check(MFXVideoVPP_QueryIOSurf(session(), &scaler, scaler_needs.data()), "asking the scaler");
    check(MFXVideoENCODE_QueryIOSurf(session(), &encoder, &encoder_needs), "asking the encoder");
    decoded_.emplace(allocator, decoder_needs, scaler_needs[0]);
    scaled_.emplace(allocator, scaler_needs[1], encoder_needs);

    check(MFXVideoDECODE_Init(session(), &decoder), "starting the decoder");
    check(MFXVideoVPP_Init(session(), &scaler), "starting the scaler");
    check(MFXVideoENCODE_Init(session(), &encoder), "starting the encoder");
    check(MFXVideoENCODE_GetVideoParam(session(), &encoder), "reading the encoder's settings");
    coded_.resize(std::size_t{1000} * encoder.mfx.BufferSizeInKB *
                  std::max<mfxU16>(encoder.mfx.BRCParamMultiplier, 1));
    output_.exceptions(std::ios::failbit | std::ios::badbit);
    output_.open(settings.output, std::ios::binary);
  }

  /// Returns the number of frames written. Each stage is drained by passing it null.
  std::size_t run() {
    do {
      decode(input_.bitstream());
    } while (input_.read_more());
    decode(nullptr);
    while (scale(nullptr)) {
    }
    while (encode(nullptr)) {
    }
    output_.close();
    return frames_;
  }

 private:
  [[nodiscard]] mfxSession session() const { return session_.get(); }

  void open_session(VADisplay display, mfxFrameAllocator* allocator) {
    const mfxVariant hardware{.Type = MFX_VARIANT_TYPE_U32, .Data = {.U32 = MFX_IMPL_TYPE_HARDWARE}};
    const auto* property = reinterpret_cast<const mfxU8*>("mfxImplDescription.Impl");
    check(MFXSetConfigFilterProperty(MFXCreateConfig(loader_.get()), property, hardware),
          "choosing a runtime");
    mfxSession created = nullptr;
    check(MFXCreateSession(loader_.get(), 0, &created), "creating a session");
    session_.reset(created);
    check(MFXVideoCORE_SetHandle(session(), MFX_HANDLE_VA_DISPLAY, display), "setting the display");
    check(MFXVideoCORE_SetFrameAllocator(session(), allocator), "setting the allocator");
  }

  mfxVideoParam decoder_for(const std::string& path) {
    mfxVideoParam decoder{.AsyncDepth = async_depth, .IOPattern = MFX_IOPATTERN_OUT_VIDEO_MEMORY};
    decoder.mfx.CodecId = path.ends_with("265") || path.ends_with(".hevc") ? MFX_CODEC_HEVC : MFX_CODEC_AVC;
    mfxStatus status = MFX_ERR_MORE_DATA;
    while (status == MFX_ERR_MORE_DATA && input_.read_more()) {
      status = MFXVideoDECODE_DecodeHeader(session(), input_.bitstream(), &decoder);
    }
    check(status, "finding a header in " + path);
    if (mfxFrameInfo& info = decoder.mfx.FrameInfo; info.FrameRateExtN == 0 || info.FrameRateExtD == 0) {
      info.FrameRateExtN = 25;
      info.FrameRateExtD = 1;
    }
    return decoder;
  }

  static mfxVideoParam scaler_for(const mfxFrameInfo& in, const Settings& settings) {
    mfxVideoParam scaler{.AsyncDepth = async_depth,
                         .IOPattern = MFX_IOPATTERN_IN_VIDEO_MEMORY | MFX_IOPATTERN_OUT_VIDEO_MEMORY};
    scaler.vpp.In = in;
    mfxFrameInfo& out = scaler.vpp.Out;
    out.FourCC = MFX_FOURCC_NV12;
    out.ChromaFormat = MFX_CHROMAFORMAT_YUV420;
    out.PicStruct = MFX_PICSTRUCT_PROGRESSIVE;
    out.FrameRateExtN = in.FrameRateExtN;
    out.FrameRateExtD = in.FrameRateExtD;
    out.CropW = settings.width;
    out.CropH = settings.height;
    out.Width = (settings.width + 15) / 16 * 16;
    out.Height = (settings.height + 15) / 16 * 16;
    return scaler;
  }

  mfxVideoParam encoder_for(const mfxFrameInfo& in) {
    mfxVideoParam encoder{.AsyncDepth = async_depth, .IOPattern = MFX_IOPATTERN_IN_VIDEO_MEMORY};
    encoder.mfx.CodecId = MFX_CODEC_AVC;
    encoder.mfx.FrameInfo = in;
    encoder.mfx.RateControlMethod = MFX_RATECONTROL_CQP;
    encoder.mfx.QPI = encoder.mfx.QPP = encoder.mfx.QPB = 26;
    if (mfxFrameAllocRequest needs{};
        MFXVideoENCODE_QueryIOSurf(session(), &encoder, &needs) < MFX_ERR_NONE) {
      encoder.mfx.LowPower = MFX_CODINGOPTION_ON;  // Some drivers have no other encoder.
    }
    return encoder;
  }

  /// Decodes until more input is needed.
  void decode(mfxBitstream* bitstream) {
    for (;;) {
      mfxFrameSurface1* frame = nullptr;
      mfxSyncPoint done = nullptr;
      const mfxStatus status = when_device_is_free([&] {
        return MFXVideoDECODE_DecodeFrameAsync(session(), bitstream, decoded_->unused(), &frame, &done);
      });
      if (status == MFX_ERR_MORE_DATA) {
        return;
      }
      if (status != MFX_ERR_MORE_SURFACE && finished(status, done, "decoding")) {
        scale(frame);
      }
    }
  }

  /// `scale` and `encode` return whether a frame came out.
  bool scale(mfxFrameSurface1* frame) {
    mfxFrameSurface1* scaled = scaled_->unused();
    mfxSyncPoint done = nullptr;
    const mfxStatus status = when_device_is_free(
        [&] { return MFXVideoVPP_RunFrameVPPAsync(session(), frame, scaled, nullptr, &done); });
    if (!finished(status, done, "scaling")) {
      return false;
    }
    encode(scaled);
    return true;
  }

  bool encode(mfxFrameSurface1* frame) {
    mfxBitstream coded{.Data = coded_.data(), .MaxLength = static_cast<mfxU32>(coded_.size())};
    mfxSyncPoint done = nullptr;
    const mfxStatus status = when_device_is_free(
        [&] { return MFXVideoENCODE_EncodeFrameAsync(session(), nullptr, frame, &coded, &done); });
    if (!finished(status, done, "encoding")) {
      return false;
    }
    output_.write(reinterpret_cast<const char*>(coded.Data + coded.DataOffset), coded.DataLength);
    ++frames_;
    return true;
  }

  /// Waits for a stage's frame, if it has one.
  bool finished(mfxStatus status, mfxSyncPoint done, const std::string& step) {
    check(status == MFX_ERR_MORE_DATA ? MFX_ERR_NONE : status, step);
    if (done == nullptr) {
      return false;
    }
    status = MFXVideoCORE_SyncOperation(session(), done, sync_timeout_ms);
    check(status == MFX_WRN_IN_EXECUTION ? MFX_ERR_GPU_HANG : status, step);
    return true;
  }

  Input input_;
  std::ofstream output_;
  std::vector<mfxU8> coded_;
  std::size_t frames_ = 0;
  // The session comes last, so that it closes before its surfaces are freed.
  std::optional<Surfaces> decoded_;
  std::optional<Surfaces> scaled_;
  Owned<mfxLoader, MFXUnload> loader_{MFXLoad()};
  Owned<mfxSession, MFXClose> session_;
};

void transcode(const Settings& settings, tidepool::Bytes limit) {
  const Display display;
  const tidepool::Domain gpu = tidepool::vpl::domain_of(render_node);
  const tidepool::Budget budget{{.host = limit, .device = limit}};
  tidepool::vpl::FrameAllocator allocator{display.get(), gpu, budget};
  try {
    Transcoder transcoder{settings, display.get(), allocator.callbacks()};
    std::cout << "reserved " << budget.snapshot().reserved[gpu].count() << " bytes\n";
    const std::size_t frames = transcoder.run();
    std::cout << "created " << budget.snapshot().allocated[gpu].count() << " bytes\n";
    std::cout << "wrote " << frames << " frames\n";
  } catch (const std::runtime_error&) {
    if (const auto why = allocator.take_error()) {
      throw std::runtime_error{why->code + ": " + why->message};
    }
    throw;
  }
  std::cout << "kept " << budget.snapshot().reserved[gpu].count() << " bytes\n";
}

bool read_size(std::string_view text, Settings& into) {
  const auto read = [](std::string_view digits, mfxU16& side) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), side);
    return error == std::errc{} && end == digits.end() && digits.size() <= 4;
  };
  const std::size_t cross = text.find('x');
  return cross != std::string_view::npos && read(text.substr(0, cross), into.width) &&
         read(text.substr(cross + 1), into.height);
}

}  // namespace

int main(int argc, char** argv) try {
  Settings settings;
  const auto limit = argc == 5 ? tidepool::parse_bytes(argv[4]) : std::nullopt;
  if (!limit || !read_size(argv[3], settings)) {
    std::cerr << "usage: vpl_transcode IN.h264|IN.h265 OUT.h264 WIDTHxHEIGHT BUDGET\n";
    return 2;
  }
  settings.input = argv[1];
  settings.output = argv[2];
  transcode(settings, *limit);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
