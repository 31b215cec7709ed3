resource "terraform_data" "guarded" {
  lifecycle { prevent_destroy = true }
}
