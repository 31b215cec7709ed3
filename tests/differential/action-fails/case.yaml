# The resource has changed by the time that its action fails.
engines: [terraform]
variables: {command: 'true'}
second_variables: {command: 'false'}
totals: {change: 1}
fails: [apply]
