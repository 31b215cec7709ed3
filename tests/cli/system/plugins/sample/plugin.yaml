plugins:
  sample:
    executor: central_deployment_agent
    package_name: sample-plugin
    package_version: '1.2'
    properties:
      cloud: {type: string}

node_types:
  sample.File:
    derived_from: cloudify.nodes.Root
    properties:
      text: {type: string}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: sample.sample.create
        poststart: sample.sample.poststart
        check_drift: sample.sample.check_drift
        update: sample.sample.update
        delete: sample.sample.delete
      tries:
        ask: sample.sample.ask
        sleep: {implementation: sample.sample.sleep, timeout: 1}

relationships:
  sample.reads:
    derived_from: cloudify.relationships.depends_on
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: sample.sample.link

workflows:
  own: sample.sample.workflow
