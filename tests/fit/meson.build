fit_dep = declare_dependency(
  link_with: static_library(
    'fit',
    'decoder_points.cpp',
    'encoder_points.cpp',
    'least_squares.cpp',
    dependencies: [pipeline_dep, lean_dep],
  ),
  dependencies: [pipeline_dep, lean_dep],
)

fit_measure = executable('fit-measure', 'measure.cpp', dependencies: lean_dep, export_dynamic: true, override_options: test_options)

executable(
  'fit-models',
  'main.cpp',
  cpp_args: '-DTIDEPOOL_MEASURE="@0@"'.format(fit_measure.full_path()),
  dependencies: fit_dep,
  override_options: test_options,
)

test(
  'fit',
  executable(
    'fit-tests',
    'coefficients_test.cpp',
    'least_squares_test.cpp',
    dependencies: [fit_dep, gtest_dep],
    override_options: test_options,
  ),
  protocol: 'gtest',
)
