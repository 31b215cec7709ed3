"""The blueprints that are timed. Each is the same text on every run."""

SERVICE_TYPES = """\
tosca_definitions_version: cloudify_dsl_1_5

plugins:
  cloud: {executor: central_deployment_agent, install: false}

inputs:
  region: {type: string, default: eu-west-1}
  environment: {type: string, default: staging}
  disk_size: {type: integer, default: 40}

data_types:
  Disk:
    properties:
      size: {type: integer, default: 20}
      encrypted: {type: boolean, default: true}
  Machine:
    properties:
      name: {type: string}
      region: {type: string}
      image: {type: string, default: debian-12}
      disk: {type: Disk}
      tags: {type: dict, default: {}}

node_types:
  cloudify.nodes.Root: {}
  Network:
    derived_from: cloudify.nodes.Root
    properties:
      cidr: {type: string}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cloud.network.create
        delete: cloud.network.delete
  Service:
    derived_from: cloudify.nodes.Root
    properties:
      machine: {type: Machine}
      port: {type: integer, default: 80}
      public: {type: boolean, default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cloud.service.create
        configure:
          implementation: cloud.service.configure
          inputs:
            url: {default: ''}
            upstream: {default: ''}
        start:
          implementation: cloud.service.start
          inputs:
            port: {default: {get_property: [SELF, port]}}
        stop: cloud.service.stop
        delete: cloud.service.delete

relationships:
  cloudify.relationships.depends_on:
    properties:
      connection_type: {default: all_to_all}
  attached_to:
    derived_from: cloudify.relationships.depends_on
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: cloud.network.attach
        unlink: cloud.network.detach

outputs:
  address:
    value: {get_attribute: [node_1, address]}

node_templates:
  node_0:
    type: Network
    properties: {cidr: 10.0.0.0/8}
"""

SERVICE = """\
  node_$own:
    type: Service
    properties:
      port: 8080
      machine:
        name: {concat: [{get_input: environment}, -service-$own]}
        region: {get_input: region}
        disk: {size: {get_input: disk_size}}
        tags: {team: shop, number: $own}
    interfaces:
      cloudify.interfaces.lifecycle:
        configure:
          inputs:
            url: {concat: ['https://', {get_property: [SELF, machine, name]}, .example.com]}
            upstream: {get_attribute: [node_$upstream, address]}
    relationships:
      - {type: attached_to, target: node_0}
      - {type: cloudify.relationships.depends_on, target: node_$upstream}
"""

MODULE_TYPES = """\
tosca_definitions_version: cloudify_dsl_1_5

imports:
  - cloudify/types/types.yaml
  - plugin:cloudify-terraform-plugin

inputs:
  region: {type: string, default: eu-west-1}
  environment: {type: string, default: staging}

node_templates:
  node_0:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}
"""

MODULE = """\
  node_$own:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source: {location: modules/service}
        variables:
          name: {concat: [{get_input: environment}, -service-$own]}
          region: {get_input: region}
          upstream: {get_attribute: [node_$upstream, outputs, address, value]}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: node_0}
      - {type: cloudify.relationships.depends_on, target: node_$upstream}
"""


def services(nodes: int) -> str:
    """Defines all its own types, because Cloudify cannot import the standard ones offline."""
    return SERVICE_TYPES + in_a_tree(SERVICE, nodes)


def modules(nodes: int) -> str:
    """Terraform Modules, on the types that kedge bundles."""
    return MODULE_TYPES + in_a_tree(MODULE, nodes)


def in_a_tree(template: str, nodes: int) -> str:
    """Every node but the first, each depending on its parent in a binary tree."""
    return "".join(template.replace("$own", str(own)).replace("$upstream", str(own // 2)) for own in range(1, nodes))
