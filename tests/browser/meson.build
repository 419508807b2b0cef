test('browser', find_program('ladder'), args: [tidepool_program, meson.current_build_dir()], timeout: 900)

foreach suite : ['dashboard', 'form', 'list', 'files', 'results', 'nodes'] + (built['va'] ? ['gpu'] : [])
  test(
    suite == 'dashboard' ? suite : 'dashboard-' + suite,
    find_program('dashboard'),
    args: [tidepool_program, suite],
    env: suite == 'gpu' ? render_node_env : {},
    depends: [gpu_trial_program, plugin_module, render_node_library],
    timeout: 900,
  )
endforeach

test(
  'video-site',
  find_program('dashboard'),
  args: [tidepool_program, 'generated_client'],
  depends: [gpu_trial_program, plugin_module],
  timeout: 900,
)
