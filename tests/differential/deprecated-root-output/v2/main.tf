output "text" {
  value      = "two"
  deprecated = "Use another output."
}
