pipeline_include = include_directories('include')

pipeline_library = shared_library(
  'tidepool-pipeline',
  'allowance.cpp',
  'av_reader.cpp',
  'blueprint.cpp',
  'container.cpp',
  'file_header.cpp',
  'demuxer.cpp',
  'devices.cpp',
  'element_spec.cpp',
  'engine.cpp',
  'engines/common/cpu_stages.cpp',
  'engines/common/driver_memory.cpp',
  'engines/common/gpu.cpp',
  'engines/common/gpu_stages.cpp',
  'engines/common/pool_chain.cpp',
  'engines/common/trial.cpp',
  'engines/engines.cpp',
  'engines/software/software.cpp',
  'engines/software/x264.cpp',
  'engines/software/x265.cpp',
  'engines/va/encoder.cpp',
  'engines/va/repairs.cpp',
  'engines/vpl/encoder.cpp',
  'frame_clock.cpp',
  'graph.cpp',
  'job.cpp',
  'meter.cpp',
  'parameter_sets.cpp',
  'picture.cpp',
  'plan.cpp',
  'probe.cpp',
  'repairs.cpp',
  'run.cpp',
  'staged_file.cpp',
  'standby.cpp',
  'track.cpp',
  'transcoder.cpp',
  'verify.cpp',
  include_directories: pipeline_include,
  dependencies: [
    plugin_dep,
    vpl_dep.partial_dependency(compile_args: true, includes: true),
    dependency('libva', include_type: 'system'),
    dependency('gstreamer-audio-1.0', include_type: 'system'),
    dependency('gstreamer-codecparsers-1.0', include_type: 'system'),
    dependency('libavformat', include_type: 'system'),
    dependency('libavcodec', include_type: 'system'),
    dependency('libavutil', include_type: 'system'),
  ],
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)

pipeline_dep = declare_dependency(
  link_with: pipeline_library,
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

gpu_trial_program = executable(
  'tidepool-gpu-trial',
  'engines/common/trial_main.cpp',
  dependencies: [pipeline_dep, plugin_dep],
  install: true,
  install_dir: get_option('libdir') / 'tidepool',
  install_rpath: '$ORIGIN/..',
)

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(pipeline_library, description: 'Probe, plan and run transcodes', requires: pool_library)
