resource "local_file" "kept" {
  filename = "@ROOT@/cloud/kept"
  content  = "kept"
}
module "child" { source = "./child" }
