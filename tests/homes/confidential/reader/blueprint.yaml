tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml]
node_templates:
  box: {type: cloudify.nodes.Root}
outputs:
  name: {value: {get_capability: [app, resources, server, instances, 0, attributes, input, value, name]}}
  password: {value: {get_capability: [app, password]}}
