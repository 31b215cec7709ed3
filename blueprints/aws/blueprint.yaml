tosca_definitions_version: cloudify_dsl_1_4
description: >
  A server on AWS in a network of its own, with a generated SSH key. Every name starts with one random
  prefix, so that several deployments fit into an account. It needs the secrets aws_access_key_id and
  aws_secret_access_key, and AWS charges for the instance.

imports:
  - cloudify/types/types.yaml
  - plugin:cloudify-terraform-plugin?version= >=0.19.0
  - plugin:cloudify-utilities-plugin?version= >=1.22.1

inputs:
  region: {type: string, default: us-east-1}
  instance_type: {type: string, default: t3.micro}
  ssh_cidr:
    type: string
    description: The addresses that may log in, such as 203.0.113.7/32.
  name_prefix:
    type: string
    default: ''
    description: Empty means a random one.
    constraints:
      - pattern: '^([a-z][a-z0-9-]*)?$'

dsl_definitions:
  aws_login: &aws_login
    AWS_ACCESS_KEY_ID: {get_secret: aws_access_key_id}
    AWS_SECRET_ACCESS_KEY: {get_secret: aws_secret_access_key}

node_types:
  example.nodes.NamePrefix:
    derived_from: cloudify.nodes.Root
    properties:
      chosen: {type: string, default: ''}
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: scripts/name_prefix.py
          executor: central_deployment_agent

node_templates:
  prefix:
    type: example.nodes.NamePrefix
    properties:
      chosen: {get_input: name_prefix}

  ssh_key:
    type: cloudify.keys.nodes.RSAKey
    properties:
      resource_config: {openssh_format: true}
      use_secret_store: true
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: keys.cloudify_ssh_key.operations.create
          inputs: {store_private_key_material: true}

  terraform:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}

  network:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/network}
        environment_variables: *aws_login
        variables:
          region: {get_input: region}
          prefix: {get_attribute: [prefix, value]}
          ssh_cidr: {get_input: ssh_cidr}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: terraform}
      - {type: cloudify.relationships.depends_on, target: prefix}

  app:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/app}
        environment_variables: *aws_login
        variables:
          region: {get_input: region}
          prefix: {get_attribute: [prefix, value]}
          instance_type: {get_input: instance_type}
          public_key: {get_attribute: [ssh_key, public_key_export]}
          subnet_id: {get_attribute: [network, outputs, subnet_id, value]}
          security_group_id: {get_attribute: [network, outputs, security_group_id, value]}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: terraform}
      - {type: cloudify.relationships.depends_on, target: network}
      - {type: cloudify.relationships.depends_on, target: ssh_key}

capabilities:
  name_prefix:
    value: {get_attribute: [prefix, value]}
  endpoint:
    description: The server's public address.
    value: {get_attribute: [app, outputs, public_ip, value]}
  user:
    value: ec2-user
  private_key:
    description: Logs in as that user.
    value: {get_attribute: [ssh_key, private_key_export]}
