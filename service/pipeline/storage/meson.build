# Plain C++, since the serving process clears up after workers and does not link the pipeline library.
files_dep = declare_dependency(
  link_with: static_library(
    'files',
    'address.cpp',
    'delivery.cpp',
    'destination.cpp',
    'folder.cpp',
    'ladder_folder.cpp',
    'places.cpp',
    'publication.cpp',
    'receipt.cpp',
    'root.cpp',
    'shipment.cpp',
    include_directories: pipeline_include,
    dependencies: pool_dep,
  ),
)
