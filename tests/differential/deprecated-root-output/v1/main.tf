output "text" { value = "one" }
