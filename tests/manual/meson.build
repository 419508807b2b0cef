test('manual', find_program('check'), args: meson.project_build_root(), protocol: 'tap', timeout: 900)
