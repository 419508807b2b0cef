harness_paths = [
  '-DTIDEPOOL_PLUGINS="@0@"'.format(meson.project_build_root() / 'gst-plugin/elements'),
  '-DTIDEPOOL_PROGRAM="@0@"'.format(tidepool_program.full_path()),
  '-DTIDEPOOL_RENDER_NODE="@0@"'.format(render_node_library.full_path()),
  '-DTIDEPOOL_SOURCE="@0@"'.format(meson.project_source_root()),
]

harness_dep = declare_dependency(
  link_with: static_library(
    'harness',
    'harness.cpp',
    'process.cpp',
    cpp_args: harness_paths,
    dependencies: [http_client_dep, gtest_dep],
    override_options: test_options,
  ),
  compile_args: harness_paths,
  dependencies: [http_client_dep, gtest_dep],
)

e2e_tests = executable(
  'e2e-tests',
  'budget_test.cpp',
  'cli_test.cpp',
  'client_test.cpp',
  'contract_test.cpp',
  'durability_test.cpp',
  'files_test.cpp',
  'gpu_test.cpp',
  'serve_command_test.cpp',
  'service_test.cpp',
  'terminal_test.cpp',
  'worker_test.cpp',
  dependencies: [harness_dep, http_dep, jobs_dep, job_definition_dep, postgres_server_dep],
  override_options: test_options,
)

test(
  'e2e',
  e2e_tests,
  depends: [tidepool_program, manual_files, gpu_trial_program, plugin_module, render_node_library],
  protocol: 'gtest',
  timeout: 1200,
)

greedy_encoder = shared_module(
  'greedy-encoder',
  'greedy_encoder.cpp',
  dependencies: dependency('libavcodec', include_type: 'system').partial_dependency(compile_args: true, includes: true),
  override_options: ['b_sanitize=none'],
)

test(
  'measurements',
  executable(
    'measurement-tests',
    'measurement_test.cpp',
    cpp_args: '-DTIDEPOOL_GREEDY_ENCODER="@0@"'.format(greedy_encoder.full_path()),
    dependencies: [harness_dep, job_definition_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, gpu_trial_program, greedy_encoder, render_node_library],
  protocol: 'gtest',
  timeout: 600,
)

test(
  'floors',
  executable(
    'floor-tests',
    'drawing_floor_test.cpp',
    'floor_test.cpp',
    'images_floor_test.cpp',
    dependencies: [harness_dep, job_definition_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, plugin_module],
  protocol: 'gtest',
  timeout: 1200,
)

test(
  'cluster',
  executable(
    'cluster-tests',
    'cluster_test.cpp',
    dependencies: [harness_dep, http_dep, job_definition_dep, postgres_server_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, gpu_trial_program, plugin_module, render_node_library],
  protocol: 'gtest',
  timeout: 600,
)

test(
  'batch-and-transfers',
  executable(
    'batch-tests',
    'batch_test.cpp',
    'transfer_test.cpp',
    dependencies: [harness_dep, job_definition_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, plugin_module],
  protocol: 'gtest',
  timeout: 600,
)
