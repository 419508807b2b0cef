pipeline_include = include_directories('include')

subdir('storage')
subdir('spec')

pipeline_sources = [
  'backends/candidate.cpp',
  'backends/common/coefficients.cpp',
  'backends/common/cpu_stages.cpp',
  'backends/common/decoder_memory.cpp',
  'backends/common/memory_model.cpp',
  'backends/common/pool_chain.cpp',
  'backends/devices.cpp',
  'backends/engine.cpp',
  'backends/engines.cpp',
  'backends/gpu_family.cpp',
  'backends/software/encoder_memory.cpp',
  'backends/software/software.cpp',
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
  'plan/measurements/calibration.cpp',
  'plan/measurements/job_kind.cpp',
  'plan/measurements/store.cpp',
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
  'plan/execution_plan.cpp',
  'plan/channel_layouts.cpp',
  'plan/common_overheads.cpp',
  'plan/kept_metadata.cpp',
  'plan/fitting.cpp',
  'plan/index_memory.cpp',
  'plan/picture.cpp',
  'plan/plan.cpp',
  'plan/selection.cpp',
  'run/job_reservation.cpp',
  'run/bus_messages.cpp',
  'run/feeder.cpp',
  'run/gpu_monitor.cpp',
  'run/memory_monitor.cpp',
  'run/refit_loop.cpp',
  'run/replanner.cpp',
  'run/run.cpp',
  'run/session.cpp',
  'run/supervisor.cpp',
  'run/tmpfs_charge.cpp',
  'run/transcoder.cpp',
  'run/loss_policy.cpp',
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
    'backends/va/encoder.cpp',
    'backends/va/repairs.cpp',
    'backends/vaapi/deinterlacing.cpp',
    'backends/vaapi/devices.cpp',
    'backends/vaapi/driver_memory.cpp',
    'backends/vaapi/family.cpp',
    'backends/vaapi/gpu.cpp',
    'backends/vaapi/gpu_stages.cpp',
    'backends/vaapi/keyframe_labels.cpp',
    'backends/vaapi/repairs.cpp',
    'backends/vaapi/standby.cpp',
    'backends/vaapi/trial.cpp',
    'backends/vaapi/va_driver.cpp',
  ]
  pipeline_needs += dependency('libva', include_type: 'system')
endif
if built['vpl']
  pipeline_sources += ['backends/vpl/encoder.cpp', 'backends/vpl/memory.cpp']
  pipeline_needs += dependency('vpl', include_type: 'system').partial_dependency(compile_args: true, includes: true)
endif
if built['cuda']
  pipeline_sources += [
    'backends/nvidia/devices.cpp',
    'backends/nvidia/family.cpp',
    'backends/nvidia/memory.cpp',
    'backends/nvidia/nvidia.cpp',
    'backends/nvidia/speed.cpp',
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
    'backends/vaapi/trial_main.cpp',
    dependencies: [pipeline_dep, plugin_dep],
    install: true,
    install_dir: get_option('libdir') / 'tidepool',
    install_rpath: '$ORIGIN/..',
  )
endif

install_subdir('include/tidepool', install_dir: get_option('includedir'))
pkgconfig.generate(pipeline_library, description: 'Probe, plan and run transcodes', requires: pool_library)
