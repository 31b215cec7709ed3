engines: [terraform, opentofu]
variables: {server: {name: web}}
second_variables: {server: {name: web, port: null, disks: [{}, {size: '20'}]}}
totals: {change: 1}
