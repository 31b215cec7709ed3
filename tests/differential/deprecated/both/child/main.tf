variable "text" { deprecated = "Use another variable." }
output "text" {
  value      = var.text
  deprecated = "Use another output."
}
