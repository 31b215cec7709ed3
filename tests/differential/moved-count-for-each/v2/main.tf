resource "terraform_data" "to_keys" { for_each = toset(["a", "b", "c"]) }
resource "terraform_data" "to_numbers" { count = 1 }

moved {
  from = terraform_data.to_keys[0]
  to   = terraform_data.to_keys["a"]
}
moved {
  from = terraform_data.to_keys[1]
  to   = terraform_data.to_keys["b"]
}
moved {
  from = terraform_data.to_numbers["x"]
  to   = terraform_data.to_numbers[0]
}
