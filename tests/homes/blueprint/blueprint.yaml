tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']
inputs:
  size: {type: integer, default: 1}
node_templates:
  engine:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}
  web:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: web}
        variables: {size: {get_input: size}, token: {get_secret: token}, label: installed}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: engine}
outputs:
  label: {value: {get_attribute: [web, outputs, label, value]}}
