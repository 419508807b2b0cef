spec_sources = files(
  'audio_settings.cpp',
  'job.cpp',
  'terms.cpp',
  'video_settings.cpp',
)
