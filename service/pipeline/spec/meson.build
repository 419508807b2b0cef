spec_sources = files(
  'audio_settings.cpp',
  'images.cpp',
  'job.cpp',
  'terms.cpp',
  'video_settings.cpp',
)
