gpu_vendor_sources += files('vendor.cpp')

if built['cuda']
  built_gpu_folders += 'nvidia'
  backend_sources += files('backend.cpp', 'engine.cpp', 'memory.cpp', 'speed.cpp')
endif
