site_name: rhirl_gym
site_description: Learn from a handful of demonstrations
strict: true
use_directory_urls: false  # so that the built site also opens from disk
exclude_docs: |
  *.py
  __pycache__/

nav:
  - Home: index.md
  - First steps: first-steps.md
  - How to:
      - Choose an agent: agents.md
      - Record, correct and watch: recording.md
      - Score and compare: comparing.md
      - Use your own environment: own-environment.md
      - Use continuous actions: continuous.md
      - Learn other rewards: rewards.md
      - Use apprenticeship learning: apprenticeship.md
      - Use Stable-Baselines3: sb3.md
      - Reproduce the papers: paper.md
      - Save time and memory: speed.md
  - Reference:
      - API: reference.md
      - Environments: environments.md
      - Spaces and wrappers: spaces.md
      - File formats: formats.md
      - Architecture: architecture.md
      - Citing: citing.md
  - Glossary: glossary.md
  - Results: results.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences:
      custom_fences:
        - {name: mermaid, class: mermaid, format: !!python/name:pymdownx.superfences.fence_code_format ""}
  - toc: {permalink: true, toc_depth: 3}

hooks: [docs/linked_files.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_", "!^(kind|restored|uses_candidates|own_parts|place|settings)$"]
            heading_level: 3
            inherited_members: true
            line_length: 88
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_if_no_docstring: true
            show_attribute_values: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
