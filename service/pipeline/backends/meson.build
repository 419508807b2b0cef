# The GPU back ends, in the order that the engine `auto` tries them.
gpu_folders = ['vaapi', 'nvidia']

# Each folder's meson.build adds to these.
backend_sources = files('chain_builder.cpp', 'chain_writer.cpp', 'decoder_choice.cpp', 'engine_choice.cpp', 'gpu_backend.cpp', 'hdr10.cpp', 'image_branch.cpp', 'video_chain.cpp')
backend_needs = []
# The sources of helper programs, by the program's name. The programs are installed beside the library.
backend_programs = {}
gpu_vendor_sources = files('gpu_vendor.cpp')
built_gpu_folders = []

foreach folder : ['filters', 'software'] + gpu_folders
  subdir(folder)
endforeach

# gpu_backend.cpp and gpu_vendor.cpp make their lists with these macros.
folder_macros = configuration_data()
foreach name, folders : {'GPU_FOLDER': gpu_folders, 'BUILT_GPU_FOLDER': built_gpu_folders}
  calls = ''
  foreach folder : folders
    calls += ' DO(@0@)'.format(folder)
  endforeach
  folder_macros.set('TIDEPOOL_FOR_EACH_@0@(DO)'.format(name), calls)
endforeach
configure_file(output: 'gpu_folders.h', configuration: folder_macros)

# Plain C++, because the serving process needs it and does not link the pipeline library.
gpu_vendors_dep = declare_dependency(
  link_with: static_library('gpu-vendors', gpu_vendor_sources, include_directories: pipeline_include, dependencies: pool_dep),
)
