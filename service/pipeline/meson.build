pipeline_include = include_directories('include')

subdir('files')
subdir('definition')

pipeline_sources = [
  'engines/candidate.cpp',
  'engines/common/coefficients.cpp',
  'engines/common/cpu_stages.cpp',
  'engines/common/decoder_memory.cpp',
  'engines/common/memory_model.cpp',
  'engines/common/pool_chain.cpp',
  'engines/devices.cpp',
  'engines/engine.cpp',
  'engines/engines.cpp',
  'engines/gpu_family.cpp',
  'engines/software/encoder_memory.cpp',
  'engines/software/software.cpp',
  'file_io.cpp',
  'graph/element_spec.cpp',
  'graph/graph.cpp',
  'graph/repairs.cpp',
  'input/byte_reader.cpp',
  'input/channel_sampler.cpp',
  'input/demuxer.cpp',
  'input/demuxer_memory.cpp',
  'input/dynamic_hdr.cpp',
  'input/edit_list.cpp',
  'input/file_source.cpp',
  'input/header.cpp',
  'input/input_format.cpp',
  'input/length.cpp',
  'input/matroska_header.cpp',
  'input/memory_ceiling.cpp',
  'input/missing_samples.cpp',
  'input/mp4_header.cpp',
  'input/packet_source.cpp',
  'input/parameter_sets.cpp',
  'input/probe.cpp',
  'input/program_map.cpp',
  'input/projection.cpp',
  'input/read_account.cpp',
  'input/reader.cpp',
  'input/skipped_bytes.cpp',
  'input/survey.cpp',
  'input/telemetry.cpp',
  'input/timeline.cpp',
  'input/transport_filter.cpp',
  'input/video_caps.cpp',
  'input/video_survey.cpp',
  'input/video_timecode.cpp',
  'libav/av.cpp',
  'libav/captions.cpp',
  'libav/file.cpp',
  'libav/log.cpp',
  'libav/nal_units.cpp',
  'libav/times.cpp',
  'measuring/calibration.cpp',
  'measuring/job_kind.cpp',
  'measuring/store.cpp',
  'output/check_outputs.cpp',
  'output/file_target.cpp',
  'output/fonts.cpp',
  'output/hls_target.cpp',
  'output/labels.cpp',
  'output/muxer.cpp',
  'output/packet_queue.cpp',
  'output/playlists.cpp',
  'output/remote_folder.cpp',
  'output/segmenter.cpp',
  'output/staged_file.cpp',
  'output/staged_folder.cpp',
  'output/track.cpp',
  'output/writer.cpp',
  'planning/blueprint.cpp',
  'planning/channel_layouts.cpp',
  'planning/common_overheads.cpp',
  'planning/extras.cpp',
  'planning/fitting.cpp',
  'planning/index_memory.cpp',
  'planning/picture.cpp',
  'planning/plan.cpp',
  'planning/selection.cpp',
  'running/allowance.cpp',
  'running/bus_messages.cpp',
  'running/feeder.cpp',
  'running/gpu_watch.cpp',
  'running/memory_watch.cpp',
  'running/replanner.cpp',
  'running/run.cpp',
  'running/supervisor.cpp',
  'running/tmpfs_charge.cpp',
  'running/transcoder.cpp',
  'running/verdict.cpp',
  'tracks/audio_account.cpp',
  'tracks/audio_copy.cpp',
  'tracks/audio_decoder.cpp',
  'tracks/audio_encoder.cpp',
  'tracks/cue_flattener.cpp',
  'tracks/frame_clock.cpp',
  'tracks/jitter_filter.cpp',
  'tracks/resampler.cpp',
  'tracks/subtitle_converter.cpp',
  'tracks/subtitles.cpp',
  'tracks/video_account.cpp',
  'tracks/video_feed.cpp',
  'tracks/video_output.cpp',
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

if built['va']
  pipeline_sources += [
    'engines/va/encoder.cpp',
    'engines/va/repairs.cpp',
    'engines/vaapi/deinterlacing.cpp',
    'engines/vaapi/devices.cpp',
    'engines/vaapi/driver_memory.cpp',
    'engines/vaapi/family.cpp',
    'engines/vaapi/gpu.cpp',
    'engines/vaapi/gpu_stages.cpp',
    'engines/vaapi/keyframe_labels.cpp',
    'engines/vaapi/repairs.cpp',
    'engines/vaapi/standby.cpp',
    'engines/vaapi/trial.cpp',
    'engines/vaapi/va_driver.cpp',
  ]
  pipeline_needs += dependency('libva', include_type: 'system')
endif
if built['vpl']
  pipeline_sources += ['engines/vpl/encoder.cpp', 'engines/vpl/memory.cpp']
  pipeline_needs += dependency('vpl', include_type: 'system').partial_dependency(compile_args: true, includes: true)
endif
if built['cuda']
  pipeline_sources += [
    'engines/nvidia/devices.cpp',
    'engines/nvidia/family.cpp',
    'engines/nvidia/memory.cpp',
    'engines/nvidia/nvidia.cpp',
    'engines/nvidia/speed.cpp',
  ]
endif

pipeline_library = shared_library(
  'tidepool-pipeline',
  pipeline_sources,
  include_directories: pipeline_include,
  link_whole: job_definition_library,
  dependencies: pipeline_needs,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
  link_depends: 'exports.map',
  soversion: soversion,
  install: true,
  install_rpath: '$ORIGIN',
)

pipeline_dep = declare_dependency(
  link_with: pipeline_library,
  include_directories: pipeline_include,
  dependencies: pool_dep,
)

gpu_trial_program = []
if built['va']
  gpu_trial_program = executable(
    'tidepool-gpu-trial',
    'engines/vaapi/trial_main.cpp',
    dependencies: [pipeline_dep, plugin_dep],
    install: true,
    install_dir: get_option('libdir') / 'tidepool',
    install_rpath: '$ORIGIN/..',
  )
endif

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(pipeline_library, description: 'Probe, plan and run transcodes', requires: pool_library)
