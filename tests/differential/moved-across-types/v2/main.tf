resource "terraform_data" "new" { triggers_replace = { name = "same" } }

moved {
  from = null_resource.old
  to   = terraform_data.new
}
