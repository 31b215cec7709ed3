removed {
  from = terraform_data.gone
  lifecycle { destroy = true }
  provisioner "local-exec" {
    when    = destroy
    command = "echo ${self.input} ${self.id} >> @ROOT@/cloud/destroyed"
  }
}
