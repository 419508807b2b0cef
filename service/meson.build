subdir('pipeline')
if not built['service']
  subdir_done()
endif

# The layers below use the pipeline's types but leave linking it to the program, so their tests need no GStreamer.
pipeline_headers_dep = declare_dependency(include_directories: pipeline_include, dependencies: pool_dep)

subdir('wire')
subdir('net')
subdir('queue')
subdir('node')
subdir('worker')
subdir('net/webhooks')
subdir('net/remote')
