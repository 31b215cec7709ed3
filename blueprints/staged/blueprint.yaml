tosca_definitions_version: cloudify_dsl_1_5
description: >
  A release that reaches a canary first. Production takes its version from the canary's output, and is planned
  separately, so with --require-approval each stage is approved by itself. Files stand in for servers.
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']

inputs:
  folder: {type: string, description: An absolute path for the files.}
  version: {type: string, default: '1.0'}

node_templates:
  terraform:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}

  canary:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: release}
        variables:
          folder: {get_input: folder}
          stage: canary
          release: {get_input: version}
    relationships: &on_terraform
      - {type: cloudify.relationships.terraform.run_on_host, target: terraform}

  production:
    type: cloudify.nodes.terraform.Module
    properties:
      plan_separately: true
      resource_config:
        source: {location: release}
        variables:
          folder: {get_input: folder}
          stage: production
          release: {get_attribute: [canary, outputs, release, value]}
        protect: [local_file.data]
    relationships: *on_terraform

outputs:
  canary: {value: {get_attribute: [canary, outputs, release, value]}}
  production: {value: {get_attribute: [production, outputs, release, value]}}
