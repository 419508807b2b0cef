# What the serving process and the remote module need too. Neither links the pipeline library.
files_dep = declare_dependency(
  link_with: static_library(
    'files',
    '../spec/location.cpp',
    'conflicts.cpp',
    'destination.cpp',
    'file_stamp.cpp',
    'folder.cpp',
    'package.cpp',
    'receipt.cpp',
    'root.cpp',
    'series.cpp',
    include_directories: pipeline_include,
    dependencies: pool_dep,
  ),
)

storage_sources = files(
  '../file_io.cpp',
  'file_source.cpp',
  'local_series.cpp',
  'local_storage.cpp',
  'local_transaction.cpp',
  'publication.cpp',
  'staged_file.cpp',
  'stores.cpp',
)
