output "ports" {
  type  = set(number)
  value = convert(["443", 80, 80], list(number))
}
