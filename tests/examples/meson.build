executable('transcode', 'transcode.cpp', dependencies: pipeline_dep, override_options: test_options)
executable('shared_budget', 'shared_budget.cpp', dependencies: plugin_dep, override_options: test_options)

test(
  'embedding',
  find_program('embedding'),
  args: meson.project_build_root(),
  depends: [pipeline_library, lean_module, gpu_trial_program],
  timeout: 300,
)

test(
  'pinned-example',
  executable('pinned', 'pinned.cpp', dependencies: pool_dep, override_options: test_options),
  env: fake_cuda_env,
  depends: fake_cuda,
)

if built['vpl']
  vpl_transcode_example = executable(
    'vpl_transcode',
    'vpl_transcode.cpp',
    dependencies: [vpl_allocator_dep, dependency('libva-drm', include_type: 'system')],
    override_options: test_options,
  )
endif
