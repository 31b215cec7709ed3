resource "terraform_data" "stays" {
  lifecycle { enabled = true }
}
