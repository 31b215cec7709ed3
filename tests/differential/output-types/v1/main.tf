output "ports" {
  type  = list(string)
  value = [443, 80, 80]
}
