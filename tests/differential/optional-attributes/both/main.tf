variable "server" {
  type = object({
    name  = string
    port  = optional(number, 80)
    note  = optional(string)
    disks = optional(list(object({ size = optional(number, 10) })), [])
  })
}
resource "terraform_data" "item" { input = var.server }
output "server" { value = var.server }
