site_name: chainofimages
site_description: Let any vision-language model think with pictures.
theme:
  name: material
  font: false
  palette:
    primary: blue grey
    accent: deep orange
  features: [content.code.copy, navigation.footer, navigation.sections]
extra_css: [site.css]
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            filters: ["!^_"]
            docstring_section_style: list
nav:
  - Start here: index.md
  - How it works: how-it-works.md
  - When pictures help: when-pictures-help.md
  - Guides:
      - Connect your VLM: vlms.md
      - In an application: applications.md
      - Serve it as a model: server.md
      - Plug in an SVG model: svg-models.md
      - Paint a scene: scenes.md
      - Write a backend: backends.md
      - In an agent: agents.md
      - PDFs, scans and photos: images.md
      - Tables and diagrams: data.md
  - Research:
      - Evaluate: evaluation.md
      - Train a model: training.md
      - Geometry: geometry.md
      - Chess: chess.md
      - Results: results.md
  - Reference:
      - Limits and safety: limits.md
      - Compatibility: compatibility.md
      - Architecture: architecture.md
      - API: api.md
      - Commands: commands.md
