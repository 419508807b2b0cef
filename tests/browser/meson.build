test('browser', find_program('ladder'), args: [tidepool_program, meson.current_build_dir()], timeout: 900)
