drawing_sources = files(
  'ass_canvas.cpp',
  'ass_renderer.cpp',
  'bitmap_burner.cpp',
  'cue_reader.cpp',
  'drawing_memory.cpp',
  'drawings.cpp',
  'placement.cpp',
  'side_inputs.cpp',
  'still_image.cpp',
  'subtitle_burner.cpp',
  'text_burner.cpp',
)
# libass is not linked, but loaded when a job first needs it.
drawing_needs = [
  dependency('libass', include_type: 'system').partial_dependency(compile_args: true, includes: true),
  dependency('dl'),
]
