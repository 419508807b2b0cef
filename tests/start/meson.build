call_log = shared_module('call-log', 'call_log.cpp', dependencies: dependency('dl'), override_options: ['b_sanitize=none'])

test(
  'start',
  executable(
    'start-tests',
    '../remote/servers.cpp',
    'caches_test.cpp',
    'inputs_test.cpp',
    'trials_test.cpp',
    cpp_args: '-DTIDEPOOL_CALL_LOG="@0@"'.format(call_log.full_path()),
    dependencies: [harness_dep, jobs_dep, pipeline_dep, postgres_server_dep, remote_dep],
    override_options: test_options,
  ),
  depends: [tidepool_program, gpu_trial_program, call_log, render_node_library],
  protocol: 'gtest',
  timeout: 600,
)
