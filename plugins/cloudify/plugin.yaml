# What `cloudify/types/types.yaml` imports. The names are Cloudify's, so that its blueprints load.
# An operation written as `{}` is a slot: workflows run it on the nodes that fill it.

plugins:
  default_workflows: &built_in {executor: central_deployment_agent, install: false}
  script: *built_in
  agent: *built_in
  cfy_extensions: *built_in

data_types:
  cloudify.datatypes.AgentConfig:
    description: How Cloudify would put its agent on a host. kedge has no agents.
    properties:
      install_method: {type: string}
      network: &text {type: string, required: false}
      user: *text
      key: *text
      password: *text
      port: &integer {type: integer, required: false}
      service_name: *text
      executable_temp_path: *text
      process_management: &optional {required: false}
      min_workers: *integer
      max_workers: *integer
      heartbeat: *optional
      disable_requiretty: &flag {type: boolean, required: false}
      log_level: *text
      log_max_bytes: *integer
      log_max_history: *integer
      env: *optional
      extra: *optional

  cloudify.datatypes.RemoteCloudifyManagerClient:
    description: How to reach another manager. Empty means this one.
    properties:
      protocol: *text
      host: *text
      port: *integer
      api_version: *text
      cert: *text
      trust_all: *flag
      tenant: *text
      username: *text
      password: *text
      token: *text
      headers: &map {type: dict, required: false}
      query_params: *map

  cloudify.datatypes.Blueprint:
    description: A blueprint to upload, or with external_resource, one that is uploaded already.
    properties:
      id: {type: blueprint_id, required: false}
      external_resource: &off {type: boolean, default: false}
      blueprint_archive: {type: string, default: ''}
      main_file_name: {type: string, default: blueprint.yaml}
      labels: &list {type: list, required: false}

  cloudify.datatypes.ComponentDeployment:
    description: The deployment that a component creates.
    properties:
      id: {type: deployment_id, required: false}
      display_name: *text
      auto_inc_suffix: *flag
      external_resource: *off
      inputs: &empty_map {type: dict, default: {}}
      labels: *list
      logs: *flag

  cloudify.datatypes.Component:
    properties:
      blueprint: {type: cloudify.datatypes.Blueprint}
      deployment: {type: cloudify.datatypes.ComponentDeployment}
      executions_start_args: *empty_map

  cloudify.datatypes.SharedResourceDeployment:
    properties:
      id: {type: deployment_id}

  cloudify.datatypes.SharedResource:
    properties:
      deployment: {type: cloudify.datatypes.SharedResourceDeployment}

