test('manual', find_program('check'), args: meson.project_build_root(), env: built['vpl'] ? {} : {'TIDEPOOL_WITHOUT_INTEL': '1'}, protocol: 'tap', timeout: 900)
