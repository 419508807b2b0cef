gpu_vendor_sources += files('vendor.cpp')

if built['va']
  built_gpu_folders += 'vaapi'
  backend_sources += files(
    'backend.cpp',
    'capability_probe.cpp',
    'decoder.cpp',
    'deinterlacing.cpp',
    'devices.cpp',
    'driver_memory.cpp',
    'encoder.cpp',
    'encoder_workarounds.cpp',
    'filters.cpp',
    'geometry.cpp',
    'gpu.cpp',
    'gpu_finding.cpp',
    'keyframe_labels.cpp',
    'tone_mapping.cpp',
    'va_encoder.cpp',
  )
  backend_needs += dependency('libva', include_type: 'system')
  backend_programs += {'tidepool-gpu-trial': files('capability_probe_main.cpp')}
endif

if built['vpl']
  backend_sources += files('vpl_encoder.cpp')
  backend_needs += dependency('vpl', include_type: 'system').partial_dependency(compile_args: true, includes: true)
endif
