# Run by both cfy and kedge. Every node waits for the one before it, so there is only one right order.
tosca_definitions_version: cloudify_dsl_1_5

imports:
  - cloudify/types/types.yaml

inputs:
  folder: {description: Where the scripts note their calls and look for faults to show.}
  size: {type: integer, default: 3}

dsl_definitions:
  note: &note
    implementation: scripts/note.py
    inputs: {folder: {default: {get_input: folder}}}
  source_note: &source_note
    implementation: scripts/note.py
    inputs: {folder: {default: {get_input: folder}}, side: {default: source}}
  target_note: &target_note
    implementation: scripts/note.py
    inputs: {folder: {default: {get_input: folder}}, side: {default: target}}

node_types:
  noting:
    derived_from: cloudify.nodes.Root
    properties:
      settings: {default: {port: 80}}
    interfaces:
      cloudify.interfaces.validation: {create: *note, delete: *note, check_status: *note}
      cloudify.interfaces.monitoring: {start: *note, stop: *note}
      cloudify.interfaces.lifecycle:
        {precreate: *note, create: *note, configure: *note, start: *note, poststart: *note,
         prestop: *note, stop: *note, delete: *note, postdelete: *note}
  healing:
    derived_from: noting
    interfaces:
      cloudify.interfaces.lifecycle: {preheal: *note, heal: *note, postheal: *note}

relationships:
  # The two ends of one operation run at once, so each has only one.
  uses:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle: {preconfigure: *source_note, unlink: *source_note}
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle: {postconfigure: *target_note, establish: *target_note}

node_templates:
  database:
    type: noting

  cache:
    type: healing
    relationships:
      - {type: uses, target: database}

  web:
    type: noting
    relationships:
      - {type: uses, target: cache}
      - {type: uses, target: database}

  shell_values:
    type: cloudify.nodes.WebServer
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: scripts/values.sh
          inputs:
            TEXT: two words "quoted" $HOME
            NUMBER: {get_input: size}
            FLAG: true
            NOTHING: null
            LIST: [1, a]
            MAP: {k: {inner: 1.5}}
            UPSTREAM: {get_attribute: [web, port]}
            process: {args: [one, two three], env: {NUMBER: overridden}}
        configure: |
          #!/bin/sh
          ctx instance runtime_properties inline shell
        start:
          implementation: scripts/retries.sh
          max_retries: 3
          retry_interval: 0
    relationships:
      - {type: cloudify.relationships.depends_on, target: web}

  python_values:
    type: cloudify.nodes.WebServer
    properties: {port: 8080}
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: scripts/values.py
          inputs:
            number: {get_input: size}
            nested: {list: [1, null, false], text: e}
        configure: |
          from cloudify import ctx
          ctx.instance.runtime_properties["inline"] = "python"
    relationships:
      - type: cloudify.relationships.connected_to
        target: shell_values
        source_interfaces:
          cloudify.interfaces.relationship_lifecycle:
            establish: scripts/link.py
