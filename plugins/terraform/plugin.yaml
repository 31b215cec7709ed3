# What `plugin:cloudify-terraform-plugin` imports. The names are Cloudify's, so that its blueprints load.
# docs/terraform.md says what each setting does, and which of them kedge refuses.

plugins:
  tf:
    executor: central_deployment_agent
    install: false

data_types:
  cloudify.types.terraform.DirectoryConfig:
    properties:
      executable_path: {type: string, required: false, description: An engine binary that is already on the host.}
      storage_path: {type: string, required: false}
      plugins_dir: {type: string, required: false}

  cloudify.types.terraform.InstallConfig:
    properties:
      use_existing_resource:
        type: boolean
        default: false
        description: Download no engine. With no executable_path, look on PATH for terraform, then tofu.
      installation_source:
        type: string
        default: ''
        description: URL of an engine archive. Empty means Terraform 1.5.7 for the host's platform.
      sha256: {type: string, required: false, description: Checksum of installation_source.}
      plugins:
        default: {}
        description: HOST/NAMESPACE/TYPE/VERSION/OS_ARCH of each provider, with the URL of its archive.

  cloudify.types.terraform.SourceSpecification:
    properties:
      location: {type: string, description: 'A path in the blueprint, an absolute path, an archive URL, an S3 URL or a git URL.'}
      username: {type: string, required: false}
      password: {type: string, required: false}
      token: {type: string, required: false, description: A bearer token.}
      ssh_key: {type: string, required: false, description: 'The text of a private key, whose passphrase is password.'}
      known_hosts: {type: string, required: false, description: 'Host keys, as ssh-keyscan prints them.'}
      use_for_modules: {type: boolean, required: false, description: Lend the login to child modules on the same server.}
      ref: {type: string, required: false, description: 'A git branch, tag or commit.'}
      sha256: {type: string, required: false, description: Checksum of an archive.}

  cloudify.types.terraform.AssumeRole:
    properties:
      role_arn: {type: string, required: false}
      region: {type: string, required: false}
      duration: {type: integer, required: false, description: In seconds. The default is 3600.}
      external_id: {type: string, required: false}
      session_name: {type: string, required: false}

  cloudify.types.terraform.Backend:
    properties:
      name: {type: string, required: false, description: 'The kind of backend, such as s3.'}
      options: {required: false, description: The arguments of the backend block.}
      credentials: {required: false, description: Environment variables that the backend logs in with.}
      config_file: {required: false, description: 'More arguments: a path in the module, or a source specification.'}

  cloudify.types.terraform.Provider:
    properties:
      filename: {type: string, default: provider.tf}
      providers: {type: list, required: false}

  cloudify.types.terraform.RequiredProviders:
    properties:
      filename: {type: string, default: versions.tf.json}
      required_providers: {type: dict, required: false}

  cloudify.types.terraform.RootModule:
    properties:
      source: {type: cloudify.types.terraform.SourceSpecification}
      source_path: {type: string, default: '', description: The module's folder inside the source.}
      assume_role: {type: cloudify.types.terraform.AssumeRole, required: false, description: An AWS role for this node's runs.}
      backend: {type: cloudify.types.terraform.Backend, default: {}}
      provider: {type: cloudify.types.terraform.Provider, default: {}}
      required_providers: {type: cloudify.types.terraform.RequiredProviders, default: {}}
      variables: {default: {}, description: Values for the module's variables.}
      environment_variables: {default: {}, description: Added to the engine's environment.}
      flags_override: {type: list, default: []}
      log_stdout: {type: boolean, default: true}
      tfvars: {required: false, description: 'A variables file: a path in the module, or a source specification.'}
      var_files: {type: list, required: false, description: 'More of them. A later one wins, and variables over all.'}
      workspace: {type: string, required: false}
      targets: {type: list, required: false, description: Apply only these addresses.}
      skip_refresh: {type: boolean, required: false, description: Apply and destroy without reading the resources first.}
      skip_state_storage: {type: boolean, required: false, description: Keep no history of a remote backend's state.}
      timeout: {required: false, description: Seconds that each operation may take.}
      store_output_secrets: {type: dict, required: false}
      obfuscate_sensitive: {type: boolean, default: false}
      ignore_drift: {type: list, required: false, description: Addresses and attributes that drift reports leave out.}
      protect: {type: list, required: false, description: Addresses that no run may destroy or replace.}
      files: {type: dict, required: false, description: Files to lay over the module.}
      state_links: {type: list, required: false, description: Other Modules whose local state the module reads.}
      moved: {type: list, required: false, description: Resources to take over from other Modules.}

  cloudify.types.terraform.tflint:
    properties:
      enable: &off {type: boolean, default: false}
      executable_path: &optional {required: false}
      installation_source: *optional
      sha256: *optional
      config: *optional
      env: *optional
      flags_override: *optional

  cloudify.types.terraform.tfsec:
    properties:
      enable: *off
      executable_path: *optional
      installation_source: *optional
      sha256: *optional
      config: *optional
      env: *optional
      flags_override: *optional

  cloudify.types.terraform.terratag:
    properties:
      enable: *off
      executable_path: *optional
      installation_source: *optional
      tags: {default: {}}
      flags_override: *optional

  cloudify.types.terraform.infracost:
    properties:
      enable: *off
      executable_path: *optional
      installation_source: *optional
      api_key: {default: ''}

  cloudify.types.terraform.opa:
    properties:
      enable: *off
      executable_path: *optional
      installation_source: *optional
      sha256: *optional
      config: *optional
      env: *optional
      policy_bundles: *optional
      decision: *optional
      flags_override: *optional

node_types:
  cloudify.nodes.terraform:
    derived_from: cloudify.nodes.SoftwareComponent
    properties:
      terraform_config: {type: cloudify.types.terraform.DirectoryConfig, required: false}
      resource_config: {type: cloudify.types.terraform.InstallConfig}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: tf.cloudify_tf.tasks.install
        delete: tf.cloudify_tf.tasks.uninstall

  cloudify.nodes.terraform.Module:
    derived_from: cloudify.nodes.ApplicationModule
    properties:
      resource_config: {type: cloudify.types.terraform.RootModule}
      provider_upgrade: {type: boolean, default: false, description: Let init pick newer providers than the lock file's.}
      max_runtime_property_size: {type: integer, default: 1000000}
      max_stored_filesize: {type: integer, default: 1000000}
      store_plugins_dir: {type: boolean, default: false}
      general_executor_process: {type: dict, default: {max_sleep_time: 300}}
      tflint_config: {type: cloudify.types.terraform.tflint, required: false}
      tfsec_config: {type: cloudify.types.terraform.tfsec, required: false}
      terratag_config: {type: cloudify.types.terraform.terratag, required: false}
      infracost_config: {type: cloudify.types.terraform.infracost, required: false}
      opa_config: {type: cloudify.types.terraform.opa, required: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: tf.cloudify_tf.tasks.setup_linters
        configure: tf.cloudify_tf.tasks.apply
        start: tf.cloudify_tf.tasks.state_pull
        delete: tf.cloudify_tf.tasks.destroy
        pull: tf.cloudify_tf.tasks.state_pull
        check_drift: {implementation: tf.cloudify_tf.tasks.check_drift, timeout: 3600}
        update: &reload
          implementation: tf.cloudify_tf.tasks.reload_template
          inputs:
            source: {default: ''}
            source_path: {default: ''}
            variables: {default: {}}
            environment_variables: {default: {}}
            destroy_previous: {type: boolean, default: false}
        heal: tf.cloudify_tf.tasks.reload_template
      cloudify.interfaces.validation:
        check_status: {implementation: tf.cloudify_tf.tasks.check_status, timeout: 3600}
      terraform:
        reload: *reload
        plan:
          implementation: tf.cloudify_tf.tasks.plan
          inputs:
            source: {default: ''}
            source_path: {default: ''}
            force: {type: boolean, default: false}
        import_resource:
          implementation: tf.cloudify_tf.tasks.import_resource
          inputs:
            resource_address: {default: ''}
            resource_id: {default: ''}
        migrate_state:
          implementation: tf.cloudify_tf.tasks.migrate_state
          inputs:
            backend: {default: {}}
            backend_config: {default: {}}
        tflint: tf.cloudify_tf.tasks.tflint
        tfsec: tf.cloudify_tf.tasks.tfsec
        opa: tf.cloudify_tf.tasks.evaluate_opa_policy
        refresh: tf.cloudify_tf.tasks.state_pull
        pull: tf.cloudify_tf.tasks.state_pull

relationships:
  cloudify.relationships.terraform.run_on_host:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        preconfigure: tf.cloudify_tf.tasks.set_directory_config

  cloudify.terraform.relationships.run_on_host:
    derived_from: cloudify.relationships.terraform.run_on_host

workflows:
  refresh_terraform_resources:
    mapping: tf.cloudify_tf.workflows.refresh_resources
    availability_rules: &once_installed {node_instances_active: [all, partial]}
    parameters:
      node_ids: &node_ids {type: list, default: [], description: Only these nodes.}
      node_instance_ids: &instance_ids {type: list, default: [], description: Only these instances.}

  reload_terraform_template:
    mapping: tf.cloudify_tf.workflows.reload_resources
    availability_rules: *once_installed
    parameters:
      node_ids: *node_ids
      node_instance_ids: *instance_ids
      source: &source {default: '', description: 'A location, or a map with location, username and password. Empty means the last one.'}
      source_path: &source_path {type: string, default: '', description: The module's folder inside the source. Empty means the last one.}
      variables: {type: dict, default: {}, description: 'Laid over the current variables, and kept.'}
      environment_variables: {type: dict, default: {}, description: 'Laid over the current ones, and kept.'}
      destroy_previous: {type: boolean, default: false, description: Destroy what exists before applying.}
      force: {type: boolean, default: false, description: 'Has no effect, as the plan property is never compared.'}

  terraform_plan:
    mapping: tf.cloudify_tf.workflows.terraform_plan
    availability_rules: *once_installed
    parameters:
      node_ids: *node_ids
      node_instance_ids: *instance_ids
      source: *source
      source_path: *source_path
      variables: {type: dict, default: {}, description: Laid over the current variables.}
      environment_variables: {type: dict, default: {}, description: Laid over the current ones.}

  import_terraform_resource:
    mapping: tf.cloudify_tf.workflows.import_resource
    availability_rules: *once_installed
    parameters:
      node_ids: *node_ids
      node_instance_ids: *instance_ids
      resource_address: {type: string, description: The resource block that the object goes to.}
      resource_id: {type: string, description: The object as its provider knows it.}
      source: *source
      source_path: *source_path
      variables: {type: dict, default: {}, description: 'Laid over the current variables, and kept.'}
      environment_variables: {type: dict, default: {}, description: 'Laid over the current ones, and kept.'}

  migrate_state:
    mapping: tf.cloudify_tf.workflows.migrate_state
    availability_rules: *once_installed
    parameters:
      node_ids: *node_ids
      node_instance_ids: *instance_ids
      backend: {type: dict, description: "As in the blueprint. The name local, with no path, means kedge's database."}
      backend_config: {type: dict, default: {}, description: Laid over the backend's options.}

  update_terraform_binary:
    mapping: tf.cloudify_tf.workflows.update_terraform_binary
    availability_rules: *once_installed
    parameters:
      node_ids: *node_ids
      node_instance_ids: *instance_ids
      installation_source: {type: string, description: URL of an engine archive.}
      sha256: {type: string, default: '', description: Its checksum.}
