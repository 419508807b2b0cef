libav_sources = files(
  'av.cpp',
  'captions.cpp',
  'file.cpp',
  'log.cpp',
  'nal_units.cpp',
)
