- id: handrail-lint
  name: handrail lint
  description: Find faults in tool definitions.
  entry: handrail lint --ignore token-cost
  language: python
  files: (^|/)(tools/[^/]+|([^/]*[._-])?tools)\.(json|ya?ml)$
