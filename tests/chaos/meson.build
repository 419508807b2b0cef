test(
  'chaos',
  executable(
    'chaos-test',
    'chaos_test.cpp',
    'client.cpp',
    'files.cpp',
    'orders.cpp',
    'output_watch.cpp',
    'saboteur.cpp',
    'victim.cpp',
    dependencies: [harness_dep, job_definition_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, gpu_trial_program, plugin_module],
  protocol: 'gtest',
  timeout: 1200,
)
