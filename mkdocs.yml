# `make docs` builds the manual into build/site. The pages are in docs/, and docs/index.md lists them in the same order.
site_name: robustbench
site_description: Measures how machine translation degrades on noisy input.
site_dir: build/site
use_directory_urls: false  # so that the pages also open from disk, without a server

theme:
  name: readthedocs
  highlightjs: false  # the theme would load it from the network
  navigation_depth: 2
extra_css: [manual.css]

hooks: [tools/manual.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Overview: index.md
  - Getting started:
      - first-run.md
      - tutorial.md
  - How-to guides:
      - running.md
      - data.md
      - reports.md
      - traffic.md
      - profile.md
      - break.md
      - compare.md
      - paper-tables.md
      - training.md
      - suites.md
      - clusters.md
      - extras.md
  - Extending:
      - extending.md
      - add-a-noiser.md
      - add-a-system.md
      - add-a-file-format.md
  - Reference:
      - commands.md
      - python.md
      - noise.md
      - systems.md
      - adapters.md
      - defences.md
      - metrics.md
      - checks.md
      - languages.md
      - formats.md
      - limits.md
      - glossary.md
  - Explanation:
      - statistics.md
      - results.md
      - papers.md
      - speed.md
