test('deployment', find_program('check'), args: meson.project_build_root(), timeout: 300)
