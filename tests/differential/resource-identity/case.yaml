# The import names no id, and the state holds an identity for each resource.
engines: [terraform]
before:
  plan: |
    curl -fsS @AWS@ -H 'X-Amz-Target: AmazonSSM.PutParameter' -H 'Content-Type: application/x-amz-json-1.1' \
      -H 'Authorization: AWS4-HMAC-SHA256 Credential=test/20260101/us-east-1/ssm/aws4_request' \
      -d '{"Name": "found", "Type": "String", "Value": "existing"}'
totals: {import: 1}
forget: [aws_ssm_parameter.found]
