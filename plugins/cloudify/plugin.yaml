# What `cloudify/types/types.yaml` imports. The names are Cloudify's, so that its blueprints load.
# An operation written as `{}` is a slot: workflows run it on the nodes that fill it.

plugins:
  default_workflows: &built_in {executor: central_deployment_agent, install: false}
  script: *built_in

data_types:
  cloudify.datatypes.AgentConfig:
    description: How Cloudify would put its agent on a host. kedge has no agents.
    properties:
      install_method: {type: string}
      network: &optional {required: false}
      user: *optional
      key: *optional
      password: *optional
      port: {type: integer, required: false}
      service_name: *optional
      process_management: *optional
      min_workers: *optional
      max_workers: *optional
      disable_requiretty: *optional
      env: *optional
      extra: *optional

node_types:
  cloudify.nodes.Root:
    properties:
      use_external_resource:
        type: boolean
        required: false
        default: false
        description: The thing exists already, so the properties that would create it may be left out.
    interfaces:
      cloudify.interfaces.validation: {create: {}, delete: {}, check_status: {}}
      cloudify.interfaces.lifecycle:
        precreate: {}
        create: {}
        configure: {}
        start: {}
        poststart: {}
        prestop: {}
        stop: {}
        delete: {}
        postdelete: {}
        pull: {}
      cloudify.interfaces.monitoring: {start: {}, stop: {}}

  # Software
  cloudify.nodes.ApplicationModule: &plain {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Database: *plain
  cloudify.nodes.SoftwareComponent: *plain
  cloudify.nodes.ApplicationServer: &software {derived_from: cloudify.nodes.SoftwareComponent}
  cloudify.nodes.DBMS: *software
  cloudify.nodes.MessageBusServer: *software
  cloudify.nodes.WebServer:
    <<: *software
    properties:
      port: {default: 80}

  # Machines and storage
  cloudify.nodes.Compute:
    <<: *plain
    properties:
      ip: {default: ''}
      os_family: {default: linux}
      agent_config:
        type: cloudify.datatypes.AgentConfig
        default: {install_method: remote, network: default, port: 22}
      cloudify_agent: {default: {}, description: The old name of agent_config.}
      install_agent: {default: '', description: The old way to choose an install_method.}
  cloudify.nodes.Container: {derived_from: cloudify.nodes.Compute}
  cloudify.nodes.ObjectStorage: *plain
  cloudify.nodes.Tier: *plain
  cloudify.nodes.Volume: *plain

  # Networking
  cloudify.nodes.LoadBalancer: *plain
  cloudify.nodes.Network: *plain
  cloudify.nodes.Port: *plain
  cloudify.nodes.Router: *plain
  cloudify.nodes.SecurityGroup: *plain
  cloudify.nodes.Subnet: *plain
  cloudify.nodes.VirtualIP: *plain

relationships:
  cloudify.relationships.depends_on:
    properties:
      connection_type: {default: all_to_all, description: 'Link to every instance of the target, or (all_to_one) to one.'}
    source_interfaces: &link
      cloudify.interfaces.relationship_lifecycle: {preconfigure: {}, postconfigure: {}, establish: {}, unlink: {}}
    target_interfaces: *link

  cloudify.relationships.connected_to: &dependency {derived_from: cloudify.relationships.depends_on}
  cloudify.relationships.contained_in: *dependency
  cloudify.relationships.depends_on_lifecycle_operation:
    <<: *dependency
    properties:
      operation: {type: string, description: The operation of the target to wait for.}

workflows:
  # Both skip what is already done, so they may run in any state.
  install:
    mapping: default_workflows.cloudify.plugins.workflows.install
    parameters: &filters
      type_names: {type: list, default: [], description: Only nodes of these types.}
      node_ids: {type: list, default: [], description: Only these nodes.}
      node_instance_ids: {type: list, default: [], description: Only these instances.}

  uninstall:
    mapping: default_workflows.cloudify.plugins.workflows.uninstall
    parameters:
      <<: *filters
      ignore_failure: {type: boolean, default: false, description: Go on after an operation fails.}
      recursive: {type: boolean, default: false, description: Also uninstall the deployments inside this one.}

  pull:
    mapping: default_workflows.cloudify.plugins.workflows.pull
    availability_rules: {node_instances_active: [all, partial]}
    parameters:
      <<: *filters
      operation_parms: {type: dict, default: {}, description: More inputs for the pull operation.}
      run_by_dependency_order: {type: boolean, default: true, description: Wait for the nodes that each one needs.}

  execute_operation:
    mapping: default_workflows.cloudify.plugins.workflows.execute_operation
    parameters:
      <<: *filters
      operation: {type: string, description: 'The operation to run, such as terraform.refresh.'}
      operation_kwargs: {type: dict, default: {}, description: More inputs for the operation.}
      allow_kwargs_override: {type: boolean, default: null, description: Let operation_kwargs replace declared inputs.}
      run_by_dependency_order: {type: boolean, default: true, description: Wait for the nodes that each one needs.}
