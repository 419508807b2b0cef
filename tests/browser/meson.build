test('browser', find_program('ladder'), args: [tidepool_program, meson.current_build_dir()], timeout: 900)
test(
  'dashboard',
  find_program('dashboard'),
  args: tidepool_program,
  depends: [gpu_trial_program, plugin_module],
  timeout: 900,
)
