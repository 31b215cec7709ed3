tfvars = "tfvars"
auto   = "tfvars"
given  = "tfvars"
