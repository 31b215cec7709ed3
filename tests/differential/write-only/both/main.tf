variable "password" { ephemeral = true }
variable "revision" { type = number }
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  endpoints { ssm = "@AWS@" }
}
resource "aws_ssm_parameter" "password" {
  name             = "password"
  type             = "SecureString"
  value_wo         = var.password
  value_wo_version = var.revision
}
data "aws_ssm_parameter" "stored" {
  name       = aws_ssm_parameter.password.name
  depends_on = [aws_ssm_parameter.password]
}
