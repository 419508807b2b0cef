tracks_sources += files(
  'contrast.cpp',
  'frame_picker.cpp',
  'gop_skipper.cpp',
  'image_encoder.cpp',
  'image_writer.cpp',
)
