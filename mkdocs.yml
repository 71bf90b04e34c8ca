# `mkdocs serve` shows the manual as a site, and `mkdocs build` writes it to build/site.
site_name: Handrail
site_dir: build/site
use_directory_urls: false # so that the built pages also open from a folder
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another host
  navigation_depth: 3
extra_css: [site.css]
hooks: [scripts/site_hooks.py]
watch: [src, CHANGELOG.md]

markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options: # tests/test_reference.py assumes these defaults too
            filters: ["!^_"]
            inherited_members: true
            merge_init_into_class: true
            members_order: source
            group_by_category: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_labels: false
            show_bases: false
            show_overloads: false
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            line_length: 80
            docstring_section_style: list
            docstring_options: {ignore_init_summary: true}

nav:
  - index.md
  - Guide:
      - guide/first-agent.md
      - guide/approvals.md
      - guide/rules.md
      - guide/own-data.md
      - guide/production.md
      - support-agent.md
      - tutorial.md
      - glossary.md
  - Agents:
      - tools.md
      - runs.md
      - types.md
      - models.md
      - cost.md
  - Control:
      - approvals.md
      - notifications.md
      - rules.md
      - tenants.md
      - later.md
      - grounding.md
  - Your data and other systems:
      - toolbox.md
      - import.md
      - openapi.md
      - mcp-tools.md
      - mcp.md
      - gate.md
  - Running a service:
      - console.md
      - http-api.md
      - ag-ui.md
      - deployment.md
      - monitoring.md
      - windows.md
      - journal.md
      - audit.md
  - Finding faults:
      - eval.md
      - checks.md
      - findings.md
  - Reference:
      - cli.md
      - handrail: reference/handrail.md
      - handrail.events: reference/events.md
      - handrail.policy: reference/policy.md
      - handrail.testing: reference/testing.md
      - handrail.models: reference/models.md
      - handrail.toolbox: reference/toolbox.md
      - handrail.integrations: reference/integrations.md
      - handrail.config: reference/config.md
      - handrail.checks: reference/checks.md
      - handrail.console: reference/console.md
  - The project:
      - guarantees.md
      - measurements.md
      - performance.md
      - architecture.md
      - CHANGELOG.md
