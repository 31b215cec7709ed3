resource "local_file" "test" {
  filename = "@ROOT@/cloud/test"
  content  = "Only a test makes this."
}
