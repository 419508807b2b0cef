pipeline_include = include_directories('include')

foreach folder : ['storage', 'backends', 'spec', 'libav', 'input', 'drawing', 'tracks', 'output']
  subdir(folder)
endforeach

pipeline_sources = [
  'graph/element_spec.cpp',
  'graph/graph.cpp',
  'graph/workarounds.cpp',
  'plan/audio_format.cpp',
  'plan/audio_memory.cpp',
  'plan/audio_rates.cpp',
  'plan/channel_layouts.cpp',
  'plan/common_overheads.cpp',
  'plan/copy_rules.cpp',
  'plan/execution_plan.cpp',
  'plan/fitting.cpp',
  'plan/kept_metadata.cpp',
  'plan/picture.cpp',
  'plan/plan.cpp',
  'plan/probe_findings.cpp',
  'plan/saved_probe.cpp',
  'plan/select_audio.cpp',
  'plan/select_images.cpp',
  'plan/select_subtitles.cpp',
  'plan/select_video.cpp',
  'plan/selection.cpp',
  'plan/measurements/calibration.cpp',
  'plan/measurements/job_kind.cpp',
  'plan/measurements/store.cpp',
  'run/feeder.cpp',
  'run/gpu_monitor.cpp',
  'run/image_outputs.cpp',
  'run/job_reservation.cpp',
  'run/loss_policy.cpp',
  'run/loudness_passes.cpp',
  'run/memory_monitor.cpp',
  'run/refit_loop.cpp',
  'run/replanner.cpp',
  'run/run.cpp',
  'run/session.cpp',
  'run/supervisor.cpp',
  'run/transcoder.cpp',
  'run/video_copies.cpp',
]
pipeline_needs = [
  files_dep,
  lean_dep,
  dependency('gstreamer-codecparsers-1.0', include_type: 'system'),
  dependency('gstreamer-tag-1.0', include_type: 'system'),
  dependency('libavformat', include_type: 'system'),
  dependency('libavcodec', include_type: 'system'),
  dependency('libavutil', include_type: 'system'),
  dependency('libswresample', include_type: 'system'),
]

pipeline_library = shared_library(
  'tidepool-pipeline',
  pipeline_sources + backend_sources + libav_sources + input_sources + drawing_sources + tracks_sources + output_sources,
  include_directories: pipeline_include,
  link_whole: [job_definition_library, storage_library],
  dependencies: pipeline_needs + backend_needs + drawing_needs + gpu_vendors_dep,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: '1',
  install: true,
  install_rpath: '$ORIGIN',
)

pipeline_dep = declare_dependency(
  link_with: pipeline_library,
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

gpu_trial_program = []
foreach name, sources : backend_programs
  gpu_trial_program += executable(
    name,
    sources,
    dependencies: [pipeline_dep, plugin_dep],
    install: true,
    install_dir: get_option('libdir') / 'tidepool',
    install_rpath: '$ORIGIN/..',
  )
endforeach

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(pipeline_library, description: 'Probe, plan and run transcodes', requires: pool_library)
