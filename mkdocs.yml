# `make docs` builds this. The hook finds the pages, the public names and the notebooks, and makes the navigation.
site_name: isopure-pm
site_dir: build/site
use_directory_urls: false  # so that the site opens from disk
strict: true
hooks: [scripts/build_site.py]
watch: [README.md, isopure_pm, notebooks]

validation:
  anchors: warn
  omitted_files: warn  # a page that the README's tables lack
  unrecognized_links: warn

theme:
  name: material
  font: false  # fetch nothing
  palette: {primary: teal, accent: teal}
  features: [navigation.sections, navigation.footer, content.code.copy]

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options:
              warn_missing_types: false
              warn_unknown_params: false  # one entry may describe two: "tumors, normals: ..."
              returns_multiple_items: false
              returns_named_value: false
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_signature_annotations: true
            show_source: false
            show_symbol_type_heading: true
