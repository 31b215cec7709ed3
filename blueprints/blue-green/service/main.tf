variable "folder" { type = string }
variable "colour" { type = string }
variable "release" { type = string }

resource "local_file" "service" {
  filename = "${var.folder}/${var.colour}.release"
  content  = var.release
}

output "address" { value = "${var.colour}-${var.release}.internal" }
