variable "folder" { type = string }
variable "stage" { type = string }
variable "release" { type = string }

resource "local_file" "data" {
  filename = "${var.folder}/${var.stage}.data"
  content  = "customers\n"
}

resource "local_file" "service" {
  filename = "${var.folder}/${var.stage}.release"
  content  = var.release
}

output "release" { value = local_file.service.content }
