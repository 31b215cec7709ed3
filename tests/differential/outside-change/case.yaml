# A file is deleted outside after the install, and another after the apply.
engines: [terraform, opentofu]
before:
  first_check: rm cloud/0
  second_check: rm cloud/1
variables: {files: 1}
second_variables: {files: 2}
totals: {add: 2}
drifted: [first_check, second_check]
