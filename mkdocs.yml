site_name: cocoeval-lite
site_dir: build/site
# Pages link to each other as files, so the site also opens without a server.
use_directory_urls: false

theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.
extra_css: [site.css]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Guides:
      - installing.md
      - usage.md
      - labels.md
      - thresholds.md
      - analysis.md
      - browsing.md
      - checkpoints.md
      - Slices: slices.md
      - Two models: diff.md
      - training.md
      - frameworks.md
      - Segmentation: segmentation.md
      - migration.md
      - Ultralytics' mAP: ultralytics.md
      - troubleshooting.md
  - Reference:
      - formats.md
      - protocols.md
      - benchmarks.md
      - people.md
      - Geometries: geometries.md
      - metrics.md
      - Options: options.md
      - Python API: api.md
      - warnings.md
  - About:
      - performance.md
      - architecture.md
