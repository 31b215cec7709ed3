tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']
inputs:
  hidden: {hidden: true, default: s3cret-hidden-default}
  password: {default: s3cret-password-default}
  settings: {type: dict}
  far_source: {}
  far_password: {default: s3cret-far-default}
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
        variables:
          hidden: {get_input: hidden}
          stored: {get_secret: stored}
          colour: {get_input: [settings, colour]}
          size_file: {get_input: [settings, size_file]}
          url: {concat: ['db:', {get_input: password}]}
          literal: s3cret-literal
        environment_variables:
          TF_VAR_key: {get_input: [settings, key]}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: engine}
  far:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: {get_input: far_source}}
        variables:
          password: {get_input: far_password}
          of_web: {get_attribute: [web, resources, server, instances, 0, attributes, input, value, name]}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: engine}
  script:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: copy.sh
          inputs:
            hidden: {get_input: hidden}
            far_password: {get_input: far_password}
            of_web: {get_attribute: [web, resources, server, instances, 0, attributes, input, value, name]}
outputs:
  colour: {value: {get_attribute: [web, outputs, colour, value]}}
  hidden: {value: {string_upper: {get_input: hidden}}}
  repeated: {value: {get_attribute: [web, outputs, repeated, value]}}
  far_password: {value: {concat: ['is ', {get_input: far_password}]}}
  state: {value: {get_attribute: [web, state]}}
  source: {value: {get_attribute: [web, terraform_source]}}
  joined: {value: {concat: ['is ', {get_attribute: [web, resources, server, instances, 0, attributes]}]}}
  merged: {value: {merge: [{a: 1}, {get_attribute: [web, resources]}]}}
  listed: {value: {get_attributes_list: [web, drifts]}}
  planned: {value: {get_attribute: [web, plain_text_plan]}}
capabilities:
  resources: {value: {get_attribute: [web, resources]}}
  password: {value: {get_input: password}}
