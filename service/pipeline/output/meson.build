# The part of the pipeline library that needs no codec, so that tests can link it alone. A program must not link both, since
# each has its own count of file activity.
storage_library = static_library(
  'storage',
  storage_sources,
  'destinations.cpp',
  'hls_layout.cpp',
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

storage_dep = declare_dependency(link_with: storage_library, dependencies: files_dep)

output_sources = files(
  'check_outputs.cpp',
  'codec_string.cpp',
  'file_target.cpp',
  'fonts.cpp',
  'hls_playlists.cpp',
  'hls_target.cpp',
  'metadata.cpp',
  'muxer.cpp',
  'output_set.cpp',
  'packet_queue.cpp',
  'segmenter.cpp',
  'track.cpp',
  'writer.cpp',
)
