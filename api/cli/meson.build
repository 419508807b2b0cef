# Reading flags and configuration files, apart from the program so that it can be tested alone.
cli_options_dep = declare_dependency(
  link_with: static_library(
    'options',
    'config.cpp',
    'options.cpp',
    dependencies: [wire_dep, dependency('tomlplusplus', include_type: 'system')],
  ),
  dependencies: wire_dep,
)
