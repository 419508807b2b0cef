harness_dep = dependency('gstreamer-check-1.0', include_type: 'system')
launch_dep = declare_dependency(
  link_with: static_library('launch', 'launch.cpp', dependencies: [lean_dep, gtest_dep], override_options: test_options),
  dependencies: [lean_dep, gtest_dep],
)

test(
  'element',
  executable(
    'element-tests',
    'budget_test.cpp',
    'growth_test.cpp',
    'lifecycle_test.cpp',
    'needs_test.cpp',
    dependencies: launch_dep,
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

test(
  'element-encoders',
  executable(
    'element-encoder-tests',
    'encoder_keyframe_test.cpp',
    'encoder_output_test.cpp',
    'encoder_protocol_test.cpp',
    'encoder_harness.cpp',
    dependencies: [launch_dep, clips_dep, harness_dep, dependency('libavutil', include_type: 'system')],
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

element_cuda_dep = [launch_dep, ffnvcodec_dep, dependency('gstreamer-app-1.0', include_type: 'system'), dependency('dl')]

test(
  'element-cuda',
  executable(
    'element-cuda-tests',
    'cuda_elements.cpp',
    'cuda_test.cpp',
    dependencies: element_cuda_dep,
    override_options: test_options,
  ),
  env: fake_cuda_env,
  depends: fake_cuda,
  protocol: 'gtest',
  timeout: 600,
)

# This test runs alone, because it fills the GPU and reads its free memory.
test(
  'element-cuda-device',
  executable(
    'element-cuda-device-tests',
    'cuda_device_test.cpp',
    dependencies: element_cuda_dep,
    override_options: test_options,
  ),
  is_parallel: false,
  protocol: 'gtest',
  timeout: 600,
)

if built['vpl']
  element_gpu_tests = executable('element-gpu-tests', 'va_encoder_test.cpp', 'va_test.cpp', 'vpl_test.cpp', dependencies: launch_dep, override_options: test_options)

  test(
    'element-gpu',
    on_render_node,
    args: element_gpu_tests,
    env: render_node_env,
    depends: render_node_library,
    protocol: 'gtest',
    timeout: 600,
  )

  test(
    'element-old-kernel',
    on_render_node,
    args: [element_gpu_tests, '--gtest_filter=Va.ObservedUsage*'],
    env: render_node_env + {'RENDER_NODE_FDINFO': '0'},
    depends: render_node_library,
    protocol: 'gtest',
  )

  # What an encoder holds depends on how soon the GPU finishes each frame.
  test(
    'element-slow-gpu',
    on_render_node,
    args: [element_gpu_tests, '--gtest_filter=*.NeedIsCovered*:*/VplEncoder.*'],
    env: render_node_env + {'RENDER_NODE_BATCH_US': '400'},
    depends: render_node_library,
    protocol: 'gtest',
    timeout: 600,
  )

  element_arc_tests = executable(
    'element-arc-tests',
    'vpl_arc_test.cpp',
    dependencies: [launch_dep, dependency('gstreamer-codecparsers-1.0', include_type: 'system')],
    override_options: test_options,
  )
  foreach name, batch_time : {'element-arc': '0', 'element-slow-arc': '400'}
    test(
      name,
      on_render_node,
      args: element_arc_tests,
      env: render_node_env + {'RENDER_NODE_GPU': 'dg2', 'RENDER_NODE_BATCH_US': batch_time},
      depends: render_node_library,
      protocol: 'gtest',
      timeout: 600,
    )
  endforeach
endif

test(
  'lean-pictures',
  executable(
    'lean-pictures-tests',
    'lean_converter_test.cpp',
    'lean_decoder_test.cpp',
    'lean_deinterlacer_test.cpp',
    'lean_libavcodec_test.cpp',
    'lean_slices_test.cpp',
    'lean_tone_mapper_test.cpp',
    dependencies: [
      launch_dep,
      harness_dep,
      dependency('libavcodec', include_type: 'system'),
      dependency('libavformat', include_type: 'system'),
      dependency('libavutil', include_type: 'system'),
    ],
    override_options: test_options,
  ),
  protocol: 'gtest',
  timeout: 600,
)

element_nvdec_tests = executable(
  'element-nvdec-tests',
  'lean_nvdec_test.cpp',
  dependencies: [launch_dep, dependency('dl')],
  override_options: test_options,
)
# This test runs alone, because it reads the GPU's free memory.
test('element-nvdec', element_nvdec_tests, is_parallel: false, protocol: 'gtest', timeout: 120)
test('element-nvdec-fake', element_nvdec_tests, env: fake_cuda_env, depends: fake_cuda, protocol: 'gtest', timeout: 120)
