# A job's names and validation, and the output formats. This is a part of the pipeline library, and programs that load no
# codec link it alone.
job_definition_library = static_library(
  'job-definition',
  spec_sources,
  'cmaf_layout.cpp',
  'container.cpp',
  'dash_layout.cpp',
  'hls_layout.cpp',
  'shared_segments.cpp',
  'storyboard_layout.cpp',
  include_directories: pipeline_include,
  dependencies: [pool_dep, gpu_vendors_dep],
)

job_definition_dep = declare_dependency(link_with: job_definition_library, dependencies: files_dep)

# The part of the pipeline library that needs no codec, so that tests can link it alone. A program must not link both, since
# each has its own count of file activity.
storage_library = static_library(
  'storage',
  storage_sources,
  'destinations.cpp',
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

storage_dep = declare_dependency(link_with: storage_library, dependencies: job_definition_dep)

output_sources = files(
  'cmaf_target.cpp',
  'cmaf_track.cpp',
  'dash_manifest.cpp',
  'extract_check.cpp',
  'file_target.cpp',
  'hls_playlists.cpp',
  'image_targets.cpp',
  'index_room.cpp',
  'metadata.cpp',
  'mp4_edit.cpp',
  'muxer.cpp',
  'output_set.cpp',
  'packet_queue.cpp',
  'segmenter.cpp',
  'series_target.cpp',
  'storyboard_target.cpp',
  'track.cpp',
  'writer.cpp',
)
