# What `plugin:cloudify-utilities-plugin` imports. The names are Cloudify's, so that its blueprints load.
# docs/keys.md says what each setting does. src/blueprint/absent.rs names the types that kedge lacks.

plugins:
  keys: &built_in {executor: central_deployment_agent, install: false}
  # These are declared so that an operation of one is refused by name.
  cfy_files: *built_in
  cfy_ftp: *built_in
  cfy_util: *built_in
  cloudify_custom_workflow: *built_in
  cloudify_hooks_workflow: *built_in
  cloudinit: *built_in
  configuration: *built_in
  iso: *built_in
  lifecycle_operations: *built_in
  resources: *built_in
  rest: *built_in
  scalelist: *built_in
  secrets: *built_in
  suspend: *built_in
  terminal: *built_in

data_types:
  cloudify.datatypes.key:
    properties:
      key_name: {type: string, required: false, description: The start of the names of the two secrets.}
      algorithm: {type: string, default: RSA}
      bits: {type: integer, default: 2048}
      openssh_format: {type: boolean, required: false}
      comment: {type: string, required: false, description: Goes at the end of the public key's line.}
      private_key_path: {type: string, required: false}
      public_key_path: {type: string, default: '', description: Empty means that no file is written.}
      passphrase: {type: string, required: false}
      unvalidated: {required: false}

node_types:
  cloudify.nodes.keys.RSAKey:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.key}
      use_secret_store: {type: boolean, default: true, description: Keep the pair as two secrets.}
      use_secrets_if_exist: {type: boolean, default: false, description: Take the pair that those secrets already hold.}
      key_name: {type: string, required: false, description: The old place of resource_config.key_name.}
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: keys.cloudify_ssh_key.operations.create
          inputs:
            store_public_key_material: {type: boolean, default: true, description: Set public_key_export.}
            store_private_key_material: {type: boolean, default: false, description: Set private_key_export.}
        delete: keys.cloudify_ssh_key.operations.delete

  cloudify.keys.nodes.RSAKey: {derived_from: cloudify.nodes.keys.RSAKey}
