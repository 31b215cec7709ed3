tosca_definitions_version: cloudify_dsl_1_5
description: >
  Two copies of a service, and a router that sends traffic to one. Release to the idle copy, then switch.
  Files stand in for servers.
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']

inputs:
  folder: {type: string, description: An absolute path for the files.}
  blue: {type: string, default: '1.0'}
  green: {type: string, default: '1.0'}
  live: {type: string, default: blue, constraints: [{valid_values: [blue, green]}]}

node_templates:
  terraform:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}

  blue:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: service}
        variables: {folder: {get_input: folder}, colour: blue, release: {get_input: blue}}
    relationships: &on_terraform
      - {type: cloudify.relationships.terraform.run_on_host, target: terraform}

  green:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: service}
        variables: {folder: {get_input: folder}, colour: green, release: {get_input: green}}
    relationships: *on_terraform

  router:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: router}
        variables:
          folder: {get_input: folder}
          live: {get_input: live}
          addresses:
            blue: {get_attribute: [blue, outputs, address, value]}
            green: {get_attribute: [green, outputs, address, value]}
    relationships: *on_terraform

outputs:
  serving: {value: {get_attribute: [router, outputs, target, value]}}
