# Preloaded into programs that were not built with a sanitizer, so it has none itself.
va_disguise_library = shared_library(
  'va-disguise',
  'disguise.cpp',
  include_directories: root_include,
  dependencies: [
    dependency('libva', include_type: 'system').partial_dependency(compile_args: true, includes: true),
    dependency('dl'),
  ],
  override_options: ['b_sanitize=none'],
)
