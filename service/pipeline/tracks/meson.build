tracks_sources = files(
  'audio_copy.cpp',
  'audio_decoder.cpp',
  'audio_encoder.cpp',
  'audio_gain.cpp',
  'audio_loss_counter.cpp',
  'frame_clock.cpp',
  'frame_rate_limiter.cpp',
  'gain_search.cpp',
  'jitter_filter.cpp',
  'loudness_meter.cpp',
  'subtitle_sink.cpp',
  'video_copy.cpp',
  'video_feed.cpp',
  'video_loss_counter.cpp',
  'video_output.cpp',
)

subdir('images')
