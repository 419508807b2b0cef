gtest_dep = [dependency('gtest_main', include_type: 'system'), dependency('gmock', include_type: 'system')]

# Tests are compiled without optimisation, which halves their build time.
test_options = ['optimization=0']

# Whatever else the machine is doing must not make pools shrink in the middle of a test.
# One test's jobs must not change another's plans.
# Meson would fill unused memory with a random byte. x264 0.164 reads some with AVX-512, so the tests' clips would vary.
add_test_setup(
  'calm',
  env: {'MEMORY_PRESSURE_WATCH': '/dev/null', 'TIDEPOOL_MEASUREMENTS': 'off', 'SVT_LOG': '1', 'MALLOC_PERTURB_': '165'},
  exclude_suites: 'install-more',
  is_default: true,
)

subdir('support/cuda')
subdir('support/render-node')
if built['va']
  subdir('support/va-disguise')
endif
subdir('pipeline')
subdir('gst-plugin')
subdir('pool')
subdir('support/service')
subdir('service')
subdir('api')
subdir('e2e')
subdir('remote')
subdir('start')
subdir('chaos')
subdir('fuzz')
subdir('browser')
subdir('deployment')
subdir('install')
subdir('bench')
subdir('fit')
subdir('examples')
subdir('layers')
subdir('manual')

if built['vpl']
  subdir('intel')
  subdir('vpl')
endif
