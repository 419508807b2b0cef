clips_dep = declare_dependency(
  link_with: static_library('clips', 'clips.cpp', dependencies: [pipeline_dep, gtest_dep], override_options: test_options),
  dependencies: [pipeline_dep, gtest_dep],
)

test(
  'pipeline',
  executable(
    'pipeline-tests',
    'job_reservation_test.cpp',
    'calibration_test.cpp',
    'chain_test.cpp',
    'clocks_test.cpp',
    'media_root_test.cpp',
    'formats_test.cpp',
    'full_disk_test.cpp',
    'geometry_test.cpp',
    'ladder_test.cpp',
    'memory_test.cpp',
    'picture_test.cpp',
    'plan_test.cpp',
    'run_test.cpp',
    'session_test.cpp',
    'time_test.cpp',
    'tracks_test.cpp',
    dependencies: [clips_dep, files_dep, gst_dep, dependency('libavformat', include_type: 'system'), dependency('libavcodec', include_type: 'system')],
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-inputs',
  executable(
    'pipeline-input-tests',
    'audio_test.cpp',
    'damage_test.cpp',
    'edit_list_test.cpp',
    'metadata_test.cpp',
    cpp_args: '-DTIDEPOOL_TEST_DATA="@0@"'.format(meson.current_source_dir() / 'data'),
    dependencies: clips_dep,
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-copy',
  executable('pipeline-copy-tests', 'copy_test.cpp', dependencies: clips_dep, override_options: test_options),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-threads',
  executable('pipeline-threads-tests', 'threads_test.cpp', dependencies: [clips_dep, gst_dep], export_dynamic: true, override_options: test_options),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-seek',
  executable(
    'pipeline-seek-tests',
    'expected_length_test.cpp',
    'seek_test.cpp',
    dependencies: [clips_dep, gst_dep, dependency('dl')],
    override_options: test_options,
  ),
  env: fake_cuda_env,
  depends: fake_cuda,
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-dash',
  executable('pipeline-dash-tests', 'dash_test.cpp', dependencies: clips_dep, override_options: test_options),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-video',
  executable(
    'pipeline-video-tests',
    'graph_test.cpp',
    'video_settings_test.cpp',
    dependencies: [clips_dep, gst_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-audio',
  executable(
    'pipeline-audio-tests',
    'audio_formats_test.cpp',
    'loudness_test.cpp',
    'subtitle_files_test.cpp',
    dependencies: clips_dep,
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'pipeline-drawing',
  executable(
    'pipeline-drawing-tests',
    'burned_subtitles_test.cpp',
    'overlays_test.cpp',
    'side_inputs_test.cpp',
    dependencies: [clips_dep, files_dep, jobs_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

image_tests = executable(
  'pipeline-image-tests',
  'images_test.cpp',
  'images_gpu_test.cpp',
  dependencies: [clips_dep, dependency('dl')],
  override_options: test_options,
)
test('pipeline-images', image_tests, args: '--gtest_filter=Pictures.*', protocol: 'gtest', timeout: 600)
test(
  'pipeline-images-nvidia',
  image_tests,
  args: '--gtest_filter=PicturesOnNvidia.*',
  env: fake_cuda_env,
  depends: fake_cuda,
  protocol: 'gtest',
  timeout: 600,
)

if built['vpl']
  test(
    'pipeline-images-gpu',
    on_render_node,
    args: [image_tests, '--gtest_filter=PicturesOnIntel.*'],
    env: render_node_env,
    depends: [render_node_library, gpu_trial_program],
    protocol: 'gtest',
    timeout: 600,
  )

  test(
    'pipeline-gpu',
    on_render_node,
    args: executable('pipeline-gpu-tests', 'gpu_test.cpp', 'drawing_gpu_test.cpp', dependencies: clips_dep, override_options: test_options),
    env: render_node_env,
    depends: [render_node_library, gpu_trial_program],
    protocol: 'gtest',
    timeout: 600,
  )

  test(
    'pipeline-arc',
    on_render_node,
    args: executable('pipeline-arc-tests', 'arc_test.cpp', dependencies: clips_dep, override_options: test_options),
    env: render_node_env + {'RENDER_NODE_GPU': 'dg2', 'RENDER_NODE_BATCH_US': '400'},
    depends: [render_node_library, gpu_trial_program],
    protocol: 'gtest',
    timeout: 600,
  )
endif

if built['va']
  va_driver_tests = executable(
    'pipeline-va-driver-tests',
    'va_drivers_test.cpp',
    dependencies: [clips_dep, gst_dep, dependency('libva', include_type: 'system').partial_dependency(includes: true)],
    link_with: va_disguise_library,
    override_options: test_options,
  )
  foreach disguise, setup : {
    'intel': {'suite': 'Intel', 'gpu': 'tgl'},
    'mesa': {'suite': 'Mesa', 'gpu': 'tgl'},
    'meteor-lake': {'suite': 'MeteorLake', 'gpu': 'dg2'},
  }
    test(
      'pipeline-gpu-' + disguise,
      on_render_node,
      args: [va_driver_tests, '--gtest_filter=@0@.*'.format(setup['suite'])],
      env: render_node_env + {
        'LD_PRELOAD': va_disguise_library.full_path(),
        'VA_DISGUISE': disguise,
        'RENDER_NODE_GPU': setup['gpu'],
        'RENDER_NODE_BATCH_US': '2000',
        # Each plugin path has a registry of its own, so the elements found under a disguise reach no other test.
        'GST_PLUGIN_PATH': meson.current_build_dir() / disguise,
      },
      depends: [render_node_library, gpu_trial_program],
      protocol: 'gtest',
      timeout: 600,
    )
  endforeach
endif

if built['vpl']
  hdr_gpu_tests = executable(
    'pipeline-hdr-gpu-tests',
    'hdr_gpu_test.cpp',
    dependencies: [clips_dep, gst_dep],
    link_with: va_disguise_library,
    override_options: test_options,
  )
  foreach name, setup : {
    'tgl': {'filter': 'Memory/*:HdrOnIntel.*'},
    'dg2': {'filter': 'Memory/*', 'gpu': 'dg2'},
    'mesa': {'filter': 'HdrOnOtherDrivers.IsDecoded*', 'disguise': 'mesa'},
    'limited': {'filter': 'HdrOnOtherDrivers.*', 'disguise': 'limited'},
    'free': {'filter': 'HdrOnOtherDrivers.IsNotToneMapped*', 'driver': 'free'},
  }
    test(
      'pipeline-hdr-' + name,
      on_render_node,
      args: [hdr_gpu_tests, '--gtest_filter=' + setup['filter']],
      env: render_node_env + {
        'LD_PRELOAD': va_disguise_library.full_path(),
        'VA_DISGUISE': setup.get('disguise', 'intel'),
        'RENDER_NODE_GPU': setup.get('gpu', 'tgl'),
        'RENDER_NODE_DRIVER': setup.get('driver', 'full'),
        'GST_PLUGIN_PATH': meson.current_build_dir() / setup.get('disguise', 'intel'),
      },
      depends: [render_node_library, gpu_trial_program],
      protocol: 'gtest',
      timeout: 600,
    )
  endforeach
endif

test(
  'pipeline-nvidia',
  executable('pipeline-nvidia-tests', 'nvidia_test.cpp', 'nvidia_plan_test.cpp', dependencies: [clips_dep, gst_dep, jobs_dep, dependency('dl')], override_options: test_options),
  env: fake_cuda_env,
  depends: fake_cuda,
  protocol: 'gtest',
  timeout: 600,
)
