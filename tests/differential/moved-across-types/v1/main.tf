resource "null_resource" "old" { triggers = { name = "same" } }
