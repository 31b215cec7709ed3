tosca_definitions_version: cloudify_dsl_1_5

description: >
  A shop in four Terraform modules. Its "cloud" is a folder on this machine, so it needs no account.

imports:
  - cloudify/types/types.yaml
  - plugin:cloudify-terraform-plugin

inputs:
  folder:
    type: string
    description: An absolute path. Each module writes a file there.
  name:
    type: string
    default: shop
  replicas:
    type: integer
    default: 2

dsl_definitions:
  on_engine: &on_engine
    type: cloudify.relationships.terraform.run_on_host
    target: engine
  needs_network: &needs_network
    type: cloudify.relationships.depends_on
    target: network

node_templates:
  engine:
    type: cloudify.nodes.terraform
    properties:
      resource_config:
        use_existing_resource: true

  network:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/network}
        variables:
          folder: {get_input: folder}
          name: {get_input: name}
    relationships: [*on_engine]

  # The database and the cache need only the network, so they are installed at the same time.
  database:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/database}
        variables:
          folder: {get_input: folder}
          domain: {get_attribute: [network, outputs, domain, value]}
    relationships: [*on_engine, *needs_network]

  cache:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/cache}
        variables:
          folder: {get_input: folder}
          domain: {get_attribute: [network, outputs, domain, value]}
    relationships: [*on_engine, *needs_network]

  # Reading another node's attributes is enough to wait for it.
  app:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/app}
        variables:
          folder: {get_input: folder}
          replicas: {get_input: replicas}
          database_host: {get_attribute: [database, outputs, host, value]}
          database_password: {get_attribute: [database, outputs, password, value]}
          cache_host: {get_attribute: [cache, outputs, host, value]}
    relationships: [*on_engine]

outputs:
  url:
    description: Where the shop would be.
    value: {concat: ['https://www.', {get_attribute: [network, outputs, domain, value]}]}
  database_password:
    description: Sensitive in Terraform, and so masked here.
    value: {get_attribute: [database, outputs, password, value]}

capabilities:
  domain:
    value: {get_attribute: [network, outputs, domain, value]}
