# The replacement fails, which leaves two objects at one address.
engines: [terraform, opentofu]
variables: {command: 'true'}
second_variables: {command: 'false'}
totals: {add: 1, destroy: 1}
fails: [apply]
