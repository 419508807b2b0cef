test(
  'chaos',
  executable(
    'chaos-test',
    'chaos_test.cpp',
    'client.cpp',
    'fault_injector.cpp',
    'files.cpp',
    'output_watch.cpp',
    'process_handle.cpp',
    'test_jobs.cpp',
    dependencies: [harness_dep, job_definition_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, gpu_trial_program, plugin_module],
  protocol: 'gtest',
  timeout: 1200,
)
