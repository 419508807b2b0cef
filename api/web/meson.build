# The dashboard's files, as a header. The page is served at /, and the rest under /web/.
web_types = {
  'css': 'text/css; charset=utf-8',
  'html': 'text/html; charset=utf-8',
  'js': 'text/javascript; charset=utf-8',
  'svg': 'image/svg+xml',
}

web_rows = []
foreach name : [
  'announcer.js',
  'api.js',
  'archive.js',
  'chart.js',
  'dom.js',
  'domain-panel.js',
  'encoder-limits.js',
  'faults.js',
  'file-browser.js',
  'files.js',
  'format.js',
  'history.js',
  'icon.svg',
  'index.html',
  'job-card.js',
  'job-fields.js',
  'job-group.js',
  'job-list.js',
  'job-names.js',
  'live-plan.js',
  'main.js',
  'manifests.js',
  'memory-view.js',
  'node-table.js',
  'output-check.js',
  'plan-view.js',
  'poster.js',
  'result-controls.js',
  'results.js',
  'service-state.js',
  'sign-in.js',
  'slider-setting.js',
  'stream-player.js',
  'style.css',
  'submissions.js',
  'submit-form.js',
  'uploader.js',
  'viewer.js',
]
  path = name == 'index.html' ? '/' : '/web' / name
  text = import('fs').read(name)
  web_rows += 'WebFile{"' + path + '", "' + web_types[name.split('.')[-1]] + '", R"web(' + text + ')web"}'
endforeach

web_file_table = configure_file(
  input: 'file_table.h.in',
  output: 'file_table.h',
  configuration: {'FILES': ', '.join(web_rows)},
)
