executable('transcode', 'transcode.cpp', dependencies: pipeline_dep, override_options: test_options)

test('installed', find_program('installed'), args: meson.project_build_root(), timeout: 300)
