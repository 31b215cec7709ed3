resource "aws_ssm_parameter" "found" {
  name  = "found"
  type  = "String"
  value = "existing"
}

import {
  to       = aws_ssm_parameter.found
  identity = { name = "found" }
}
