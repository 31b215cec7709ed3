# A valid blueprint that uses most of the language. The random tests damage it.
tosca_definitions_version: cloudify_dsl_1_5
description: A shop
metadata: {author: someone}
imports: [types.yaml]
inputs:
  name: {type: string, default: shop, constraints: [{pattern: '[a-z]+'}, {max_length: 9}]}
  size: {type: integer, default: 2, constraints: [{in_range: [1, 5]}, {valid_values: [1, 2]}]}
  zones: {type: list, item_type: string, default: [a, b]}
  port: {type: Port, default: {number: 80}}
  login: {default: {get_secret: login}, required: false}
data_types:
  Port: {properties: {number: {type: integer}, open: {type: boolean, default: true}}}
  NamedPort: {derived_from: Port, properties: {name: {default: web}, next: {type: Port, default: {number: 2}}}}
plugins:
  tool: {executor: central_deployment_agent, install: false}
node_types:
  Base:
    properties: {p: {default: 1}, q: {required: false}}
    interfaces: {life: {create: {implementation: tool.tasks.create, inputs: {x: {default: 1}}}}}
  Web: {derived_from: Base, properties: {port: {type: NamedPort, default: {number: 1}}}}
relationships:
  uses:
    derived_from: cloudify.relationships.connected_to
    source_interfaces: {link: {open: tool.tasks.open}}
node_templates:
  host:
    type: Base
    properties: {p: {a: [{get_input: [zones, 0]}], b: {get_property: [SELF, p, a]}}}
    capabilities: {scalable: {properties: {default_instances: 2}}}
  db:
    type: Base
    properties: {p: {merge: [{a: 1}, {get_input: port}]}, q: {get_attribute: [SELF, ip]}}
  web:
    type: Web
    properties: {p: {concat: [{get_input: name}, '-', {get_property: [db, p, a]}]}}
    interfaces: {life: {create: {inputs: {x: {get_attribute: [db, q]}}, max_retries: 1}}}
    relationships:
      - {type: cloudify.relationships.contained_in, target: host}
      - type: uses
        target: db
        source_interfaces: {link: {open: {inputs: {to: {get_attribute: [TARGET, ip]}}}}}
groups:
  a: {members: [db]}
policies:
  more: {type: cloudify.policies.scaling, targets: [a], properties: {default_instances: 2}}
deployment_settings:
  display_name: {get_input: name}
  default_schedules: {nightly: {workflow: backup, since: '+1d', recurrence: 1d, count: 3}}
workflows:
  backup: {mapping: tool.flows.backup, parameters: {full: {type: boolean, default: false}}}
labels: {team: {values: [shop]}}
outputs:
  url: {description: Where, value: {concat: ['https://', {get_attribute: [db, outputs, host, value]}]}}
  user: {value: {get_input: [login, user]}}
capabilities:
  name: {value: {string_upper: {get_input: name}}}
