test('layers', find_program('includes'))
test('public-headers', find_program('headers'), args: meson.get_compiler('cpp').cmd_array(), timeout: 300)