node_types:
  cloudify.nodes.Root:
    properties:
      use_external_resource:
        type: boolean
        required: false
        default: false
        description: The thing exists already, so the properties that would create it may be left out.
      worker_tag: {type: string, required: false, description: Run its operations on a worker with this tag.}
      plan_separately: {type: boolean, required: false, description: Plan it only once the nodes that it waits for are applied.}
      renamed_from: {type: string, required: false, description: The node whose instances it takes over.}
      resource_id: {required: false, description: Which existing thing is meant.}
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
        check_drift: {}
        preheal: {}
        heal: {}
        postheal: {}
        preupdate: {}
        update: {}
        postupdate: {}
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
  cloudify.nodes.FileSystem:
    <<: *plain
    properties:
      fs_type: {type: string, description: 'The format, such as ext4.'}
      fs_mount_path: {type: string}
      partition_type: {type: integer, default: 83, description: The code in the partition table.}
    interfaces:
      cloudify.interfaces.lifecycle: {configure: agent.file_system.format}

  # Networking
  cloudify.nodes.LoadBalancer: *plain
  cloudify.nodes.Network: *plain
  cloudify.nodes.Port: *plain
  cloudify.nodes.Router: *plain
  cloudify.nodes.SecurityGroup: *plain
  cloudify.nodes.Subnet: *plain
  cloudify.nodes.VirtualIP: *plain

  # Things on a Cloudify manager. Their operations are listed so that they are refused, and not skipped.
  cloudify.nodes.CloudifyManager:
    <<: *software
    properties:
      cloudify_packages: {description: Where the manager's packages come from.}
      cloudify:
        default:
          resources_prefix: ''
          workflows: {task_retries: -1, task_retry_interval: 30}
          policy_engine: {start_timeout: 30}
          cloudify_agent: {user: ubuntu, remote_execution_port: 22, min_workers: 2, max_workers: 5}
  cloudify.nodes.Blueprint:
    <<: *plain
    properties: &uploaded
      resource_config: {type: cloudify.datatypes.Blueprint}
      client: &client {type: cloudify.datatypes.RemoteCloudifyManagerClient}
      plugins: *empty_map
      secrets: *empty_map
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.blueprint.upload
        delete: cfy_extensions.cloudify_types.blueprint.delete
  cloudify.nodes.Component:
    <<: *plain
    properties:
      <<: *uploaded
      resource_config: {type: cloudify.datatypes.Component}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.component.upload_blueprint
        configure: cfy_extensions.cloudify_types.component.create
        start:
          implementation: &run_workflow cfy_extensions.cloudify_types.component.execute_start
          inputs:
            workflow_id: {type: string, default: install}
            timeout: &no_limit {type: integer, default: 0, description: 'Seconds until it is cancelled, or 0 for never.'}
        stop:
          implementation: *run_workflow
          inputs:
            workflow_id: {type: string, default: uninstall}
        delete: cfy_extensions.cloudify_types.component.delete
        update: cfy_extensions.cloudify_types.component.update
        heal: cfy_extensions.cloudify_types.component.heal
        check_drift: cfy_extensions.cloudify_types.component.check_drift
      cloudify.interfaces.validation:
        check_status: cfy_extensions.cloudify_types.component.check_status
  cloudify.nodes.ServiceComponent: {derived_from: cloudify.nodes.Component}
  cloudify.nodes.SharedResource:
    <<: *plain
    properties:
      resource_config: {type: cloudify.datatypes.SharedResource}
      client: *client
    interfaces:
      cloudify.interfaces.lifecycle:
        create: &connect cfy_extensions.cloudify_types.shared_resource.connect_deployment
        update: *connect
        heal: *connect
        delete: cfy_extensions.cloudify_types.shared_resource.disconnect_deployment
        check_drift: cfy_extensions.cloudify_types.shared_resource.check_drift
      cloudify.interfaces.validation:
        check_status: cfy_extensions.cloudify_types.shared_resource.check_status

  # A random password, kept in a secret.
  cloudify.nodes.PasswordSecret:
    <<: *plain
    properties:
      secret_name: *text
      use_secret_if_exists: *off
      length: {type: integer, default: 8}
      uppercase: &at_least {type: integer, default: 0, description: 'At least this many, or with -1, none.'}
      lowercase: *at_least
      digits: *at_least
      symbols: *at_least
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.password_secret.create
        delete: cfy_extensions.cloudify_types.password_secret.delete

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

  cloudify.relationships.depends_on_shared_resource:
    <<: *dependency
    target_interfaces: &shared
      cloudify.interfaces.relationship_lifecycle:
        establish: &shared_workflow
          implementation: cfy_extensions.cloudify_types.shared_resource.execute_workflow
          inputs:
            workflow_id: {type: string, description: What to run on the shared deployment.}
            parameters: *empty_map
            timeout: *no_limit
        unlink: *shared_workflow
  cloudify.relationships.connected_to_shared_resource:
    derived_from: cloudify.relationships.connected_to
    target_interfaces: *shared

  cloudify.relationships.file_system_depends_on_volume:
    <<: *dependency
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle: {preconfigure: agent.file_system.partition}
  cloudify.relationships.file_system_contained_in_compute:
    derived_from: cloudify.relationships.contained_in
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: agent.file_system.mount
        unlink: agent.file_system.unmount

# Reactions to a host's metrics. A group that uses one can be inspected, but not deployed.
policy_types:
  cloudify.policies.types.host_failure:
    source: &manager a Cloudify manager
    properties: &policy
      service: {default: [service]}
      interval_between_workflows: {default: 300}
      is_node_started_before_workflow: {default: true}
      policy_operates_on_group: {default: false}
  cloudify.policies.types.threshold:
    source: *manager
    properties: &threshold
      <<: *policy
      service: {default: service}
      threshold: {}
      upper_bound: {default: true}
      stability_time: {default: 0}
  cloudify.policies.types.ewma_stabilized:
    source: *manager
    properties:
      <<: *threshold
      ewma_timeless_r: {default: 0.5}

policy_triggers:
  cloudify.policies.triggers.execute_workflow:
    source: *manager
    parameters:
      workflow: {}
      workflow_parameters: {default: {}}
      allow_custom_parameters: {default: false}
      force: {default: false}
      conn_timeout: {default: 1000}
      socket_timeout: {default: 1000}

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
      ignore_failure: &ignore_failure {type: boolean, default: false, description: Go on after a stop or a delete fails.}
      recursive: {type: boolean, default: false, description: Also uninstall the deployments inside this one.}

  reinstall:
    mapping: default_workflows.cloudify.plugins.workflows.reinstall
    availability_rules: &once_installed {node_instances_active: [all, partial]}
    parameters:
      <<: *filters
      ignore_failure: *ignore_failure

  rollback:
    mapping: default_workflows.cloudify.plugins.workflows.rollback
    parameters:
      <<: *filters
      ignore_failure: *ignore_failure
      full_rollback: {type: boolean, default: false, description: Then uninstall everything.}

  heal:
    mapping: default_workflows.cloudify.plugins.workflows.auto_heal_reinstall_node_subgraph
    availability_rules: *once_installed
    parameters:
      node_instance_id: {type: string, required: false, description: 'Only this instance, its host and what they contain.'}
      diagnose_value: {type: string, required: false, description: 'Why, for the log.'}
      ignore_failure: {type: boolean, default: true, description: Go on after an operation of an uninstall fails.}
      check_status: {type: boolean, default: true, description: 'Check first, rather than go by the latest checks.'}
      allow_reinstall: {type: boolean, default: true, description: 'Reinstall what cannot be healed, if it is no Module.'}
      force_reinstall: {type: boolean, default: false, description: 'Reinstall at once, Modules too.'}

  scale:
    mapping: default_workflows.cloudify.plugins.workflows.scale_entity
    availability_rules: *once_installed
    parameters:
      scalable_entity_name: {type: string, description: A node or a scaling group.}
      delta: {type: integer, default: 1, description: 'How many instances to add, or below zero, to remove.'}
      scale_compute: {type: boolean, default: false, description: Scale the Compute node that holds the node.}
      include_instances: {default: null, description: Instances to remove first.}
      exclude_instances: {default: null, description: Instances to keep.}
      ignore_failure: *ignore_failure
      rollback_if_failed: {type: boolean, default: true, description: Go back to the old count after a failure.}
      abort_started: {type: boolean, default: false, description: Also destroy what an earlier change has left to destroy.}

  start:
    mapping: default_workflows.cloudify.plugins.workflows.start
    availability_rules: *once_installed
    parameters: &one_operation
      <<: *filters
      operation_parms: {type: dict, default: {}, description: More inputs for the operation.}
      run_by_dependency_order: &in_order {type: boolean, default: true, description: Wait for the nodes that each one needs.}

  stop:
    mapping: default_workflows.cloudify.plugins.workflows.stop
    availability_rules: *once_installed
    parameters: *one_operation

  restart:
    mapping: default_workflows.cloudify.plugins.workflows.restart
    availability_rules: *once_installed
    parameters:
      <<: *filters
      stop_parms: {type: dict, default: {}, description: More inputs for the stop operation.}
      start_parms: {type: dict, default: {}, description: More inputs for the start operation.}
      run_by_dependency_order: *in_order

  pull:
    mapping: default_workflows.cloudify.plugins.workflows.pull
    availability_rules: *once_installed
    parameters: *one_operation

  check_drift:
    mapping: default_workflows.cloudify.plugins.workflows.check_drift
    availability_rules: *once_installed
    parameters:
      <<: *filters
      run_by_dependency_order: {type: boolean, default: false, description: Wait for the nodes that each one needs.}
      remediate: {type: boolean, default: false, description: 'Undo what was changed outside, and check again.'}

  check_status:
    mapping: default_workflows.cloudify.plugins.workflows.check_status
    availability_rules: *once_installed
    parameters:
      <<: *filters
      run_by_dependency_order: {type: boolean, default: false, description: Wait for the nodes that each one needs.}

  execute_operation:
    mapping: default_workflows.cloudify.plugins.workflows.execute_operation
    parameters:
      <<: *filters
      operation: {type: string, description: 'The operation to run, such as terraform.refresh.'}
      operation_kwargs: {type: dict, default: {}, description: More inputs for the operation.}
      allow_kwargs_override: {type: boolean, default: null, description: Let operation_kwargs replace declared inputs.}
      run_by_dependency_order: {type: boolean, default: true, description: Wait for the nodes that each one needs.}
