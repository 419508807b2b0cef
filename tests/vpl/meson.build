vpl_allocator_tests = executable(
  'vpl-allocator-tests',
  'allocator_test.cpp',
  'example_test.cpp',
  cpp_args: '-DVPL_TRANSCODE="@0@"'.format(vpl_transcode_example.full_path()),
  dependencies: [vpl_allocator_dep, gtest_dep, dependency('libva-drm', include_type: 'system')],
  override_options: test_options,
)

# An integrated GPU and a discrete one lay their surfaces out differently.
foreach gpu : ['tgl', 'dg2']
  test(
    'vpl-allocator-' + gpu,
    on_render_node,
    args: vpl_allocator_tests,
    env: render_node_env + {'RENDER_NODE_GPU': gpu},
    depends: [render_node_library, vpl_transcode_example],
    protocol: 'gtest',
    timeout: 600,
  )
endforeach
