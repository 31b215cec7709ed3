variable "name" {
  default   = "same"
  sensitive = true
}
output "name" {
  value     = var.name
  sensitive = true
}
