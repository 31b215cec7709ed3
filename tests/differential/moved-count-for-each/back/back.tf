moved {
  from = terraform_data.to_keys["a"]
  to   = terraform_data.to_keys[0]
}
moved {
  from = terraform_data.to_keys["b"]
  to   = terraform_data.to_keys[1]
}
moved {
  from = terraform_data.to_numbers[0]
  to   = terraform_data.to_numbers["x"]
}
