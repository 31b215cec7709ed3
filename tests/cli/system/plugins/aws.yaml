plugins:
  aws: {executor: central_deployment_agent, package_name: cloudify-aws-plugin}

node_types:
  cloudify.nodes.aws.ec2.Vpc:
    derived_from: cloudify.nodes.Root
    properties:
      use_external_resource: {default: false}
      client_config: {default: {region_name: us-east-1, aws_access_key_id: test, aws_secret_access_key: test}}
      resource_config: {}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: aws.cloudify_aws.ec2.resources.vpc.create
        poststart: aws.cloudify_aws.ec2.resources.vpc.poststart
        check_drift: aws.cloudify_aws.ec2.resources.vpc.check_drift
        delete:
          implementation: aws.cloudify_aws.ec2.resources.vpc.delete
          inputs: {resource_config: {default: {}}}
